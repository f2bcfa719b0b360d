"""Adding messages to a live conversation, and what follows a reply."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from dreamlab.chat.compacting import compact_if_due
from dreamlab.chat.side import Side
from dreamlab.compaction.context import is_reply
from dreamlab.dreaming.background import dream_if_due
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import DreamlabError, InputError, RefusedError
from dreamlab.formats.json_file import FAULTS, explain
from dreamlab.formats.openai import to_messages
from dreamlab.records import Message
from dreamlab.store import conversations, owners
from dreamlab.store.conversations import ConversationRow

LONGEST_MESSAGE = 20_000_000

log = logging.getLogger("dreamlab")


def read_turns(runtime: Runtime, turns: Iterable[Any]) -> list[Message]:
    """OpenAI-style messages, as dicts or as a client library's objects."""
    messages = []
    for turn in turns:
        record = turn.model_dump() if hasattr(turn, "model_dump") else turn
        when = runtime.time(record.get("created_at")) if isinstance(record, Mapping) else None
        try:
            read = to_messages(record, when or runtime.now())
        except FAULTS as fault:
            raise InputError(f"That is no message: {explain(fault)}.") from None
        if not read:
            raise InputError("A message needs text or tool calls.")
        messages += read
    for message in messages:
        if len(message.text) > LONGEST_MESSAGE:
            raise InputError(f"A message may have at most {LONGEST_MESSAGE:,} characters.")
        is_result = message.role == "tool" and not message.tool_calls
        if (is_result and not message.tool_call_id) or not all(c.id for c in message.tool_calls):
            raise InputError("A tool call needs an id, and its result that tool_call_id.")
    return messages


def append(side: Side, messages: Sequence[Message]) -> range:
    """Store them all or none. Returns their ids."""
    with side.runtime.store.write() as db:
        bot = side.bot(db)
        if not (conversation := side.conversation(db)):
            conversation = ConversationRow(
                db.take_ids("conversations"), bot.id, side.name, side.name
            )
            conversations.add(db, [conversation])
        if conversation.origin == "import":
            raise RefusedError(
                f"{side.name!r} was imported, and follows its file. Start a conversation of "
                "another name."
            )
        if not side.room_id:
            return conversations.append(db, conversation.id, messages)
        named = [replace(m, speaker=bot.name) if is_reply(m) else m for m in messages]
        return conversations.append(db, conversation.id, named, bot.id)


def append_to_room(runtime: Runtime, room_id: int, messages: Sequence[Message]) -> None:
    """What people say, which belongs to no bot's side."""
    with runtime.store.write() as db:
        room = owners.get(db, room_id)
        conversation = conversations.find(db, room_id, [room.name])[room.name]
        conversations.append(db, conversation.id, messages)


def after_reply(side: Side) -> None:
    """The messages are stored by now, so trouble here is a warning and not their failure."""
    with _as_warning():
        compact_if_due(side)
    with _as_warning():
        dream_if_due(side.runtime, side.bot_id)


@contextmanager
def _as_warning() -> Iterator[None]:
    try:
        yield
    except DreamlabError as error:
        log.warning("%s", error)
