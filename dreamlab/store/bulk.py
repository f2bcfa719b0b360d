"""Inserting tens of thousands of messages, with as little work for each as will do."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct, json

from dreamlab.records import Message, ToolCall
from dreamlab.store.session import Session, to_text


class NewMessage(Struct, omit_defaults=True, gc=False):
    id: int
    conversation_id: int
    position: int
    role: str
    text: str
    # In UTC, because a time without a zone is parsed much faster than one with.
    created_at: datetime
    key: str
    speaker: str = ""
    tool_call_id: str = ""
    tool_calls: tuple[ToolCall, ...] | None = None


_ROWS_AT_ONCE = 4096
_TYPES = (
    dict.fromkeys(NewMessage.__struct_fields__, "text")
    | dict.fromkeys(("id", "conversation_id", "position"), "bigint")
    | {"created_at": "timestamp", "tool_calls": "json"}
)
# A list of JSON objects is parsed much faster than one large array.
_INSERT = f"""
    insert into store.messages by name
    select id as arrival, length(text) as length, * replace (
        make_timestamptz(epoch_us(created_at)) as created_at,
        coalesce(speaker, '') as speaker,
        coalesce(tool_call_id, '') as tool_call_id,
        coalesce(tool_calls::text, '') as tool_calls
    )
    from (select unnest(from_json(decode(row), '{to_text(_TYPES)}')) from unnest(?) as rows(row))"""


def new_message(message: Message, number: int, conversation_id: int, position: int) -> NewMessage:
    return NewMessage(
        number,
        conversation_id,
        position,
        message.role,
        message.text,
        message.created_at.astimezone(UTC),
        message.key,
        message.speaker,
        message.tool_call_id,
        message.tool_calls or None,
    )


def insert(db: Session, messages: Sequence[NewMessage]) -> None:
    encode = json.Encoder().encode
    for start in range(0, len(messages), _ROWS_AT_ONCE):
        db.run(_INSERT, list(map(encode, messages[start : start + _ROWS_AT_ONCE])))
