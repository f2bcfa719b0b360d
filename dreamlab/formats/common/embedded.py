"""Reasoning, tool calls and their results, which open models write into the text of a turn."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, said
from dreamlab.formats.io.json_file import FAULTS, OBJECT, decode
from dreamlab.records import Message, ToolCall

_TAG_OR_CODE = re.compile(
    r"<(think|thinking|REASONING_SCRATCHPAD|tool_call|tool_response)>(.*?)(?:</\1>\s*|\Z)"
    r"|```.*?```|`[^`\n]*`",
    re.DOTALL,
)
_OPENING_REASONING = re.compile(r"\A<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)


def without_embedded(message: Message) -> list[Message]:
    text, time = message.text, message.created_at
    is_result = message.role == "user" and text.startswith("<tool_response>")
    if "<" not in text or not (message.role == "assistant" or is_result):
        return [message]
    text = _past_unopened_reasoning(text)
    tags = list(filter(_is_markup, _TAG_OR_CODE.finditer(text)))
    words = _TAG_OR_CODE.sub(lambda found: "" if _is_markup(found) else found[0], text)
    calls = [*message.tool_calls, *(as_call(tag[2]) for tag in tags if tag[1] == "tool_call")]
    results = [m for tag in tags if tag[1] == "tool_response" for m in said("tool", tag[2], time)]
    return _reworded(message, words, calls) + results


def without_reasoning(message: Message) -> list[Message]:
    if message.role != "assistant":
        return [message]
    words = _OPENING_REASONING.sub("", _past_unopened_reasoning(message.text))
    return _reworded(message, words, message.tool_calls)


def as_call(text: str) -> ToolCall:
    try:
        call = decode(text.encode(), OBJECT)
    except FAULTS:
        return ToolCall("", "", text.strip())
    return ToolCall("", as_text(call.get("name")), as_text(call.get("arguments")))


def _reworded(message: Message, words: str, calls: Sequence[ToolCall]) -> list[Message]:
    spoken = said(message.role, words, message.created_at, calls)
    return [replace(each, speaker=message.speaker) for each in spoken]


def _past_unopened_reasoning(text: str) -> str:
    """Some chat templates put the opening tag in the prompt, so the reply has only its end."""
    before, end, after = text.partition("</think>")
    stands_apart = before.endswith("\n") or after.startswith("\n")
    is_unopened = "<think>" not in before and before.count("```") % 2 == 0
    return after if end and stands_apart and is_unopened else text


def _is_markup(found: re.Match[str]) -> bool:
    """A tag in code, or left open within a line, is only talked about."""
    opens_line = found.start() == 0 or found.string[found.start() - 1] == "\n"
    return bool(found[1]) and (opens_line or found.end(2) < found.end())
