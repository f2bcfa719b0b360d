"""Deleting a bot, a room or a conversation, with everything that hangs on it."""

from collections.abc import Sequence

from msgspec import json
from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.records import ModelCall
from dreamlab.store import calls, dreams
from dreamlab.store.conversations import ConversationRow
from dreamlab.store.session import Session, to_text

DELETED = "[deleted]"

_ERASED_REQUEST = to_text({"messages": [{"role": "user", "content": DELETED}]})
# Asked of the schema, so that a table which is added later cannot be forgotten.
_OWNER_COLUMNS = """
    select table_name, column_name from duckdb_columns() semi join duckdb_tables() using (table_oid)
    where database_name = current_database() and schema_name = 'store' and table_name != 'messages'
        and column_name in ('owner_id', 'bot_id', 'room_id')
"""


def delete_owner(db: Session, owner_id: int) -> None:
    """Rooms keep what was said on a deleted bot's side, but not its tool use or its summaries."""
    own = "conversation_id in (select id from store.conversations where owner_id = $1)"
    private = "bot_id = $1 and role not in ('user', 'assistant')"
    db.run(f"delete from store.messages where {own} or ({private})", owner_id)
    db.run(f"delete from store.compactions where {own}", owner_id)
    db.run("update store.messages set tool_calls = '' where bot_id = ?", owner_id)
    db.run("update store.owners set main_bot_id = null where main_bot_id = ?", owner_id)
    for table, column in [*db.rows(_OWNER_COLUMNS), ("owners", "id")]:
        db.run(f"delete from store.{table} where {column} = ?", owner_id)


def delete_conversation(db: Session, conversation: ConversationRow) -> list[int]:
    """Returns the dreams that had read it. Its name and keys stay, so no import brings it back."""
    db.run(
        "update store.messages set role = 'deleted', text = '', length = 0, speaker = '', "
        "tool_calls = '' where conversation_id = ?",
        conversation.id,
    )
    db.run("delete from store.compactions where conversation_id = ?", conversation.id)
    db.run(
        "update store.calls set request = ?, reply = ? where conversation_id = ?",
        _ERASED_REQUEST,
        DELETED,
        conversation.id,
    )
    db.update("conversations", conversation.id, deleted=True, title="", project="", source="")
    scrub_nights(db)
    readers = db.column(
        "select id from store.dreams where ? in conversation_ids order by id", conversation.id
    )
    for dream_id in readers:
        scrub_deleted(db, dream_id, dreams.digests(db, dream_id))
    return readers


def scrub_nights(db: Session) -> None:
    """A replayed night that read a deleted conversation loses its calls' text and its summaries."""
    deleted = db.column("select id from store.conversations where deleted")
    if not deleted:
        return
    query = (
        "select rowid, conversation_ids, calls, reading from store.nights "
        "where list_has_any(conversation_ids, ?)"
    )
    for row, read, made, reading in db.rows(query, deleted):
        erased = [
            replace(each, request=_ERASED_REQUEST, reply=DELETED)
            for each in json.decode(made, type=list[ModelCall])
        ]
        db.run(
            "update store.nights set conversation_ids = ?, calls = ?, reading = ? where rowid = ?",
            sorted(set(read).difference(deleted)),
            to_text(erased),
            to_text(json.decode(reading) | {"others": []}),
            row,
        )


def message_ids(db: Session, conversation_id: int) -> set[int]:
    return set(
        db.column("select id from store.messages where conversation_id = ?", conversation_id)
    )


def scrub_deleted(db: Session, dream_id: int, digests: Sequence[Digest]) -> None:
    """Take the text of deleted conversations out of a dream's digests and requests."""
    # A deleted room leaves no row behind.
    read = {each.conversation_id for digest in digests for each in digest.transcripts}
    deleted = read.difference(db.column("select id from store.conversations where not deleted"))
    scrubbed = [_without(digest, deleted) for digest in digests]
    if scrubbed == list(digests):
        return
    db.update("dreams", dream_id, digests=to_text(scrubbed))
    swaps = {old.as_json(): new.as_json() for old, new in zip(digests, scrubbed, strict=True)}
    for number, call in enumerate(calls.of_dream(db, dream_id), 1):
        db.run(
            "update store.calls set request = ? where dream_id = ? and number = ?",
            _swapped(call.request, swaps),
            dream_id,
            number,
        )


def _without(digest: Digest, deleted: set[int]) -> Digest:
    """Its messages keep their places, so that the reply's citations still point aright."""
    transcripts = [
        replace(
            each,
            title=DELETED,
            project="",
            summaries=(),
            messages=tuple(replace(m, text=DELETED, speaker="") for m in each.messages),
        )
        if each.conversation_id in deleted
        else each
        for each in digest.transcripts
    ]
    return replace(digest, transcripts=tuple(transcripts))


def _swapped(request: str, swaps: dict[str, str]) -> str:
    for old, new in swaps.items():
        if (inside := to_text(old)[1:-1]) in request:
            return request.replace(inside, to_text(new)[1:-1])
    # A template has reshaped the digest, so there is no telling where the text is.
    return _ERASED_REQUEST
