"""Adding messages to a live conversation, and what follows a reply."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from dreamlab.chat.compacting import compact_if_due
from dreamlab.chat.side import BotConversation
from dreamlab.compaction.context import is_reply, is_result
from dreamlab.dreaming.background import dream_if_due
from dreamlab.errors import DreamlabError, InputError, RefusedError
from dreamlab.formats.io.json_file import FAULTS, explain
from dreamlab.formats.io.timestamps import read_timestamp
from dreamlab.formats.openai import TIME_FIELDS, to_messages
from dreamlab.records import Message
from dreamlab.store import conversations, owners
from dreamlab.store.conversations import ConversationRow
from dreamlab.store.runtime import Runtime

LONGEST_MESSAGE = 20_000_000

# The argument of `append` comes before a time that the message has.
_TIME_FIELDS = ("created_at", *TIME_FIELDS)
_MEDIA = {"image", "image_url", "input_image", "input_audio", "document", "file", "input_file"}

log = logging.getLogger("dreamlab")


def read_turns(runtime: Runtime, turns: Iterable[Any]) -> list[Message]:
    """OpenAI-style messages, as dicts."""
    messages = []
    for turn in turns:
        try:
            read = to_messages(turn, _time_of(runtime, turn), is_live=True)
        except FAULTS as fault:
            raise InputError(f"That is no message: {explain(fault).rstrip('.')}.") from None
        if not read:
            raise InputError("A message needs text or tool calls.")
        if media := _media(turn):
            log.warning("Only text is stored, so a message loses its %s.", ", ".join(media))
        messages += read
    for message in messages:
        _check(message)
    return messages


def _time_of(runtime: Runtime, turn: object) -> datetime:
    """Under the names and in the spellings that an imported log may use."""
    times = (
        [turn[name] for name in _TIME_FIELDS if turn.get(name)] if isinstance(turn, dict) else []
    )
    if not times:
        return runtime.now()
    return read_timestamp(times[0], runtime.zone) or runtime.time(times[0]) or runtime.now()


def _media(turn: Mapping[str, Any]) -> list[str]:
    blocks = turn["content"] if isinstance(turn.get("content"), list) else []
    kinds = {str(block.get("type")) for block in blocks if isinstance(block, dict)}
    return sorted(kinds & _MEDIA)


def _check(message: Message) -> None:
    size = len(message.text) + sum(len(call.arguments) for call in message.tool_calls)
    if size > LONGEST_MESSAGE:
        raise InputError(f"A message may have at most {LONGEST_MESSAGE:,} characters.")
    if message.tool_calls and message.role in ("user", "system"):
        raise InputError("Only the assistant calls tools.")
    answers_nothing = is_result(message) and not message.tool_call_id
    if answers_nothing or not all(call.id for call in message.tool_calls):
        raise InputError("A tool call needs an id, and its result that tool_call_id.")


def append(side: BotConversation, messages: Sequence[Message]) -> None:
    """Store them all or none."""
    if not messages:
        return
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
            conversations.append(db, conversation.id, messages)
            return
        # A person is heard by the whole room, whichever side the words came in by.
        for by_person, run in groupby(messages, lambda message: message.role == "user"):
            named = [replace(m, speaker=bot.name) if is_reply(m) else m for m in run]
            conversations.append(db, conversation.id, named, None if by_person else bot.id)


def append_to_room(runtime: Runtime, room_id: int, messages: Sequence[Message]) -> None:
    """What people say, which belongs to no bot's side."""
    with runtime.store.write() as db:
        conversation = conversations.of_room(db, owners.get(db, room_id))
        conversations.append(db, conversation.id, messages)


def after_reply(side: BotConversation) -> None:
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
