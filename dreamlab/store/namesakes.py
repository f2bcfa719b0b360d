"""The imported conversations that a log may be a later state of, going by its name and file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from dreamlab.records import Message
from dreamlab.store.conversations import MESSAGE_COLUMNS, ConversationRow, hashed, stem, to_message
from dreamlab.store.lists import NUMBERS, TEXTS
from dreamlab.store.session import Session, to_text

# Left off: the number that tells namesakes apart, and the file's name in a derived name. Python and
# DuckDB both run this, so it keeps to the syntax that they share.
_FAMILY = r"(?s)^(?:.*(-[0-9a-f]{8}(?:~[0-9]+)?)|(.*?))(?: \([0-9]+\))*$"
_FAMILY_PATTERN = re.compile(_FAMILY.removesuffix("$") + r"\Z")


def family(name: str) -> str:
    return _FAMILY_PATTERN.sub(r"\1\2", name, count=1)


def load(
    db: Session, owner_id: int, names: Collection[str], sources: Iterable[str]
) -> list[tuple[ConversationRow, list[Message]]]:
    """Those of the names' families, and the newest from each source.

    Oldest first, each with its imported messages, withdrawn and deleted ones too.
    """
    plain = {hashed(words): words for words in map(stem, names)}
    families = {family(each) for name in names for each in (name, hashed(name))}
    rows = db.rows(
        f"select {', '.join(ConversationRow.__struct_fields__)} from store.conversations "
        "where owner_id = ? and origin = 'import' "
        rf"qualify regexp_replace(name, ?, '\1\2') in ({TEXTS}) "
        f"or (id = max(id) over (partition by source) and source in ({TEXTS})) order by id",
        owner_id,
        _FAMILY,
        to_text(list(families)),
        to_text(list(sources)),
    )
    if not rows:
        return []
    ids, messages = [row[0] for row in rows], defaultdict(list)
    for conversation_id, *fields in db.rows(
        f"select conversation_id, {MESSAGE_COLUMNS} from store.messages "
        "where conversation_id between ? and ? and key != '' "
        f"and conversation_id in ({NUMBERS}) "
        "order by position, id",
        ids[0],
        ids[-1],
        to_text(ids),
    ):
        messages[conversation_id].append(to_message(fields))
    return [_in_plain(ConversationRow(*row), messages[row[0]], plain) for row in rows]


def _in_plain(
    row: ConversationRow, messages: list[Message], plain: dict[str, str]
) -> tuple[ConversationRow, list[Message]]:
    """A deleted conversation under its own name, where a log has just brought that name."""
    if not row.deleted or (digest := stem(row.name)) not in plain:
        return row, messages
    keyed = [replace(each, key=each.key.replace(digest, plain[digest])) for each in messages]
    return replace(row, name=row.name.replace(digest, plain[digest])), keyed
