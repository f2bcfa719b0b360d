"""Codex's session logs, `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`.

Not speech: `AGENTS.md`, environment, editor and desktop context, skills, hook prompts, automations
and subagents. An encrypted compaction summary is left out.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder

from dreamlab.formats.codex.markup import answers, prompt, without_preamble
from dreamlab.formats.common.blocks import (
    Block,
    as_text,
    output_text,
    paragraphs,
    said,
    sort_blocks,
)
from dreamlab.formats.common.naming import fingerprint, with_keys
from dreamlab.formats.common.speech import typed_in, with_answers
from dreamlab.formats.io.source import UNDATED, Source, require_time
from dreamlab.records import SPEECH, Log, Message, ToolCall

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_TITLE_CHARACTERS = 80


class _Item(Struct, gc=False):
    """A payload of any type. Events reuse these names for other things, hence `Any`."""

    type: str = ""
    id: Any = None
    timestamp: Any = None
    role: Any = None
    content: Any = None
    message: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    num_turns: Any = None
    cwd: Any = None
    source: Any = None
    forked_from_id: Any = None


class _Row(_Item, gc=False):
    """In the oldest layout a row has no payload, and is the item itself."""

    payload: _Item | None = None


_ROW = Decoder(_Row)


def recognises(source: Source) -> bool:
    return any(
        (row.get("type") in _ENVELOPES and isinstance(row.get("payload"), dict))
        or row.get("record_type") == "state"
        or (row.keys() >= {"id", "timestamp", "instructions"} and "messages" not in row)
        for row in source.objects
    )


def read(source: Source) -> Iterator[Log]:
    session = _Session(source)
    for line, row in source.records(_ROW):
        if session.is_ended_by(row):
            yield from session.logs()
            session = _Session(source)
        with source.reporting(line):
            session.add(row, line)
    yield from session.logs()


class _Session:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._headers: list[_Item] = []
        self._started = UNDATED
        self._messages: list[Message] = []
        # The copies of speech in events, for a log that has no other.
        self._echoes: list[Message] = []
        # Where each of the user's turns that still stands begins, and what was rolled back.
        self._turns: list[int] = []
        self._dead: set[int] = set()
        # The arguments of each call that asks the person something.
        self._questions: dict[str, str] = {}

    def is_ended_by(self, row: _Row) -> bool:
        """Whether another session's log was joined on. A fork holds its ancestors' headers too."""
        if row.type != "session_meta" or not (row.payload and self._headers and self._turns):
            return False
        return not self._headers[0].forked_from_id and row.payload.id != self._headers[0].id

    def add(self, row: _Row, line: int) -> None:
        kind, item = row.type.strip().lower(), row.payload or row
        if kind in _ENVELOPES and row.payload is None:
            raise ValueError(f"a {kind} row without a payload")
        item.type = item.type.strip().lower()
        time = self._source.time(row.timestamp, line)
        if kind == "session_meta" or (not kind and row.id and not self._headers):
            self._headers.append(item)
            self._started = time if self._started is UNDATED else self._started
        elif kind == "compacted":
            summary = without_preamble(as_text(item.message))
            self._messages += require_time(said("summary", summary, time))
        elif kind == "event_msg":
            self._add_event(item, time)
        elif kind == "response_item" or row.payload is None:
            self._add_item(item, time)
        elif item.role:
            raise ValueError(f"a message in a row of unknown type {kind!r}")

    def logs(self) -> Iterator[Log]:
        header = self._headers[0] if self._headers else _Item()
        if isinstance(header.source, dict) and "subagent" in header.source:
            self._source.skip(None, "a subagent's own work")
            return
        name = as_text(header.id) or self._source.stem
        if not any(message.role in SPEECH for message in self._messages):
            self._messages += self._echoes
        keyed = with_keys(self._origin() or name, self._messages, _identities(self._messages))
        live = [message for place, message in enumerate(keyed) if place not in self._dead]
        opening = next(filter(None, map(typed_in, live)), "")
        yield Log(
            name,
            self._source.dated(live, self._started),
            opening.partition("\n")[0][:_TITLE_CHARACTERS],
            as_text(header.cwd),
            tuple(keyed[place].key for place in sorted(self._dead)),
        )

    def _origin(self) -> str:
        """The session whose history a fork repeats, so that both give it the same keys."""
        parents = {as_text(each.id): as_text(each.forked_from_id) for each in self._headers}
        origin = next(iter(parents), "")
        while parent := parents.pop(origin, ""):
            origin = parent
        return origin

    def _add_item(self, item: _Item, time: datetime) -> None:
        messages, call = _messages(item, time), as_text(item.call_id)
        if item.name == "request_user_input" and item.type.endswith("_call"):
            self._questions[call] = as_text(item.arguments)
        elif asked := self._questions.get(call):
            messages = [with_answers(each, answers(asked, each.text)) for each in messages]
        is_prompt = item.type == "message" and as_text(item.role).strip().lower() == "user"
        # A prompt that is only an image gives no message, but is a turn.
        if is_prompt and (not messages or messages[-1].role == "user" or _has_image(item)):
            self._turns.append(len(self._messages))
        self._messages += messages

    def _add_event(self, event: _Item, time: datetime) -> None:
        if event.type == "user_message":
            self._echoes += prompt([as_text(event.message)], time)
        elif event.type == "agent_message":
            self._echoes += said("assistant", as_text(event.message), time)
        elif event.type == "thread_rolled_back":
            count = convert(event.num_turns, int, strict=False)
            if count > 0 and self._turns:
                first_undone = self._turns[-count:][0]
                self._dead.update(range(first_undone, len(self._messages)))
                del self._turns[-count:]


def _has_image(item: _Item) -> bool:
    blocks = item.content if isinstance(item.content, list) else ()
    return any(block.get("type") == "input_image" for block in blocks)


def _identities(messages: list[Message]) -> Iterator[object]:
    """A fork gives the history that it copies new times, so only the words can identify it."""
    spoken = ""
    for message in messages:
        identity = fingerprint((spoken, message.role, message.text, message.tool_calls))
        spoken = identity if message.role in SPEECH else spoken
        yield identity


def _messages(item: _Item, time: datetime) -> list[Message]:
    call = as_text(item.call_id)
    if item.type.endswith("_call"):
        arguments = as_text(item.arguments or item.input or item.action)
        name = as_text(item.name) or item.type.removesuffix("_call")
        return said("tool", "", time, [ToolCall(call, name, arguments)])
    if item.type.endswith("_output"):
        return [Message("tool", output_text(item.output), time, tool_call_id=call)]
    if item.type != "message" and not item.role:
        return []
    texts = sort_blocks(convert(item.content, str | list[Block])).texts
    match as_text(item.role).strip().lower():
        case "user":
            return prompt(texts, time, has_image=_has_image(item))
        case "assistant":
            return said("assistant", paragraphs(texts), time)
        case "developer" | "system":
            return said("system", paragraphs(texts), time)
    raise ValueError(f"unknown role {item.role!r}")
