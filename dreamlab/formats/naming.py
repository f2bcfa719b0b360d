"""Names and keys for conversations whose messages have no ids, and that may have none either.

A file's path cannot serve: folders move, and every run of an experiment writes `messages.json`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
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
        """Other files may use the same id, so keys come from what was said, not from positions.

        A reply is known by what it answers, and so keeps its key when it grows.
        """
        name = self._unused(name)
        return Log(name, tuple(with_keys(name, messages, _leading_up(messages))))

    def log(self, name: str, messages: list[Message]) -> Log:
        return self.by_id(name, messages) if name.strip() else self.by_content(messages)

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


def with_keys(scope: str, messages: list[Message], identities: Iterable[object]) -> list[Message]:
    """Key each message by its identity, and repeats of one identity by their order."""
    uses: Counter[str] = Counter()
    keyed = []
    for message, identity in zip(messages, identities, strict=True):
        mark = fingerprint(identity)
        uses[mark] += 1
        keyed.append(replace(message, key=f"{scope}/{mark}.{uses[mark]}"))
    return keyed


def under_id(key: str, messages: list[Message]) -> list[Message]:
    """Keys for the messages that one row with an id gives. The last, its speech, has the id."""
    last = len(messages) - 1
    return [replace(m, key=key if n == last else f"{key}#{n}") for n, m in enumerate(messages)]


def by_moment(scope: str, name: str, messages: list[Message]) -> list[Message]:
    """Keys that a copy in another file shares: the same words at the very same time."""
    identities = (
        (name if m.created_at is UNDATED else m.created_at, m.role, m.text, m.tool_calls)
        for m in messages
    )
    return with_keys(scope, messages, identities)


def fingerprint(value: object) -> str:
    return blake2b(json.encode(value), digest_size=10).hexdigest()


def _leading_up(messages: list[Message]) -> Iterator[object]:
    before = ""
    for message in messages:
        time = message.created_at
        if message.role == "user":
            # A prompt with a time stands alone, so that exports of overlapping periods agree.
            context = before if time is UNDATED else time
            before = fingerprint((context, message.speaker, message.text))
            yield before
        elif message.role == "system":
            yield before, "system"
        else:
            yield before, time
            before = fingerprint((before, message.text))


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
