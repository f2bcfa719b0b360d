"""Message content as chat APIs shape it: a string, or a list of typed blocks."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct, json

from dreamlab.records import Message, Role, ToolCall

_TEXT_TYPES = ("text", "input_text", "output_text")
_CALL_TYPES = ("tool_use", "toolcall")
_REASONING = re.compile("think|thought|reason|summary")


class Block(Struct, gc=False):
    type: str
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    arguments: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: Any = None

    def __post_init__(self) -> None:
        if self.text is None and self.type in _TEXT_TYPES:
            raise ValueError("a text block without `text`")


class Content(Struct, gc=False):
    """What a message holds, by kind. Reasoning, images and blank text are gone."""

    texts: list[str] = []
    calls: list[ToolCall] = []
    # Pairs of a call's id and its output.
    results: list[tuple[str, str]] = []


def sort_blocks(blocks: str | list[Block] | None) -> Content:
    if isinstance(blocks, str):
        return Content([text] if (text := blocks.strip()) else [])
    content, unknown = Content(), None
    for block in blocks or ():
        kind = block.type.strip().lower()
        if kind in _CALL_TYPES:
            arguments = as_text(block.arguments if block.input is None else block.input)
            content.calls.append(ToolCall(block.id or "", block.name or "", arguments))
        elif kind == "tool_result":
            content.results.append((block.tool_use_id or "", output_text(block.content)))
        elif kind in _TEXT_TYPES and block.text and (text := block.text.strip()):
            content.texts.append(text)
        elif block.text and kind not in _TEXT_TYPES and not _REASONING.search(kind):
            unknown = block.type
    # Beside known blocks it is some new kind of aside. Alone, it may be all that was said.
    if unknown is not None and not (content.texts or content.calls or content.results):
        raise ValueError(f"text in a block of unknown type {unknown!r}")
    return content


def said(role: Role, text: str, time: datetime, calls: Sequence[ToolCall] = ()) -> list[Message]:
    """One message, or none if it is blank. A turn that only calls tools is not speech."""
    if text := text.strip():
        return [Message(role, text, time, tool_calls=tuple(calls))]
    return [Message("tool", "", time, tool_calls=tuple(calls))] if calls else []


def prompted(pieces: Iterable[tuple[str, str]], time: datetime) -> list[Message]:
    """A user's turn, from the (typed, injected) halves of each of its blocks."""
    halves = list(pieces)
    injected = said("system", paragraphs([text for _, text in halves if text]), time)
    return injected + said("user", paragraphs([text for text, _ in halves if text]), time)


def output_text(output: object) -> str:
    """A tool's output, which is text, blocks or any other JSON."""
    if isinstance(output, list) and all(isinstance(i, dict) and "type" in i for i in output):
        return paragraphs([as_text(block["text"]) for block in output if "text" in block])
    return as_text(output)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.encode(value).decode()


def paragraphs(texts: list[str]) -> str:
    return "\n\n".join(texts)
