"""OpenAI-style messages: an array, `{"messages": [...]}`, or lines of either or of messages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from dreamlab.formats.common.blocks import Block, as_text, output_text, paragraphs, sort_blocks
from dreamlab.formats.common.embedded import without_embedded, without_reasoning
from dreamlab.formats.common.naming import Namer, Unproven
from dreamlab.formats.io.json_file import FAULTS, explain
from dreamlab.formats.io.source import ANY_JSON, UNDATED, Source
from dreamlab.records import Log, Message, Role, ToolCall

ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
}
_SESSION_FIELDS = (
    *("session_id", "conversation_id", "thread_id", "chat_id"),
    *("sessionId", "conversationId", "threadId", "chatId", "conversation", "session"),
)
TIME_FIELDS = (
    *("timestamp", "created_at", "time", "createdAt"),
    *("created", "create_time", "ts", "datetime", "sent_at", "timestamp_ms"),
)
# Values of `type` that overrule the role beside them.
_REASONING = re.compile("reasoning|thinking|thoughts?")
_TOOL_WORK = re.compile(r"(?:tool|function)(?:[\W_]?(?:calls?|use|result|response|output|return))+")


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class Call(_Function):
    id: str | None = None
    function: _Function | None = None

    def as_record(self) -> ToolCall:
        function = self.function or self
        return ToolCall(self.id or "", function.name or "", as_text(function.arguments))


class _Turn(Struct):
    role: str
    type: Any = None
    content: Any = None
    name: str | None = None
    refusal: str | None = None
    tool_calls: list[Call] | None = None
    function_call: Call | None = None
    tool_call_id: str | None = None


KNOWN_FIELDS = {*_Turn.__struct_fields__, *_SESSION_FIELDS, *TIME_FIELDS}


def recognises(source: Source) -> bool:
    turns = (turn for record in source.head for turn in _turns(record) or [record])
    return any(isinstance(turn, dict) and turn.keys() >= {"role", "content"} for turn in turns)


def read(source: Source) -> Iterator[Log]:
    namer = Namer(source.stem)
    loose: dict[str, list[Message]] = defaultdict(list)
    for line, record in source.records(ANY_JSON):
        if (turns := _turns(record)) is not None:
            yield _conversation(record, turns, line, namer, source)
        elif messages := _read_turn(record, line, source):
            loose[as_text(_field(record, _SESSION_FIELDS))] += messages
    for name, messages in loose.items():
        log = _log(name, messages, UNDATED, namer, source)
        yield replace(log, is_excerpt=log.is_timed and not log.is_derived)


def time_of(record: object) -> object:
    return _field(record, TIME_FIELDS)


def _turns(record: object) -> list[Any] | None:
    """The messages of a record that is a whole conversation."""
    turns = record.get("messages") if isinstance(record, dict) else record
    return turns if isinstance(turns, list) else None


def _field(record: object, names: tuple[str, ...]) -> object:
    """The value under the first of `names` that has one."""
    if not isinstance(record, dict):
        return None
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def _conversation(record: object, turns: list[Any], line: int, namer: Namer, source: Source) -> Log:
    messages = [message for turn in turns for message in _read_turn(turn, line, source)]
    name = as_text(_field(record, ("id", *_SESSION_FIELDS)))
    started = source.time(time_of(record) or _field(record, ("session_start",)), line)
    log = _log(name, messages, started, namer, source)
    return replace(log, title=as_text(_field(record, ("title",))))


def _log(
    name: str, messages: list[Message], started: datetime, namer: Namer, source: Source
) -> Unproven:
    log = namer.log(name, messages)
    return replace(log, messages=source.dated(list(log.messages), started))


def to_messages(record: Any, time: datetime, *, is_live: bool = False) -> list[Message]:
    """One OpenAI-style message. Raises one of `FAULTS` if it is none.

    A live one keeps the calls and results in its text, since its agent needs them back.
    """
    turn = convert(record, _Turn)
    if not record.keys() & {"content", "tool_calls", "function_call", "refusal"}:
        raise ValueError("a message without `content`")
    unpack = without_reasoning if is_live else without_embedded
    return [part for message in _messages(turn, time) for part in unpack(message)]


def _read_turn(record: Any, line: int, source: Source) -> list[Message]:
    try:
        return to_messages(record, source.time(time_of(record), line))
    except FAULTS as fault:
        source.skip(line, explain(fault))
        return []


def _messages(turn: _Turn, time: datetime) -> list[Message]:
    role, speaker = _role(turn.role), turn.name or ""
    kind = as_text(turn.type).strip().lower()
    if role == "assistant" and _REASONING.fullmatch(kind):
        return []
    is_tool_work = _TOOL_WORK.fullmatch(kind) and not _calls(turn)
    if role == "tool" or is_tool_work:
        output = output_text(turn.content)
        return [Message("tool", output, time, speaker, tool_call_id=turn.tool_call_id or "")]
    content = sort_blocks(convert(turn.refusal or turn.content, str | list[Block] | None))
    messages = [Message("tool", text, time, tool_call_id=call) for call, text in content.results]
    text, calls = paragraphs(content.texts), (*content.calls, *map(Call.as_record, _calls(turn)))
    if text or calls:
        messages.append(Message(role if text else "tool", text, time, speaker, tool_calls=calls))
    return messages


def _role(spelling: str) -> Role:
    if role := ROLES.get(spelling.strip().lower()):
        return role
    raise ValueError(f"unknown role {spelling!r}; use user, assistant, system or tool")


def _calls(turn: _Turn) -> list[Call]:
    return turn.tool_calls or ([turn.function_call] if turn.function_call else [])
