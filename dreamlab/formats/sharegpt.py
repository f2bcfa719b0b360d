"""ShareGPT conversations, `{"id": ..., "conversations": [{"from": ..., "value": ...}]}`."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from dreamlab.formats.blocks import as_text, said
from dreamlab.formats.json_file import FAULTS, OBJECT, decode
from dreamlab.formats.naming import Namer
from dreamlab.formats.openai import to_messages
from dreamlab.formats.source import Source
from dreamlab.records import Log, Message, ToolCall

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
_EMBEDDED = re.compile(
    r"<(think|thinking|REASONING_SCRATCHPAD|tool_call|tool_response)>(.*?)(?:</\1>\s*|\Z)",
    re.DOTALL,
)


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
                messages += _messages(fields, source.time(fields.get("timestamp"), line))
        log = namer.log(as_text(item.get("id", item.get("conversation_id"))), messages)
        started = source.time(item.get("timestamp") or item.get("created_at"), line)
        dated = source.dated(list(log.messages), started)
        yield replace(log, messages=dated, title=as_text(item.get("title")))


def _is_renamed_openai(field: str, turn: dict[str, Any]) -> bool:
    return field.startswith("conversation") and turn.keys() >= {"role", "content"}


def _messages(turn: dict[str, Any], time: datetime) -> list[Message]:
    name = as_text(turn.get("from") or turn.get("role")).strip().lower()
    if "value" in turn:
        turn = {"content": turn["value"]}
    if name in _CALLERS:
        return said("tool", "", time, [_call(as_text(turn.get("content")))])
    found = to_messages(turn | {"role": _OTHER_NAMES.get(name, name)}, time)
    return [part for message in found for part in _without_embedded(message)]


def _without_embedded(message: Message) -> list[Message]:
    """Agent traces keep reasoning, calls and results inside the text of a turn."""
    text, time = message.text, message.created_at
    is_result = message.role == "user" and text.startswith("<tool_response>")
    if message.role != "assistant" and not is_result:
        return [message]
    # The rest are tags that the turn only talks about.
    tags = [tag for tag in _EMBEDDED.finditer(text) if _is_markup(tag)]
    calls = [*message.tool_calls, *(_call(tag[2]) for tag in tags if tag[1] == "tool_call")]
    results = [m for tag in tags if tag[1] == "tool_response" for m in said("tool", tag[2], time)]
    words = _EMBEDDED.sub(lambda tag: "" if _is_markup(tag) else tag[0], text)
    return said(message.role, words, time, calls) + results


def _is_markup(tag: re.Match[str]) -> bool:
    is_closed = tag.end(2) < tag.end()
    return is_closed or tag.start() == 0 or tag.string[tag.start() - 1] == "\n"


def _call(text: str) -> ToolCall:
    try:
        call = decode(text.encode(), OBJECT)
    except FAULTS:
        return ToolCall("", "", text.strip())
    return ToolCall("", as_text(call.get("name")), as_text(call.get("arguments")))
