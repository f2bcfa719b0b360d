"""Sections and rooms as logs.

Messages come from the database, since only it shows which prompts were hidden. The Pi log gives
the compaction summaries, and the legacy `state.db` the sections that Hexbot has not taken over.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress
from heapq import merge
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, said
from dreamlab.formats.common.naming import with_keys
from dreamlab.formats.common.speech import sent_by, settled
from dreamlab.formats.hexbot.catalogue import Catalogue, RoomRow, SectionRow, tables
from dreamlab.formats.hexbot.home import CATALOGUE, MESSAGES, Home, is_folder_name
from dreamlab.formats.io import sqlite_file
from dreamlab.formats.io.json_file import FAULTS, OBJECT, decode, explain
from dreamlab.formats.io.source import UNDATED, UNREADABLE, Source
from dreamlab.formats.openai import Call
from dreamlab.formats.reading import Reading
from dreamlab.records import Log, Message, Role

_ROOM_ROLES: dict[str, Role] = {"message.user": "user", "message.bot": "assistant"}
# What Hexbot calls its owner until they give a name.
_NAMELESS = "Admin"


class _Row(Struct):
    role: str
    text: str | None = None
    timestamp: Any = None
    row_id: Any = None
    dream: Any = None
    display_kind: str | None = None
    custom_type: Any = None
    name: str | None = None
    is_error: Any = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None


_ROW = Decoder(_Row)


class Conversations:
    def __init__(self, home: Home, catalogue: Catalogue) -> None:
        self._home = home
        self._catalogue = catalogue
        self.source = home.source(MESSAGES)

    def files(self, bot: str) -> list[Path]:
        """Every file that a bot's sections come from."""
        home = self._home
        databases = (home.path / CATALOGUE, home.path / MESSAGES, home.profile(bot) / "state.db")
        logs = (self._pi_log(each.id) for each in self._catalogue.sections if each.bot == bot)
        return [*databases, *(Path(f"{file}-wal") for file in databases), *filter(None, logs)]

    def of_bot(self, bot: str) -> Iterator[Log]:
        sections = {each.id: each for each in self._catalogue.sections if each.bot == bot}
        try:
            if self.source.path.exists():
                with sqlite_file.snapshot(self.source) as db:
                    yield from self._native(db, sections)
        except (*FAULTS, OSError) as fault:
            self.source.skip(None, f"{UNREADABLE}: {explain(fault)}")
            return
        yield from self._legacy(bot, sections)

    def of_room(self, room: RoomRow, name: str, bots: Collection[str]) -> Log:
        """A bot's message, and a summary of its side, has the bot's name as its speaker."""
        catalogue, messages = self._catalogue, []
        for event in catalogue.events:
            if event.room_id == room.id and (role := _ROOM_ROLES.get(event.kind)):
                with catalogue.source.reporting(event.seq, f"room {name!r}"):
                    text = as_text(decode(event.payload_json.encode(), OBJECT).get("text"))
                    speaker = self._person(event.actor_id) if role == "user" else event.actor_id
                    messages += [
                        replace(each, speaker=speaker, key=f"{room.id}/{event.seq}")
                        for each in said(role, text, event.created_at or UNDATED)
                    ]
        log = Log(name, catalogue.source.dated(messages, room.created_at or UNDATED))
        for side in catalogue.sides:
            if side.room_id == room.id and side.bot in bots:
                log = self._with_summaries(log, side.stored_session_id, side.bot)
        return log

    def _native(self, db: sqlite3.Connection, sections: dict[str, SectionRow]) -> Iterator[Log]:
        """Takes the sections that it has dealt with out of `sections`."""
        present = tables(db)
        if "native_deleted" in present:
            for (name,) in db.execute("select session_id from native_deleted"):
                sections.pop(name, None)
        if "native_messages" not in present:
            return
        active = (
            "(select max(active) from native_pi_journal "
            "where session_id = m.session_id and projection_seq = m.seq)"
        )
        query = (
            f"select seq, message_json, {active if 'native_pi_journal' in present else 1} "
            "from native_messages m where session_id = ? order by seq"
        )
        for section in list(sections.values()):
            rows = []
            for seq, text, is_active in db.execute(query, [section.id]):
                with self.source.reporting(seq, f"section {section.id}"):
                    row = decode(text if isinstance(text, bytes) else str(text).encode(), _ROW)
                    if row.dream is not True:
                        rows.append((seq, row, is_active != 0))
            if rows:
                del sections[section.id]
                yield self._section(section, rows)

    def _section(self, section: SectionRow, rows: list[tuple[int, _Row, bool]]) -> Log:
        found: list[tuple[Message, bool]] = []
        callees: dict[str, str] = {}
        for seq, row, is_active in rows:
            with self.source.reporting(seq, f"section {section.id}"):
                parts = _messages(row, self.source, seq, section, callees)
                # `seq` gets renumbered. A legacy row must keep the key that `_legacy` gave it.
                row_id = as_text(row.row_id)
                if row_id and not row_id.startswith("legacy-"):
                    keys = (f"{section.id}/{row_id}#{n}" for n in range(len(parts)))
                    parts = [replace(m, key=key) for m, key in zip(parts, keys, strict=True)]
                found += [(message, is_active) for message in parts]
        keyed = list(zip(_keyed(section, [m for m, _ in found]), found, strict=True))
        live = [message for message, (_, is_active) in keyed if is_active]
        gone = {message.key for message, (_, is_active) in keyed if not is_active}
        dated = self.source.dated(live, section.created_at or UNDATED)
        withdrawn = tuple(sorted(gone - {message.key for message in live}))
        log = self._without_reports(section, Log(section.id, dated, section.title, "", withdrawn))
        # The summaries of an old dream log were written with the reports in view.
        return settled(self._with_summaries(log, section.id) if log.messages == dated else log)

    def _legacy(self, bot: str, sections: dict[str, SectionRow]) -> Iterator[Log]:
        source = self._home.source("profiles", bot, "state.db")
        if not (sections and source.path.is_file()):
            return
        owners = {}
        with suppress(*FAULTS, OSError), sqlite_file.snapshot(source) as db:
            for row in map(dict, db.execute("select * from sessions")):
                owners[row.get("id")] = sections.get(as_text(row.get("session_key")))
        found: dict[str, list[Message]] = {}
        reading = Reading(source.path, source.zone, "hermes")
        for log in reading:
            if section := owners.get(log.name) or sections.get(log.name):
                found.setdefault(section.id, []).extend(replace(m, key="") for m in log.messages)
        self._report(reading)
        for name, messages in found.items():
            log = Log(name, tuple(_keyed(sections[name], messages)), sections[name].title)
            yield self._without_reports(sections[name], log)

    def _without_reports(self, section: SectionRow, log: Log) -> Log:
        """Early versions posted a dream's summary to a section named Dreams, without a mark."""
        if section.title != "Dreams":
            return log
        reports = {d.summary.strip() for d in self._catalogue.dreams if d.bot == section.bot}
        kept = (m for m in log.messages if m.role != "assistant" or m.text not in reports)
        return replace(log, messages=tuple(kept))

    def _with_summaries(self, log: Log, session: str, speaker: str = "") -> Log:
        file = self._pi_log(session)
        if not (file and file.is_file()):
            return log
        summaries: list[Message] = []
        withdrawn = list(log.withdrawn)
        reading = Reading(file, self._home.zone, "pi")
        for each in reading:
            withdrawn += [f"{session}/{key}" for key in each.withdrawn]
            summaries += [
                replace(message, key=f"{session}/{message.key}", speaker=speaker)
                for message in each.messages
                if message.role == "summary"
            ]
        self._report(reading)
        messages = merge(log.messages, summaries, key=lambda message: message.created_at)
        return replace(log, messages=tuple(messages), withdrawn=tuple(withdrawn))

    def _report(self, reading: Reading) -> None:
        """That such a file holds no speech is no news."""
        self._home.skipped += [s for s in reading.skipped if not s.reason.startswith("no ")]

    def _pi_log(self, session: str) -> Path | None:
        folder = self._home.path / "runtime" / "sessions" / session
        return folder / "conversation.jsonl" if is_folder_name(session) else None

    def _person(self, user: str) -> str:
        name = self._catalogue.people.get(user, "")
        if name and name != _NAMELESS:
            return name
        return "" if user == "local" else user


