"""Conversations and their messages."""

import hashlib
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from dreamlab.records import Message, ToolCall
from dreamlab.store.lists import TEXTS
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session, to_text

Origin = Literal["import", "live", "room", "dreams"]

MESSAGE_COLUMNS = "role, text, created_at, speaker, key, tool_calls, tool_call_id, id"

# A name without what an import adds to it: a derived name's hash, and a namesake's number.
_STEM = re.compile(r"(.*?)(?:-[0-9a-f]{8}(?:~[0-9]+)?)?(?: \([0-9]+\))*", re.DOTALL)


class MessageRow(Struct):
    id: int
    conversation_id: int
    arrival: int
    position: int
    role: str
    speaker: str
    text: str
    length: int
    created_at: datetime
    key: str
    tool_calls: str
    tool_call_id: str
    bot_id: int | None


MESSAGE_TYPES = {
    field.name: {str: "text", datetime: "timestamptz"}.get(field.type, "bigint")
    for field in msgspec.structs.fields(MessageRow)
}


class ConversationRow(Struct, frozen=True):
    id: int
    owner_id: int
    name: str
    title: str = ""
    project: str = ""
    origin: Origin = "live"
    format: str = ""
    source: str = ""
    deleted: bool = False


_CONVERSATION_TYPES = dict.fromkeys(ConversationRow.__struct_fields__, "text")


def add(db: Session, conversations: Sequence[ConversationRow]) -> None:
    db.insert_many("conversations", _CONVERSATION_TYPES, conversations)


def find(
    db: Session, owner_id: int, names: Sequence[str], origin: Origin | None = None
) -> dict[str, ConversationRow]:
    """By name, deleted ones too. Of namesakes, one that stands comes first, then a live one."""
    plain = {hashed(name): name for name in names}
    rows = db.rows(
        f"select {', '.join(_CONVERSATION_TYPES)} from store.conversations "
        "where owner_id = ? and origin != 'dreams' and origin = coalesce(?, origin) "
        f"and name in ({TEXTS}) "
        "order by not deleted, origin = 'live', id",
        owner_id,
        origin,
        to_text([*names, *plain]),
    )
    return {plain.get(row[2], row[2]): ConversationRow(*row) for row in rows}


def stem(name: str) -> str:
    return _STEM.fullmatch(name)[1]  # type: ignore[index]


def hashed(name: str) -> str:
    """What a deleted conversation keeps of a name that a person wrote. An import still knows it."""
    words = stem(name)
    digest = hashlib.sha256(words.encode(errors="surrogatepass")).hexdigest()
    return f"#{digest[:24]}{name.removeprefix(words)}"


def of_room(db: Session, room: Owner) -> ConversationRow:
    return find(db, room.id, [room.name])[room.name]


def names(db: Session, owner_id: int) -> list[str]:
    return db.column(
        "select name from store.conversations "
        "where owner_id = ? and origin != 'dreams' and not deleted",
        owner_id,
    )


def dreams_conversation(db: Session, owner_id: int) -> int:
    found: int | None = db.value(
        "select id from store.conversations where owner_id = ? and origin = 'dreams'", owner_id
    )
    if found is None:
        found = db.take_ids("conversations")
        add(db, [ConversationRow(found, owner_id, "Dreams", "Dreams", origin="dreams")])
    return found


def append(
    db: Session, conversation_id: int, messages: Sequence[Message], bot_id: int | None = None
) -> range:
    """Returns the new messages' ids."""
    last = db.value(
        "select max(position) from store.messages where conversation_id = ?", conversation_id
    )
    first_id = db.take_ids("messages", len(messages))
    rows = [
        to_row(message, first_id + offset, conversation_id, (last or 0) + 1 + offset, bot_id)
        for offset, message in enumerate(messages)
    ]
    db.insert_many("messages", MESSAGE_TYPES, rows)
    return range(first_id, first_id + len(rows))


def to_row(
    message: Message, number: int, conversation_id: int, position: int, bot_id: int | None = None
) -> MessageRow:
    return MessageRow(
        number,
        conversation_id,
        number,
        position,
        message.role,
        message.speaker,
        message.text,
        len(message.text),
        message.created_at,
        message.key,
        to_text(message.tool_calls) if message.tool_calls else "",
        message.tool_call_id,
        bot_id,
    )


def to_message(row: Sequence[Any]) -> Message:
    """From a row of `MESSAGE_COLUMNS`."""
    role, text, created_at, speaker, key, calls, call_id, message_id = row
    tool_calls = msgspec.json.decode(calls, type=tuple[ToolCall, ...]) if calls else ()
    return Message(role, text, created_at, speaker, key, tool_calls, call_id, message_id)
