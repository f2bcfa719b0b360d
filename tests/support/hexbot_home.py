"""A model-written Hexbot home, with the tables and columns that Hexbot makes."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from itertools import count

from tests.support.world import NOON

CATALOGUE = {
    "bots": "name, display_name, owner_id, dream_enabled, created_at",
    "sections": "id, bot, title, created_at, archived_at, peer_bot",
    "rooms": "id, name, main_bot, created_at, archived_at",
    "room_members": "room_id, member_kind, member_id, added_at, left_at",
    "room_events": "room_id, seq, kind, actor_kind, actor_id, payload_json, created_at",
    "room_sessions": "room_id, bot, stored_session_id",
    "room_memory": "room_id, text, updated_at",
    "dreams": "id, bot, room_id, started_at, finished_at, status, summary, memory_before, "
    "memory_after",
    "memory_proposals": "id, bot, job_id, action, args_json, created_at, consumed_at, consumed_by",
    "users": "id, display_name",
}
RUNTIME = {
    "native_messages": "session_id, seq, message_json",
    "native_pi_journal": "journal_id, session_id, projection_seq, active",
    "native_deleted": "session_id",
}


def ago(hours):
    return (NOON - timedelta(hours=hours)).timestamp()


class HexbotHome:
    def __init__(self, path):
        self.path = path
        self._numbers = count(1)
        path.mkdir(parents=True)
        for table, columns in (CATALOGUE | RUNTIME).items():
            self.sql(table, f"create table {table} ({columns})")

    def sql(self, table, statement, *values):
        file = self.path / ("hexbot-runtime.db" if table in RUNTIME else "hexbot.db")
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("pragma synchronous = off")
            db.execute(statement, values)

    def row(self, table, **values):
        names, marks = ", ".join(values), ", ".join("?" * len(values))
        self.sql(table, f"insert into {table} ({names}) values ({marks})", *values.values())

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        return file

    def bot(self, name, **columns):
        self.row("bots", name=name, owner_id="local", created_at=ago(500), **columns)
        self.row("sections", id=f"{name}-chat", bot=name, title="Chat", created_at=ago(500))

    def memory(self, text, bot="owl"):
        return self.write(f"profiles/{bot}/memories/MEMORY.md", text)

    def say(self, text, hours=1, role="user", section="owl-chat", **fields):
        seq = next(self._numbers)
        message = {"role": role, "text": text, "timestamp": ago(hours), "row_id": f"r{seq}"}
        stored = json.dumps(message | fields)
        self.row("native_messages", session_id=section, seq=seq, message_json=stored)
        return seq

    def compact(self, summary, hours, session="owl-chat", name="conversation.jsonl"):
        at = (NOON - timedelta(hours=hours)).isoformat()
        hidden = {"role": "user", "content": "A prompt that only the Pi log has."}
        entries = [
            {"type": "session", "version": 3, "id": session, "timestamp": at},
            {"type": "message", "id": "a", "parentId": None, "timestamp": at, "message": hidden},
            {"type": "compaction", "id": "b", "parentId": "a", "timestamp": at, "summary": summary},
        ]
        self.write(f"runtime/sessions/{session}/{name}", "\n".join(map(json.dumps, entries)))

    def dream(self, hours, before=None, after=None, takes=60, **columns):
        name = f"dream-{next(self._numbers)}"
        times = {"started_at": ago(hours), "finished_at": ago(hours) + takes}
        values = {"bot": "owl", "status": "complete", "summary": "Tidied."} | times | columns
        self.row("dreams", id=name, memory_before=before, memory_after=after, **values)
        return name

    def room(self, room, name, *bots, left=()):
        self.row("rooms", id=room, name=name, main_bot=bots[0], created_at=ago(400))
        self.row("room_members", room_id=room, member_kind="human", member_id="local")
        for bot in bots:
            stay = {"added_at": ago(400), "left_at": ago(300) if bot in left else None}
            self.row("room_members", room_id=room, member_kind="bot", member_id=bot, **stay)

    def post(self, room, actor, text, hours=1, kind=None):
        self.row(
            "room_events",
            room_id=room,
            seq=next(self._numbers),
            kind=kind or ("message.user" if actor == "local" else "message.bot"),
            actor_id=actor,
            payload_json=json.dumps({"text": text}),
            created_at=ago(hours),
        )
