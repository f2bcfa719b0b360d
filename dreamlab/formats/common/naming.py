"""Names and keys for conversations whose messages have no ids, and that may have none either.

A file's path cannot serve: folders move, and every run of an experiment writes `messages.json`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice

from msgspec import json
from msgspec.structs import replace

from dreamlab.formats.io.source import UNDATED
from dreamlab.records import Log, Message


class Unproven(Log, frozen=True):
    """A log whose messages have no ids, so that only what was said tells it from a namesake."""

    # Whether its first turn has a time of its own.
    is_timed: bool = False
    # Whether it may be one stretch of a conversation, with the rest in other files.
    is_excerpt: bool = False
    # Whether it has no id either, and is named after its file and its opening.
    is_derived: bool = False
    # Whether its file is as it was at the last import, so that only the reading can differ.
    is_reread: bool = False


class Namer:
    """Makes the logs of one file. Times are left as they are.

    No two get the same name, unless one continues the other, as in a log of requests.
    """

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._uses: Counter[str] = Counter()
        self._names_by_ending: dict[object, str] = {}

    def log(self, given: str, messages: list[Message]) -> Unproven:
        """Other files may use the same id, so keys come from what was said, not from positions.

        A reply is known by what it answers, and so keeps its key when it grows.
        """
        is_derived = not given.strip()
        identities = list(_leading_up(messages))
        endings = [
            (given, identity, hash(message.text))
            for message, identity in zip(messages, identities, strict=True)
            if message.role != "system"
        ]
        continued = (end for end in reversed(endings[:-1]) if end in self._names_by_ending)
        if ending := next(continued, None):
            name = self._names_by_ending.pop(ending)
        else:
            name = self._unused(self._derived(messages) if is_derived else given)
        self._names_by_ending.update(dict.fromkeys(endings[-1:], name))
        keyed = tuple(with_keys(name, messages, identities))
        return Unproven(name, keyed, is_timed=is_timed(messages), is_derived=is_derived)

    def _derived(self, messages: list[Message]) -> str:
        """From the first turn, which holds as a log grows; from two, where the file repeats it."""
        turns = [(m.role, m.speaker, m.text, m.created_at) for m in islice(_turns(messages), 2)]
        first, both = (f"{self._stem}-{fingerprint(turns[:n])[:8]}" for n in (1, 2))
        return both if self._uses[first] else first

    def _unused(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self._unused(f"{name}~{self._uses[name]}")


def is_timed(messages: list[Message]) -> bool:
    return any(first.created_at is not UNDATED for first in islice(_turns(messages), 1))


def was_undated(opening: Message) -> bool:
    """Whether a first turn was given its key before a time was estimated for it."""
    return fingerprint(next(_leading_up([replace(opening, created_at=UNDATED)]))) in opening.key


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


def _turns(messages: list[Message]) -> Iterator[Message]:
    return (message for message in messages if message.role != "system")
