"""Replies by request, so that a replay pays for each only once."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from dreamlab.errors import DreamlabError
from dreamlab.models.provider import Json, Reply
from dreamlab.models.spending import Amount

_LINE = msgspec.json.Decoder(tuple[str, Reply])


class NotCachedError(DreamlabError):
    """A request was not sent, since it has not been paid for. `most` is what one try could take."""

    def __init__(self, key: str, most: Amount, input_tokens: int) -> None:
        super().__init__(key, most, input_tokens)
        self.key = key
        self.most = most
        self.input_tokens = input_tokens


class Cache:
    """What one gateway may reuse. Another `sample` has replies of its own to the same requests.

    With `fetch`, one request that it lacks may be sent. So each is budgeted, and kept, by itself.
    """

    def __init__(self, known: Mapping[str, Reply], sample: int, fetch: bool) -> None:
        self._known = known
        self._sample = sample
        self._fetch = fetch
        self._asked: Counter[str] = Counter()
        self.used: dict[str, Reply] = {}

    def key(self, request: Json, server: object) -> str:
        """A request that is sent again, as a repair may be, deserves a new reply."""
        asked = msgspec.json.encode([request, server, self._sample], order="sorted")
        self._asked[digest := hashlib.sha256(asked).hexdigest()] += 1
        return f"{digest}-{self._asked[digest]}"

    def get(self, key: str) -> Reply | None:
        return self._known.get(key)

    def may_fetch(self) -> bool:
        allowed, self._fetch = self._fetch, False
        return allowed


class ReplyFile:
    """One owner's replies. Appending a line is so cheap that each is safe as soon as it comes."""

    def __init__(self, home: Path, owner_id: int) -> None:
        self.path = home / "cache" / f"{owner_id}.jsonl"

    def read(self) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        for line in self.path.read_bytes().split(b"\n") if self.path.exists() else ():
            with suppress(ValueError):  # Torn by a kill or a full disk; it is asked for again.
                replies.setdefault(*_LINE.decode(line))
        return replies

    def add(self, replies: Mapping[str, Reply]) -> None:
        if replies:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(
                self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)
            ) as file:
                file.write(b"".join(b"\n" + msgspec.json.encode(each) for each in replies.items()))
