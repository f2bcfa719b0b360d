"""What WYN360's `/save` writes: Pydantic AI's messages under `conversation_history`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import as_text, paragraphs, said
from dreamlab.formats.common.naming import Unproven, by_moment, is_timed
from dreamlab.formats.io.source import Source
from dreamlab.formats.openai import time_of, to_messages
from dreamlab.records import Log, Message, ToolCall

# It asks for the rest of an answer that was cut off, so what follows is still speech.
_GENERATED = "[Auto-continue:"


class _Part(Struct):
    part_kind: str
    content: Any = None
    timestamp: Any = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    args: Any = None


class _Turn(Struct):
    parts: list[_Part]
    timestamp: Any = None


class _Save(Struct):
    """Its own `timestamp` is the output of `date` in any locale, and so of no use."""

    conversation_history: list[Any]


_SAVE = Decoder(_Save)


def recognises(source: Source) -> bool:
    return any(isinstance(item.get("conversation_history"), list) for item in source.objects)


def read(source: Source) -> Iterator[Log]:
    for line, save in source.records(_SAVE):
        messages = []
        for number, record in enumerate(save.conversation_history, start=1):
            with source.reporting(line, f"message {number}"):
                messages += _turn(record, line, source)
        # A later save may have lost its opening to compaction, so keys owe nothing to position.
        timed = is_timed(messages)
        # Without times, the same words in another save are no sign of a copy.
        keyed = by_moment("wyn360" if timed else source.stem, source.stem, messages)
        yield Unproven(source.stem, source.dated(keyed), is_timed=timed, is_excerpt=timed)


def _turn(record: object, line: int, source: Source) -> list[Message]:
    # Early versions kept plain roles and texts.
    if isinstance(record, dict) and "role" in record and "parts" not in record:
        return to_messages(record, source.time(time_of(record), line))
    turn = convert(record, _Turn)
    times = (source.time(part.timestamp or turn.timestamp, line) for part in turn.parts)
    return [m for part, time in zip(turn.parts, times, strict=True) for m in _messages(part, time)]


def _messages(part: _Part, time: datetime) -> list[Message]:
    call = part.tool_call_id or ""
    match part.part_kind.strip().lower().removeprefix("builtin-"):
        case "user-prompt":
            text = _words(part.content)
            return said("system" if text.lstrip().startswith(_GENERATED) else "user", text, time)
        case "text":
            return said("assistant", _words(part.content), time)
        case "system-prompt":
            return said("system", as_text(part.content), time)
        case "tool-call":
            return said(
                "tool", "", time, [ToolCall(call, part.tool_name or "", as_text(part.args))]
            )
        case "tool-return" | "retry-prompt":
            return [Message("tool", as_text(part.content), time, tool_call_id=call)]
        case "thinking" | "file":
            return []
    raise ValueError(f"unknown part_kind {part.part_kind!r}")


def _words(content: object) -> str:
    """A prompt can be a list, with images among its strings."""
    items = convert(content, str | list[Any])
    return items if isinstance(items, str) else paragraphs([i for i in items if isinstance(i, str)])
