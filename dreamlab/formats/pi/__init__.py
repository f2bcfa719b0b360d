"""Pi's session logs, which OpenClaw and Hexbot write too, and OpenClaw's database of them.

Not speech: skill bodies, branch summaries, channel metadata, heartbeats and cron prompts.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from sqlite3 import Row
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import Block, paragraphs, said, sort_blocks
from dreamlab.formats.common.naming import by_moment
from dreamlab.formats.io import json_file, sqlite_file
from dreamlab.formats.io.compressed import STREAM_FAULTS, zstd
from dreamlab.formats.io.source import UNDATED, Source, require_time
from dreamlab.formats.pi.markup import is_silence, prompt, without_routing
from dreamlab.records import Log, Message

_INJECTED_ROLES = ("system", "developer", "custom", "hookmessage", "filemention", "branchsummary")
_EVENTS = {"session_id", "seq", "event_json"}


class _Body(Struct, rename="camel", gc=False):
    role: str
    content: str | list[Block] | None = None
    timestamp: Any = None
    tool_call_id: str | None = None
    command: str | None = None
    output: str | None = None
    summary: str | None = None
    model: str | None = None
    provenance: Any = None


class _Entry(Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    parent_id: str | UnsetType | None = UNSET
    timestamp: Any = None
    message: _Body | None = None
    content: str | list[Block] | None = None
    summary: str | None = None
    cwd: str | None = None
    name: str | None = None
    title: str | None = None


_ENTRY = Decoder(_Entry)


def recognises(source: Source) -> bool:
    if sqlite_file.has_columns(source, transcript_events=_EVENTS):
        return True
    return any(map(_is_own_entry, source.objects))


def read(source: Source) -> Iterator[Log]:
    if not source.magic.startswith(sqlite_file.MAGIC):
        yield from _sessions(source.records(_ENTRY), source.stem, source)
        return
    with sqlite_file.snapshot(source) as db:
        rows = db.execute("select * from transcript_events order by session_id, seq")
        for name, events in groupby(rows, key=lambda row: str(row["session_id"])):
            yield from _sessions(_stored_entries(events, name, source), name, source)


def _is_own_entry(row: dict[str, Any]) -> bool:
    if row.get("type") == "session":
        return row.keys() >= {"id", "timestamp"} and "messages" not in row
    # The header may be torn.
    return row.get("type") == "message" and row.keys() >= {"id", "parentId", "message"}


def _stored_entries(rows: Iterable[Row], name: str, source: Source) -> Iterator[tuple[int, _Entry]]:
    for number, row in enumerate(map(dict, rows), start=1):
        with source.reporting(number, name):
            yield number, json_file.decode(_event(row), _ENTRY)


def _event(row: dict[str, Any]) -> bytes:
    if not isinstance(packed := row.get("event_zstd"), bytes):
        return str(row["event_json"]).encode()
    try:
        return zstd.ZstdDecompressor().decompress(packed, json_file.MAX_BYTES + 1)
    except STREAM_FAULTS as fault:
        raise ValueError(f"a damaged event ({fault})") from None


def _sessions(entries: Iterable[tuple[int, _Entry]], name: str, source: Source) -> Iterator[Log]:
    session = _Session(name, source)
    for line, entry in entries:
        entry.type = entry.type.strip().lower()
        if entry.type == "session" and session.messages and entry.id != session.name:
            yield session.log()
            session = _Session(name, source)
        with source.reporting(line):
            session.add(entry, line)
    yield session.log()


class _Session:
    """Gathers the tree of entries, of which the last one marks the live branch."""

    def __init__(self, name: str, source: Source) -> None:
        self.name = name
        self.messages: list[Message] = []
        self._source = source
        self._title = self._project = ""
        self._started = UNDATED
        # Entries go by their place in the file. These give each entry's parent and each message's
        # entry, and -1 stands for the root.
        self._parents: list[int] = []
        self._owners: list[int] = []
        self._places: dict[str, int] = {}
        self._is_linked = False

    def add(self, entry: _Entry, line: int) -> None:
        if entry.type == "session":
            self.name, self._project = entry.id or self.name, entry.cwd or ""
            self._title = self._title or entry.title or ""
            self._started = self._source.time(entry.timestamp, line)
            self._places[self.name] = -1
            return
        if entry.type in ("session_info", "title", "title_change"):
            self._title = entry.name or entry.title or ""
        if entry.id in self._places:
            return
        place = self._link(entry)
        stamp = entry.timestamp or (entry.message and entry.message.timestamp)
        messages = require_time(_messages(entry, self._source.time(stamp, line)))
        self.messages += messages
        self._owners += [place] * len(messages)

    def log(self) -> Log:
        branch, place = set(), len(self._parents) - 1
        while place >= 0:
            branch.add(place)
            place = self._parents[place] if self._is_linked else place - 1
        # Ids cannot be keys: Pi gives a version 1 log new ones when it opens it.
        owned = list(zip(self._owners, by_moment("pi", self.name, self.messages), strict=True))
        live = self._source.dated([m for owner, m in owned if owner in branch], self._started)
        gone = tuple(m.key for owner, m in owned if owner not in branch)
        return Log(self.name, live, self._title, self._project, gone)

    def _link(self, entry: _Entry) -> int:
        """An entry whose link is missing or broken follows the one before it in the file."""
        place = len(self._parents)
        parent = place - 1
        if entry.parent_id is None and entry.message and entry.message.role == "user":
            parent = -1
        elif isinstance(entry.parent_id, str) and entry.parent_id in self._places:
            parent, self._is_linked = self._places[entry.parent_id], True
        self._parents.append(parent)
        if entry.id:
            self._places[entry.id] = place
        return place


def _messages(entry: _Entry, time: datetime) -> list[Message]:
    match entry.type:
        case "message" if entry.message:
            return _from_body(entry.message, time)
        case "message":
            raise ValueError("a message entry without a message")
        case "compaction":
            return said("summary", entry.summary or "", time)
        case "branch_summary":
            return said("system", entry.summary or "", time)
        case "custom_message":
            return said("system", paragraphs(sort_blocks(entry.content).texts), time)
    if entry.message:
        raise ValueError(f"a message in an entry of unknown type {entry.type!r}")
    return []


def _from_body(body: _Body, time: datetime) -> list[Message]:
    content = sort_blocks(body.content)
    role, text = body.role.strip().lower(), paragraphs(content.texts)
    if role in ("user", "assistant") and body.content is None:
        raise ValueError("a message without `content`")
    match role:
        case "user":
            return prompt(content.texts, body.provenance, time)
        case "assistant":
            # OpenClaw writes a reply once more when it has been delivered.
            is_notice = is_silence(text) or body.model == "delivery-mirror"
            reply = without_routing(text)
            return said("system" if is_notice else "assistant", reply, time, content.calls)
        case "toolresult":
            return [Message("tool", text, time, tool_call_id=body.tool_call_id or "")]
        case "bashexecution" | "pythonexecution":
            return said("tool", f"{body.command or ''}\n{body.output or ''}", time)
        case "compactionsummary":
            return said("summary", body.summary or "", time)
    if role not in _INJECTED_ROLES:
        raise ValueError(f"unknown role {body.role!r}")
    return said("system", text or body.summary or "", time)
