"""Logs in bulk: public rows repeated, or model-written ones with the mix that real logs have.

Written words are drawn at random from the sample history, so that they do not compress too well.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from dreamlab.formats import Reading, log_files
from dreamlab.importing.sample import DATA

START = datetime(2026, 1, 1, tzinfo=UTC)
_ID = re.compile(r'((?:uuid|Uuid|sessionId|messageId)": ?")([^"]+)')
_USAGE = {
    "input_tokens": 12,
    "cache_creation_input_tokens": 4100,
    "cache_read_input_tokens": 23000,
    "cache_creation": {"ephemeral_5m_input_tokens": 4100, "ephemeral_1h_input_tokens": 0},
    "output_tokens": 310,
    "service_tier": "standard",
}


class _Author:
    def __init__(self) -> None:
        self.chance = random.Random(0)
        logs = (log for file in log_files(DATA / "ada") for log in Reading(file, UTC))
        words = [word for log in logs for m in log.messages for word in m.text.split()]
        drawn = self.chance.choices(words, k=1_000_000)
        self._pool = "\n".join(" ".join(drawn[i : i + 10]) for i in range(0, len(drawn), 10))
        self._now = START

    def text(self, mean: int) -> str:
        length = 10 + int(self.chance.expovariate(1 / mean))
        start = self.chance.randrange(len(self._pool) - length)
        return self._pool[start : start + length]

    def id(self) -> str:
        return str(UUID(int=self.chance.getrandbits(128)))

    def time(self) -> datetime:
        self._now += timedelta(seconds=3)
        return self._now


def write_claude_code(folder: Path, size: int) -> None:
    """Sessions of about half a megabyte. A row takes 1.7 KB on average."""
    author = _Author()
    while size > 0:
        session = author.id()
        rows = (json.dumps(row, separators=(",", ":")) for row in _session(author, session))
        size -= (folder / f"{session}.jsonl").write_text("\n".join(rows) + "\n", "utf-8")


def repeat_claude_code(samples: Path, folder: Path, size: int) -> None:
    """Sessions of half a megabyte: every row in `samples`, malformed ones too, with fresh ids."""
    author = _Author()
    recordings = [
        file.read_text("utf-8").rstrip() + "\n" for file in sorted(samples.glob("*.jsonl"))
    ]
    while size > 0:
        session, text = author.id(), ""
        while len(text) < 500_000:
            text += "".join(_with_fresh_ids(each, session, author) for each in recordings)
        size -= (folder / f"{session}.jsonl").write_bytes(text.encode())


def _with_fresh_ids(rows: str, session: str, author: _Author) -> str:
    ids: dict[str, str] = defaultdict(author.id)
    ids.update(dict.fromkeys(re.findall(r'"sessionId": ?"([^"]+)', rows), session))
    return _ID.sub(lambda found: found[1] + ids[found[2]], rows)


def write_chatgpt(file: Path, size: int) -> None:
    """One array on one line, as the export has it."""
    author = _Author()
    with file.open("w", encoding="utf-8") as out:
        separator = "["
        while size > 0:
            size -= out.write(separator + json.dumps(_chat(author)))
            separator = ", "
        out.write("]")


def _session(author: _Author, session: str) -> Iterator[dict[str, Any]]:
    parent = None
    for _ in range(20):
        snapshot = {"messageId": author.id(), "trackedFileBackups": {}}
        yield {"type": "file-history-snapshot", "messageId": author.id(), "snapshot": snapshot}
        for row in _turn(author):
            envelope = {
                "parentUuid": parent,
                "isSidechain": False,
                "userType": "external",
                "cwd": "/home/sam/projects/tides",
                "sessionId": session,
                "version": "2.0.69",
                "gitBranch": "main",
                "uuid": (parent := author.id()),
                "timestamp": f"{author.time():%Y-%m-%dT%H:%M:%S}.000Z",
            }
            yield envelope | row


def _turn(author: _Author) -> Iterator[dict[str, Any]]:
    yield {"type": "user", "message": {"role": "user", "content": author.text(200)}}
    yield _reply(author, type="thinking", thinking=author.text(500), signature=author.id() * 12)
    for _ in range(author.chance.randrange(10)):
        call, output = f"toolu_{author.id()[:24]}", author.text(1000)
        arguments = {"command": author.text(200), "description": author.text(30)}
        yield _reply(author, type="tool_use", id=call, name="Bash", input=arguments)
        result = {"tool_use_id": call, "type": "tool_result", "content": output}
        yield {
            "type": "user",
            "message": {"role": "user", "content": [result]},
            "toolUseResult": {"stdout": output, "stderr": "", "interrupted": False},
        }
    yield _reply(author, type="text", text=author.text(600))


def _reply(author: _Author, **block: Any) -> dict[str, Any]:
    message = {
        "model": "claude-sonnet-4-5",
        "id": f"msg_{author.id()[:24]}",
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _USAGE,
    }
    return {"type": "assistant", "message": message, "requestId": f"req_{author.id()[:24]}"}


def _chat(author: _Author) -> dict[str, Any]:
    ids = [author.id() for _ in range(21)]
    mapping = {ids[0]: {"id": ids[0], "message": None, "parent": None, "children": ids[1:2]}}
    for place, node in enumerate(ids[1:], 1):
        role, length = ("user", 300) if place % 2 else ("assistant", 2000)
        message = {
            "id": node,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": author.time().timestamp(),
            "content": {"content_type": "text", "parts": [author.text(length)]},
            "status": "finished_successfully",
            "weight": 1.0,
            "metadata": {"model_slug": "gpt-4o", "request_id": author.id(), "citations": []},
            "recipient": "all",
        }
        children = ids[place + 1 : place + 2]
        mapping[node] = {
            "id": node,
            "message": message,
            "parent": ids[place - 1],
            "children": children,
        }
    return {
        "title": author.text(20),
        "create_time": START.timestamp(),
        "mapping": mapping,
        "current_node": ids[-1],
        "conversation_id": author.id(),
    }
