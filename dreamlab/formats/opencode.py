"""What `opencode export` prints: a session's `info`, and its messages, each made of parts.

Not speech: synthetic and ignored parts, and subagents.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, ValidationError, convert, field
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import as_text, paragraphs, prompted, said
from dreamlab.formats.common.naming import by_moment
from dreamlab.formats.common.speech import Answer, Author, sent_by, with_answers
from dreamlab.formats.io.source import Source, require_time
from dreamlab.records import Log, Message, ToolCall

_REFUSAL = (
    "The user rejected permission to use this specific tool call with the following feedback:"
)
_SHELL = "The following tool was executed by the user"
# Plug-ins do not always mark their prompts as synthetic.
_FROM_PLUGINS = ("[Auto-continue:", "[SYSTEM DIRECTIVE: OH-MY-OPENCODE")


class _Times(Struct, gc=False):
    created: Any = None


class _State(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Any = None


class _Part(Struct, gc=False):
    type: str
    id: str | None = None
    text: str | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: _State | None = None

    def __post_init__(self) -> None:
        self.type = self.type.strip().lower()
        if self.type == "text" and self.text is None:
            raise ValueError("a text part without `text`")
        if self.text and self.type not in ("text", "reasoning"):
            raise ValueError(f"text in a part of unknown type {self.type!r}")

    @property
    def is_injected(self) -> bool:
        return bool(self.synthetic or self.ignored) or (self.text or "").startswith(_FROM_PLUGINS)


class _TurnInfo(Struct, gc=False):
    role: str
    id: str = ""
    time: _Times | None = None
    # True on a compaction's summary. On a prompt it is an object that lists changed files.
    summary: Any = None
    error: Any = None


class _Turn(Struct, gc=False):
    info: _TurnInfo
    parts: list[_Part]


class _Revert(Struct, gc=False):
    message: str = field(name="messageID")
    part: str | None = field(default=None, name="partID")


class _Info(Struct, gc=False):
    id: str = ""
    title: str | None = None
    directory: str | None = None
    parent: str | None = field(default=None, name="parentID")
    time: _Times | None = None
    # Where `/undo` went back to. What follows stays in the export until the next prompt.
    revert: _Revert | None = None


class _Export(Struct, gc=False):
    info: _Info
    messages: list[Any]


_EXPORT = Decoder(_Export)


def recognises(source: Source) -> bool:
    exports = (item for item in source.objects if isinstance(item.get("info"), dict))
    lists = (item["messages"] for item in exports if isinstance(item.get("messages"), list))
    turns = (turn for each in lists for turn in each)
    return any(isinstance(turn, dict) and turn.keys() >= {"info", "parts"} for turn in turns)


def read(source: Source) -> Iterator[Log]:
    for line, export in source.records(_EXPORT):
        if export.info.parent:
            source.skip(line, "a subagent's own work")
        else:
            yield _log(export, line, source)


def _log(export: _Export, line: int, source: Source) -> Log:
    info, undone = export.info, None
    messages: list[Message] = []
    for number, record in enumerate(export.messages, start=1):
        with source.reporting(line, f"message {number}"):
            turn = convert(record, _Turn)
            time = source.time(turn.info.time and turn.info.time.created, line)
            if info.revert and info.revert.message == turn.info.id:
                ids = [part.id for part in turn.parts]
                kept = ids.index(part) if (part := info.revert.part) and part in ids else 0
                undone = len(messages)
                undone += len(_messages(turn.info, turn.parts[:kept], time)) if kept else 0
            messages += _messages(turn.info, turn.parts, time)
    name = info.id or source.stem
    # Ids cannot be keys: a fork gives new ones to the messages that it copies.
    keyed = by_moment("opencode", name, messages)
    live = keyed[:undone]
    started = source.time(info.time and info.time.created, line)
    gone = tuple(message.key for message in keyed[len(live) :])
    return Log(name, source.dated(live, started), info.title or "", info.directory or "", gone)


def _messages(info: _TurnInfo, parts: list[_Part], time: datetime) -> list[Message]:
    match info.role.strip().lower():
        case "user":
            return _prompt(parts, time)
        case "assistant" if info.summary is True:
            summary = paragraphs([part.text or "" for part in parts if part.type == "text"])
            return [] if info.error else require_time(said("summary", summary, time))
        case "assistant":
            return [message for part in parts for message in _reply(part, time)]
    raise ValueError(f"unknown role {info.role!r}")


def _prompt(parts: list[_Part], time: datetime) -> list[Message]:
    texts = [(part, part.text or "") for part in parts if part.type == "text"]
    messages = prompted((("", t) if part.is_injected else (t, "") for part, t in texts), time)
    if messages and messages[-1].role == "user":
        return messages
    return sent_by(_author(parts), messages, time)


def _author(parts: list[_Part]) -> Author | None:
    """Who sent a prompt in which nothing was typed."""
    if any(part.type in ("file", "agent", "subtask") or part.text == _SHELL for part in parts):
        return "person"
    return "event" if any(part.type == "text" and not part.ignored for part in parts) else None


def _reply(part: _Part, time: datetime) -> list[Message]:
    if part.type == "text":
        return said("system" if part.is_injected else "assistant", part.text or "", time)
    # A pending call has no arguments yet.
    if not (state := part.state) or state.status == "pending":
        return []
    call = said("tool", "", time, [ToolCall(part.call_id, part.tool, as_text(state.input))])
    if state.status == "running":
        return call
    result = Message("tool", as_text(state.output or state.error), time, tool_call_id=part.call_id)
    return [*call, with_answers(result, _answers(part.tool, state))]


def _answers(tool: str, state: _State) -> list[Answer]:
    if (error := as_text(state.error).removeprefix("Error: ")).startswith(_REFUSAL):
        return [("", error.removeprefix(_REFUSAL))]
    if tool == "question" and isinstance(state.input, dict) and isinstance(state.metadata, dict):
        with suppress(ValidationError):
            questions = convert(state.input.get("questions"), list[dict[str, Any]])
            given = convert(state.metadata.get("answers"), list[list[str]])
            pairs = zip(questions, given, strict=False)
            return [(as_text(asked.get("question")), ", ".join(chosen)) for asked, chosen in pairs]
    return []
