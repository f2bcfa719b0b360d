"""Names and keys for conversations whose messages have no ids, and that may have none either.

A file's path cannot serve: folders move, and every run of an experiment writes `messages.json`.
"""

from collections import Counter
from hashlib import blake2b
from itertools import islice

from msgspec import json
from msgspec.structs import replace

from dreamlab.formats.source import UNDATED
from dreamlab.records import Log, Message


class Namer:
    """Makes the logs of one file, no two under the same name. Times are left as they are."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._uses: Counter[str] = Counter()

    def by_id(self, name: str, messages: list[Message]) -> Log:
        """Keys are positions, so a message that grew is known again."""
        name = self._unused(name)
        return Log(name, tuple(replace(m, key=f"{name}/{i}") for i, m in enumerate(messages)))

    def by_content(self, messages: list[Message]) -> Log:
        """The name comes from the opening, and each key from all that was said up to it.

        So two conversations that open alike cannot overwrite each other where they part.
        """
        marks = _running_hashes(messages)
        opening = _opening(messages)
        names = [f"{self._stem}-{marks[index][:8]}" for index in opening] or [self._stem]
        name = self._unused(names[-1])
        keyed = (replace(m, key=f"{name}/{mark}") for m, mark in zip(messages, marks, strict=True))
        # Imported before its reply came, the first turn went by another name. That copy must go.
        stub = marks[: opening[0] + 1] if len(opening) > 1 else []
        return Log(name, tuple(keyed), withdrawn=tuple(f"{names[0]}/{mark}" for mark in stub))

    def _unused(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self._unused(f"{name}~{self._uses[name]}")


def _opening(messages: list[Message]) -> list[int]:
    """The turns that tell a conversation apart: the first if it has a time, else the first two."""
    turns = list(islice((i for i, m in enumerate(messages) if m.role != "system"), 2))
    return turns if turns and messages[turns[0]].created_at is UNDATED else turns[:1]


def _running_hashes(messages: list[Message]) -> list[str]:
    state = blake2b(digest_size=8)
    marks = []
    for message in messages:
        # Agents rewrite their system prompt from turn to turn, with the date or their memory.
        text = "" if message.role == "system" else message.text
        calls = [(call.id, call.name, call.arguments) for call in message.tool_calls]
        state.update(json.encode((message.role, message.speaker, text, message.created_at, calls)))
        marks.append(state.hexdigest())
    return marks
