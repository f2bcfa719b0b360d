import json
import sqlite3
from contextlib import closing
from datetime import UTC
from types import SimpleNamespace

import pytest

from dreamlab.formats import Reading


@pytest.fixture(scope="session")
def read():
    """Read a file to its end, and give everything there is to assert on."""

    def read(path, zone=UTC, format=None):
        reading = Reading(path, zone, format)
        logs = list(reading)
        messages = [message for log in logs for message in log.messages]
        return SimpleNamespace(
            logs=logs,
            messages=messages,
            said=[(message.role, message.text) for message in messages],
            speech=[m.text for m in messages if m.role in ("user", "assistant")],
            keys=[message.key for message in messages],
            format=reading.format,
            skipped=reading.skipped,
            reasons=" | ".join(skip.reason for skip in reading.skipped),
            estimated=reading.estimated,
        )

    return read


@pytest.fixture
def save(tmp_path):
    """Write bytes as they are, and anything else as a line of JSON."""

    def save(*records, name="chat.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (r if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in records)
        path.write_bytes(b"".join(lines))
        return path

    return save


@pytest.fixture
def hermes_db(tmp_path):
    """Write a `state.db` that has only the columns which the given rows use."""

    def hermes_db(messages, sessions=(), name="state.db"):
        with closing(sqlite3.connect(tmp_path / name)) as db, db:
            for table, rows in (("messages", messages), ("sessions", sessions)):
                names = list(dict.fromkeys(["id", *(name for row in rows for name in row)]))
                db.execute(f"create table {table} ({', '.join(names)})")
                values = [[row.get(name) for name in names] for row in rows]
                db.executemany(f"insert into {table} values ({','.join('?' * len(names))})", values)
        return tmp_path / name

    return hermes_db
