"""Deleting a bot, a room or a conversation, with everything that hangs on it."""

from collections.abc import Sequence

from msgspec import json
from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.records import ModelCall
from dreamlab.store import calls, dreams
from dreamlab.store.conversations import ConversationRow, hashed, stem
from dreamlab.store.lists import NUMBERS
from dreamlab.store.session import Session, to_text

DELETED = "[deleted]"

ERASED_REQUEST = to_text({"messages": [{"role": "user", "content": DELETED}]})
# An imported experiment's conversations have the ids of another workspace.
_OWN_NIGHTS = "store.nights semi join store.owners o on o.id = owner_id and kind in ('bot', 'room')"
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


def delete_conversation(db: Session, conversation: ConversationRow) -> None:
    """Its name, or a hash of that, and its keys stay, so that no import brings it back."""
    db.run(
        "delete from store.probes where list_has_any(sources, "
        "(select list(id) from store.messages where conversation_id = ?))",
        conversation.id,
    )
    # A judge's reasons and the probes in a scoring may quote it.
    db.run(
        "delete from store.scorings where experiment_id in (select id from store.experiments "
        "where owner_id = $1 or owner_id in (select bot_id from store.members where room_id = $1))",
        conversation.owner_id,
    )
    db.run(
        "update store.messages set role = 'deleted', text = '', length = 0, speaker = '', "
        "tool_calls = '' where conversation_id = ?",
        conversation.id,
    )
    db.run("delete from store.compactions where conversation_id = ?", conversation.id)
    db.run(
        "update store.calls set request = ?, reply = ? where conversation_id = ?",
        ERASED_REQUEST,
        DELETED,
        conversation.id,
    )
    db.update("conversations", conversation.id, deleted=True, title="", project="", source="")
    _scrub_nights(db, conversation.id)
    showing = set(dreams_that_read(db, conversation.id))
    if _is_named_in_words(conversation):
        _hash_name(db, conversation)
        # A digest also names the conversations that it left out.
        naming = "select id from store.dreams where contains(digests, ?)"
        showing.update(db.column(naming, f'"name":{to_text(conversation.name)}'))
    for dream_id in showing:
        scrub_deleted(db, dream_id, dreams.digests(db, dream_id))


def _is_named_in_words(conversation: ConversationRow) -> bool:
    """A program's id tells nothing, and must stay: a fork's keys may begin with it too."""
    name = conversation.name
    return (
        conversation.origin == "live"
        or conversation.title in (name, stem(name))
        or " " in stem(name)
    )


def _hash_name(db: Session, conversation: ConversationRow) -> None:
    name = hashed(conversation.name)
    db.update("conversations", conversation.id, name=name)
    for table in ("messages", "copies"):
        db.run(
            f"update store.{table} set key = replace(key, ?, ?) where conversation_id = ?",
            f"{conversation.name}/",
            f"{name}/",
            conversation.id,
        )


def dreams_that_read(db: Session, conversation_id: int) -> list[int]:
    query = "select id from store.dreams where ? in conversation_ids order by id"
    return db.column(query, conversation_id)


def experiments_that_read(db: Session, conversation: ConversationRow) -> list[int]:
    """Also those that began with a memory that had read it, and those that are reading."""
    return db.column(
        f"""
        select experiment_id from {_OWN_NIGHTS} where $1 in conversation_ids
        union select id from store.experiments where owner_id = $2 and (status = 'running' or (
            json_array_length(setup, '$.start.entries') > 0
            and (setup ->> 'version')::int >= (
                select min(version_after) from store.dreams where $1 in conversation_ids)))
        order by 1""",
        conversation.id,
        conversation.owner_id,
    )


def members_ever(db: Session, room_id: int) -> list[int]:
    return db.column("select distinct bot_id from store.members where room_id = ?", room_id)


def readable_by(db: Session, owner_id: int) -> set[int]:
    """The conversations of an owner, and of the rooms that it has been in."""
    query = """
        select id from store.conversations where not deleted and (
            owner_id = $1 or owner_id in (select room_id from store.members where bot_id = $1))"""
    return set(db.column(query, owner_id))


def deleted_among(db: Session, conversation_ids: set[int]) -> set[int]:
    """The conversations of a deleted bot or room leave no row behind."""
    standing = f"select id from store.conversations where not deleted and id in ({NUMBERS})"
    return conversation_ids.difference(db.column(standing, to_text(conversation_ids)))


def _scrub_nights(db: Session, conversation_id: int) -> None:
    """A replayed night that read a deleted conversation loses its calls' text and its summaries."""
    query = (
        f"select nights.rowid, conversation_ids, calls, reading from {_OWN_NIGHTS} "
        "where ? in conversation_ids"
    )
    for row, read, made, reading in db.rows(query, conversation_id):
        erased = [
            replace(each, request=ERASED_REQUEST, reply=DELETED)
            for each in json.decode(made, type=list[ModelCall])
        ]
        db.run(
            "update store.nights set conversation_ids = ?, calls = ?, reading = ? where rowid = ?",
            [each for each in read if each != conversation_id],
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
    shown = {each.conversation_id for digest in digests for each in digest.transcripts}
    shown |= {each.conversation_id for digest in digests for each in digest.omissions}
    # Notes and proposals are left out under the id 0.
    deleted = deleted_among(db, shown - {0})
    scrubbed = [_without(digest, deleted) for digest in digests]
    if scrubbed == list(digests):
        return
    db.update("dreams", dream_id, digests=to_text(scrubbed))
    swaps = {old.as_json(): new.as_json() for old, new in zip(digests, scrubbed, strict=True)}
    if all(old == new for old, new in swaps.items()):
        return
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
            name=DELETED,
            title=DELETED,
            project="",
            summaries=(),
            messages=tuple(replace(m, text=DELETED, speaker="", key="") for m in each.messages),
        )
        if each.conversation_id in deleted
        else each
        for each in digest.transcripts
    ]
    omissions = [
        replace(each, name=DELETED) if each.conversation_id in deleted else each
        for each in digest.omissions
    ]
    return replace(digest, transcripts=tuple(transcripts), omissions=tuple(omissions))


def _swapped(request: str, swaps: dict[str, str]) -> str:
    for old, new in swaps.items():
        if (inside := to_text(old)[1:-1]) in request:
            return request.replace(inside, to_text(new)[1:-1])
    # A template has reshaped the digest, so there is no telling where the text is.
    return ERASED_REQUEST
