"""Gemini CLI's sessions, `~/.gemini/tmp/<project>/chats/session-*.json` and `.jsonl`.

The first is one object. The second has a header, then messages and changes to them. Of those only
a rewind takes speech back: the others shorten what the model sees, and history is kept here.

Not speech: session, editor and hook context, the content of `@` files, notices and subagents. A
session names its project only while it lies in its own folder, beside `.project_root`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any

from msgspec import Struct, convert, field
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, paragraphs, prompted, said
from dreamlab.formats.common.speech import Answer, sent_by, with_answers
from dreamlab.formats.io.json_file import FAULTS, OBJECT, decode
from dreamlab.formats.io.source import UNDATED, Source, require_time
from dreamlab.records import Log, Message, ToolCall

_CONTEXT = re.compile(
    r"<(session_context|hook_context)>.*?</\1>"
    r"|(?:This is the Gemini CLI\. We are setting up|I ran the following shell command:"
    r"|Here is (?:a summary of changes in )?the user's editor context).*",
    re.DOTALL,
)
_EVENTS = ("System: Please continue.", "System: Potential loop detected")
_FILES = re.compile(r"^--- Content from referenced \w+ ---", re.MULTILINE)
_STEERING = re.compile(r"User steering update:\n<user_input>(.*)</user_input>", re.DOTALL)
_SUMMARY = re.compile(r"(?:<scratchpad>.*?</scratchpad>\s*)?(<state_snapshot>.*)", re.DOTALL)
_CANNED_REPLY = re.compile(r"Got it\. Thanks for the (?:additional )?context!")


class _Response(Struct, gc=False):
    id: str | None = None
    response: Any = None


class _Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: Any = None
    function_response: _Response | None = None


_Parts = str | _Part | list[str | _Part] | None


class _Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    result: _Parts = None


class _Turn(Struct, rename="camel", gc=False):
    id: str
    type: str
    content: _Parts
    timestamp: Any = None
    # What was typed, where a command or an `@file` was expanded into `content`.
    display_content: _Parts = None
    tool_calls: list[_Call] | None = None


class _Change(Struct, rename="camel", gc=False):
    """A header, a whole session, or an operation."""

    session_id: str | None = None
    start_time: Any = None
    kind: str | None = None
    summary: str | None = None
    messages: list[Any] | None = None
    update: "_Change | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    patch: dict[str, Any] | None = field(default=None, name="$patch")


class _Answers(Struct):
    # By the question's place in the call.
    answers: dict[int, str]


_ANSWERS = Decoder(_Answers)


def recognises(source: Source) -> bool:
    return any(
        row.keys() >= {"sessionId", "projectHash"}
        # The header may be torn.
        or (row.get("type") == "gemini" and row.keys() >= {"id", "timestamp", "content"})
        for row in source.objects
    )


def read(source: Source) -> Iterator[Log]:
    session = _Session(source)
    for line, record in source.records(OBJECT):
        if session.name and record.get("sessionId", session.name) != session.name:
            yield from session.logs()
            session = _Session(source)
        with source.reporting(line):
            if record.keys() & {"id", "type", "content"}:
                session.add(convert(record, _Turn), line)
            else:
                session.change(convert(record, _Change), line)
    yield from session.logs()


class _Session:
    def __init__(self, source: Source) -> None:
        self.name = ""
        self._source = source
        self._title, self._started, self._is_subagent = "", UNDATED, False
        # By id, because a message is written again whenever it changes.
        self._turns: dict[str, list[Message]] = {}
        self._rewound: dict[str, list[Message]] = {}
        # A compaction may write the turns that it retains under new ids.
        self._originals: dict[str, str] = {}
        self._latest_summary = ""

    def add(self, turn: _Turn, line: int) -> None:
        if turn.id in self._originals:
            return
        messages = require_time(_messages(turn, self._source.time(turn.timestamp, line)))
        if messages and messages[0].role == "summary" and turn.id not in self._turns:
            self._latest_summary = turn.id
        self._turns[turn.id] = messages

    def change(self, change: _Change, line: int) -> None:
        change = change.update or change
        self.name = self.name or change.session_id or ""
        self._title = change.summary or self._title
        self._is_subagent |= change.kind == "subagent"
        if self._started is UNDATED:
            self._started = self._source.time(change.start_time, line)
        if change.messages:
            self._add_unknown(change.messages, line)
        if change.patch and change.patch.get("removeIds") and self._latest_summary in self._turns:
            self._drop_copies(self._after(self._latest_summary))
        if change.rewind_to:
            self._rewind(self._originals.get(change.rewind_to, change.rewind_to))

    def logs(self) -> Iterator[Log]:
        if self._is_subagent:
            self._source.skip(None, "a subagent's own work")
            return
        name = self.name or self._source.stem
        live = [m for each, turn in self._turns.items() for m in _keyed(f"{name}/{each}", turn)]
        gone = (
            message.key
            for each, turn in self._rewound.items()
            for message in _keyed(f"{name}/{each}", turn)
            if each not in self._turns
        )
        dated = self._source.dated(live, self._started)
        yield Log(name, dated, self._title, _project(self._source), tuple(gone))

    def _add_unknown(self, records: list[Any], line: int) -> None:
        added = []
        for number, record in enumerate(records, start=1):
            with self._source.reporting(line, f"message {number}"):
                turn = convert(record, _Turn)
                if turn.id not in self._turns and turn.id not in self._originals:
                    self.add(turn, line)
                    added.append(turn.id)
        self._drop_copies(added)

    def _drop_copies(self, newest: list[str]) -> None:
        self._latest_summary = ""
        fresh = set(newest)
        if fresh:
            known = {_words(turn): each for each, turn in self._turns.items() if each not in fresh}
            for each in fresh:
                if original := known.get(_words(self._turns[each])):
                    self._originals[each] = original
                    del self._turns[each]

    def _after(self, turn: str) -> list[str]:
        return list(takewhile(turn.__ne__, reversed(self._turns)))

    def _rewind(self, first: str) -> None:
        if first not in self._turns:
            raise ValueError(f"a rewind to the unknown message {first!r}")
        for each in (first, *reversed(self._after(first))):
            self._rewound[each] = self._turns.pop(each)


def _keyed(key: str, turn: list[Message]) -> list[Message]:
    """Counted from the start, since calls are added to a message after its text."""
    return [replace(message, key=f"{key}#{n}") for n, message in enumerate(turn)]


def _words(turn: list[Message]) -> object:
    return tuple((message.role, message.text) for message in turn if message.role != "tool")


def _project(source: Source) -> str:
    """The log has only a hash of the folder, whose path newer versions keep beside `chats`."""
    marker = source.path.absolute().parent.parent / ".project_root"
    with suppress(OSError, UnicodeError):
        if marker.is_file():
            return marker.read_text(encoding="utf-8-sig").strip()
    return ""


def _messages(turn: _Turn, time: datetime) -> list[Message]:
    text = paragraphs(_texts(turn.content))
    match turn.type.strip().lower():
        case "user":
            return _prompt(turn, text, time)
        case "gemini":
            work = [message for call in turn.tool_calls or () for message in _work(call, time)]
            return (
                said("system" if _CANNED_REPLY.fullmatch(text) else "assistant", text, time) + work
            )
        case "info" | "warning" | "error":
            return said("system", text, time)
    raise ValueError(f"a message of unknown type {turn.type!r}")


def _prompt(turn: _Turn, text: str, time: datetime) -> list[Message]:
    texts = _texts(turn.content)
    if hint := next(filter(None, map(_STEERING.match, texts)), None):
        return said("user", hint[1], time)
    # The call has this result already, and the text beside it is the tool's too.
    is_result = any(part.function_response for part in _parts(turn.content))
    if is_result or text.startswith("[Function Response:"):
        return []
    if summary := _SUMMARY.match(text):
        return said("summary", summary[1], time)
    if text.startswith(_EVENTS):
        return sent_by("event", said("system", text, time), time)
    if typed := _texts(turn.display_content):
        return said("user", paragraphs(typed), time)
    files = next((n for n, each in enumerate(texts) if _FILES.search(each)), len(texts))
    pieces = [*map(_split, texts[: files + 1]), *(("", each) for each in texts[files + 1 :])]
    return prompted(pieces, time) or sent_by("person", [], time)


def _split(text: str) -> tuple[str, str]:
    """One part of a prompt as (typed, injected)."""
    start = context.end() if (context := _CONTEXT.match(text)) else 0
    end = files.start() if (files := _FILES.search(text, start)) else len(text)
    return text[start:end].strip(), text[:start] + text[end:]


def _work(call: _Call, time: datetime) -> list[Message]:
    messages = said("tool", "", time, [ToolCall(call.id, call.name, as_text(call.args))])
    if call.result is None:
        return messages
    outputs = [_output(p.function_response) for p in _parts(call.result) if p.function_response]
    result = Message("tool", paragraphs(outputs + _texts(call.result)), time, tool_call_id=call.id)
    return [*messages, with_answers(result, _answers(call, result.text))]


def _output(response: _Response) -> str:
    body = response.response
    return as_text(body.get("output", body) if isinstance(body, dict) else body)


def _answers(call: _Call, output: str) -> list[Answer]:
    if call.name == "ask_user" and isinstance(call.args, dict):
        with suppress(*FAULTS):
            questions = convert(call.args.get("questions"), list[dict[str, Any]])
            given = decode(output.encode(), _ANSWERS).answers
            return [(as_text(q.get("question")), given.get(n, "")) for n, q in enumerate(questions)]
    return []


def _parts(content: _Parts) -> list[_Part]:
    items = content if isinstance(content, list) else [content or ""]
    return [_Part(item) if isinstance(item, str) else item for item in items]


def _texts(content: _Parts) -> list[str]:
    texts = (part.text.strip() for part in _parts(content) if part.text and not part.thought)
    return list(filter(None, texts))