def _keyed(section: SectionRow, messages: list[Message]) -> list[Message]:
    """Those without a key go by role and time, which hold when Hexbot takes over a legacy row."""
    bare = [message for message in messages if not message.key]
    keyed = iter(with_keys(section.id, bare, ((m.role, m.created_at) for m in bare)))
    return [message if message.key else next(keyed) for message in messages]


def _messages(
    row: _Row, source: Source, seq: int, section: SectionRow, callees: dict[str, str]
) -> list[Message]:
    """Another bot speaks as an assistant with a name, so that it never passes for the user."""
    text, time = row.text or "", source.time(row.timestamp, seq)
    is_injected = row.display_kind == "hidden" or bool(row.custom_type)
    match row.role.lower():
        case "user" if section.peer_bot and not row.custom_type:
            # A peer's message is delivered as a hidden prompt that opens with its name.
            words = text.removeprefix(f"@{section.peer_bot}:")
            if words != text or not is_injected:
                return [
                    replace(m, speaker=section.peer_bot) for m in said("assistant", words, time)
                ]
        case "user" if not is_injected:
            return said("user", text, time) or sent_by("person", [], time)
        case "user" if not row.custom_type:
            return sent_by("event", said("system", text, time), time)
        case "assistant":
            calls = [call.as_record() for call in row.tool_calls or ()]
            callees |= {call.id: _field(call.arguments, "to") for call in calls}
            return said("system" if is_injected else "assistant", text, time, calls)
        case "tool":
            call_id = row.tool_call_id or ""
            if row.name != "message_bot" or row.is_error or not (reply := _reply(text)):
                return [Message("tool", text, time, tool_call_id=call_id)]
            speaker = callees.get(call_id) or "another bot"
            result = Message("tool", "", time, tool_call_id=call_id)
            return [result, Message("assistant", reply, time, speaker)]
        case "user" | "system":
            pass
        case _:
            raise ValueError(f"unknown role {row.role!r}")
    return said("system", text, time)


def _reply(output: str) -> str:
    """JSON without a reply is a receipt for a message that was only sent."""
    try:
        return as_text(decode(output.encode(), OBJECT).get("reply")).strip()
    except FAULTS:
        return output.strip()


def _field(arguments: str, name: str) -> str:
    with suppress(*FAULTS):
        return as_text(decode(arguments.encode(), OBJECT).get(name))
    return ""
