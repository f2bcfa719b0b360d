"""ShareGPT conversations, `{"id": ..., "conversations": [{"from": ..., "value": ...}]}`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, said
from dreamlab.formats.common.embedded import as_call
from dreamlab.formats.common.naming import Namer
from dreamlab.formats.io.json_file import OBJECT
from dreamlab.formats.io.source import Source
from dreamlab.formats.openai import time_of, to_messages
from dreamlab.records import Log, Message

_LISTS = ("conversations", "conversation", "items", "messages")
_OTHER_NAMES = {
    "bing": "assistant",
    "bard": "assistant",
    "claude": "assistant",
    "prompter": "user",
    "observation": "tool",
    "function_response": "tool",
    "function-response": "tool",
    "tool_response": "tool",
}
_CALLERS = ("function_call", "function-call", "tool_call")


def recognises(source: Source) -> bool:
    return any(
        isinstance(turn, dict)
        and (turn.keys() >= {"from", "value"} or _is_renamed_openai(field, turn))
        for item in source.objects
        for field in _LISTS
        if isinstance(item.get(field), list)
        for turn in item[field]
    )


def read(source: Source) -> Iterator[Log]:
    namer = Namer(source.stem)
    for line, item in source.records(OBJECT):
        turns = next((item[field] for field in _LISTS if isinstance(item.get(field), list)), None)
        if turns is None:
            source.skip(line, "an item without `conversations`")
            continue
        messages = []
        for number, turn in enumerate(turns, start=1):
            with source.reporting(line, f"turn {number}"):
                fields = convert(turn, dict[str, Any])
                messages += _messages(fields, source.time(time_of(fields), line))
        log = namer.log(as_text(item.get("id", item.get("conversation_id"))), messages)
        started = source.time(time_of(item), line)
        dated = source.dated(list(log.messages), started)
        yield replace(log, messages=dated, title=as_text(item.get("title")))


def _is_renamed_openai(field: str, turn: dict[str, Any]) -> bool:
    return field.startswith("conversation") and turn.keys() >= {"role", "content"}


def _messages(turn: dict[str, Any], time: datetime) -> list[Message]:
    name = as_text(turn.get("from") or turn.get("role")).strip().lower()
    if "value" in turn:
        turn = {"content": turn["value"]}
    if name in _CALLERS:
        return said("tool", "", time, [as_call(as_text(turn.get("content")))])
    return to_messages(turn | {"role": _OTHER_NAMES.get(name, name)}, time)
