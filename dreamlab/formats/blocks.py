"""Message content as chat APIs shape it: a string, or a list of typed blocks."""

from typing import Any

from msgspec import Struct, json

from dreamlab.records import ToolCall

_TEXT_TYPES = ("text", "input_text", "output_text")


class Block(Struct, gc=False):
    type: str
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None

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
    content = Content()
    for block in blocks or ():
        kind = block.type.lower()
        if kind == "tool_use":
            content.calls.append(ToolCall(block.id or "", block.name or "", as_text(block.input)))
        elif kind == "tool_result":
            content.results.append((block.tool_use_id or "", output_text(block.content)))
        elif kind in _TEXT_TYPES and block.text and (text := block.text.strip()):
            content.texts.append(text)
    return content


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
