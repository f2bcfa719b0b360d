"""The rows of `hexbot.db`. Tables and columns came with time, so any of them may be missing."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct, convert

from dreamlab.errors import InputError
from dreamlab.formats.hexbot.home import CATALOGUE, Home
from dreamlab.formats.io import sqlite_file
from dreamlab.formats.io.json_file import OBJECT, decode
from dreamlab.formats.io.source import Source
from dreamlab.formats.io.timestamps import read_timestamp

S = TypeVar("S", bound=Struct)


class BotRow(Struct):
    name: str
    owner_id: str = "local"
    dream_enabled: int = 1
    created_at: datetime | None = None


class SectionRow(Struct):
    id: str
    bot: str
    title: str = ""
    peer_bot: str = ""
    created_at: datetime | None = None


class RoomRow(Struct):
    id: str
    name: str = ""
    main_bot: str = ""
    created_at: datetime | None = None
    archived_at: datetime | None = None


class MemberRow(Struct):
    room_id: str
    member_kind: str
    member_id: str
    added_at: datetime | None = None
    left_at: Any = None

    @property
    def left(self) -> datetime | None:
        return read_timestamp(self.left_at, UTC)


class EventRow(Struct):
    room_id: str
    seq: int
    kind: str
    actor_id: str = ""
    payload_json: str = "{}"
    created_at: datetime | None = None


class SideRow(Struct):
    room_id: str
    bot: str
    stored_session_id: str


class RoomMemoryRow(Struct):
    room_id: str
    text: str = ""


class DreamRow(Struct):
    """In a room's dream too, `memory_before` and `memory_after` are the bot's."""

    id: str
    bot: str
    started_at: datetime
    status: str
    room_id: str = ""
    finished_at: datetime | None = None
    summary: str = ""
    memory_before: str | None = None
    memory_after: str | None = None

    @property
    def is_restore(self) -> bool:
        return self.status == "complete" and self.started_at == self.finished_at


class _Change(Struct):
    text: str | None = None
    old_text: str | None = None


class ProposalRow(Struct):
    id: str
    bot: str
    action: str
    created_at: datetime
    job_id: str = ""
    args_json: str = "{}"
    consumed_at: datetime | None = None
    consumed_by: str = ""
    text: str = ""
    old_text: str = ""

    def __post_init__(self) -> None:
        change = convert(decode(self.args_json.encode(), OBJECT), _Change)
        self.text, self.old_text = change.text or "", change.old_text or ""


class _UserRow(Struct):
    id: str
    display_name: str = ""


class Catalogue:
    """Read in one go, so that its parts agree while Hexbot is running."""

    def __init__(self, home: Home) -> None:
        self.source = source = home.source(CATALOGUE)
        try:
            with sqlite_file.snapshot(source) as db:
                if "bots" not in tables(db):
                    raise ValueError("it has no table of bots")
                self.bots = _rows(db, source, "bots", BotRow)
                self.sections = _rows(db, source, "sections", SectionRow)
                self.rooms = _rows(db, source, "rooms", RoomRow)
                members = _rows(db, source, "room_members", MemberRow)
                self.events = _rows(db, source, "room_events", EventRow)
                self.sides = _rows(db, source, "room_sessions", SideRow)
                self.room_memories = _rows(db, source, "room_memory", RoomMemoryRow)
                self.dreams = _rows(db, source, "dreams", DreamRow)
                self.proposals = _rows(db, source, "memory_proposals", ProposalRow)
                self.people = {u.id: u.display_name for u in _rows(db, source, "users", _UserRow)}
        except (ValueError, OSError) as error:
            raise InputError(f"{source.path} is not Hexbot's database: {error}.") from None
        self.members = [member for member in members if member.member_kind == "bot"]
        self.dreams.sort(key=lambda dream: dream.started_at)
        self.events.sort(key=lambda event: event.seq)


def tables(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("select name from sqlite_master where type = 'table'")}


def _rows(db: sqlite3.Connection, source: Source, table: str, shape: type[S]) -> list[S]:
    found = []
    for number, row in enumerate(_values(db, table, shape), 1):
        with source.reporting(number, table):
            found.append(convert(row, shape, strict=False))
    return found


def _values(db: sqlite3.Connection, table: str, shape: type[Struct]) -> Iterator[dict[str, Any]]:
    times = {name for name in shape.__struct_fields__ if name.endswith("_at")} - {"left_at"}
    for row in db.execute(f"select * from {table}") if table in tables(db) else ():
        values = dict(row)
        values |= {name: read_timestamp(values.get(name), UTC) for name in times}
        yield {name: value for name, value in values.items() if value is not None}
