"""Replies by request, so that a replay pays for each only once."""

import hashlib
import os
import threading
from collections import Counter, defaultdict
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec

from dreamlab.errors import CallError, DreamlabError
from dreamlab.models.provider import Json, Reply
from dreamlab.recipe import ModelSettings

_LINE = msgspec.json.Decoder(tuple[str, Reply | None])


class NotCachedError(DreamlabError):
    """A request was not sent, since only the cache may be used."""


class NotRecordedError(CallError):
    """A request is not among those that an imported experiment has the replies to."""


def request_key(request: Json, settings: ModelSettings, sample: int | str) -> str:
    if settings.recorded:
        return recorded_key(fingerprint(request), settings.recorded.number, sample)
    server, named = settings.expanded().api_base, settings.definition
    # A header may choose the model behind a proxy. Its variable stands for its value.
    headers = named and named.headers_env
    return _hash([request, [server, headers] if headers else server, sample])


def fingerprint(request: Json) -> str:
    """Of what it asks, without what depends on the server or on litellm's table."""
    limit = request.get("max_tokens") or request.get("max_completion_tokens")
    return _hash([request["messages"], request.get("tools"), limit])


def recorded_key(fingerprint: str, model_number: int, sample: int | str) -> str:
    return _hash([fingerprint, model_number, sample])


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def reply_file(home: Path, owner_id: int) -> Path:
    return home / "cache" / f"{owner_id}.jsonl"


class Replies:
    """One owner's replies, for any number of threads. Each is on disk as soon as it has come."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.known: dict[str, Reply] = {}
        self._lock = threading.Lock()
        self._fetching: dict[str, threading.Lock] = defaultdict(threading.Lock)
        for line in path.read_bytes().split(b"\n") if path and path.exists() else ():
            with suppress(ValueError):  # Torn by a kill or a full disk; it is asked for again.
                self._remember(*_LINE.decode(line))

    def turn_for(self, key: str) -> AbstractContextManager[bool]:
        """Whoever wants a reply that another thread is fetching waits for it."""
        with self._lock:
            return self._fetching[key]

    def put(self, key: str, reply: Reply | None) -> None:
        """None takes the reply out again."""
        with self._lock:
            self._remember(key, reply)
            if self.path:
                self.path.parent.mkdir(mode=0o700, exist_ok=True)
                with open(self.path, "ab", opener=lambda p, f: os.open(p, f, 0o600)) as file:
                    file.write(b"\n" + msgspec.json.encode((key, reply)))

    def discard(self) -> None:
        """Delete the file, and write to it no more."""
        with self._lock:
            if self.path:
                self.path.unlink(missing_ok=True)
            self.path = None

    def _remember(self, key: str, reply: Reply | None) -> None:
        if reply:
            self.known.setdefault(key, reply)
        else:
            self.known.pop(key, None)


class Cache:
    """One step's use of the replies. Another `sample` has replies of its own.

    `offline` sends nothing, and lists in `missing` the requests that it would have sent.
    """

    def __init__(self, replies: Replies, sample: int | str = 1, offline: bool = False) -> None:
        self.replies = replies
        self.offline = offline
        self.missing: list[tuple[str, Json, int]] = []
        self._sample = sample
        self._asked: Counter[str] = Counter()
        self._last_key = ""
        self._unusable: list[str] = []

    def key(self, request: Json, settings: ModelSettings) -> str:
        """A request that is sent again, as a repair may be, deserves a new reply."""
        self._asked[digest := request_key(request, settings, self._sample)] += 1
        self._last_key = f"{digest}-{self._asked[digest]}"
        return self._last_key

    def mark_unusable(self) -> None:
        self._unusable.append(self._last_key)

    def forget_unusable(self) -> None:
        """For a step that failed. One that mended its reply needs it, to run again for free."""
        for key in () if self.offline else self._unusable:
            self.replies.put(key, None)
