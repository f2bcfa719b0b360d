"""Replies by request, so that a replay pays for each only once."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from dreamlab.models.provider import Json, Reply

_LINE = msgspec.json.Decoder(tuple[str, Reply])


class Cache:
    """What one gateway may reuse. Another `sample` has replies of its own to the same requests."""

    def __init__(self, known: Mapping[str, Reply], sample: int) -> None:
        self._known = known
        self._sample = sample
        self.reused: dict[str, Reply] = {}
        self.fresh: dict[str, Reply] = {}
        # The key that was last asked for in vain.
        self.missing = ""

    def get(self, request: Json, server: str | None) -> Reply | None:
        asked = msgspec.json.encode([request, server, self._sample], order="sorted")
        key = hashlib.sha256(asked).hexdigest()
        if key not in self._known:
            self.missing = key
            return None
        return self.reused.setdefault(key, self._known[key])

    def put(self, reply: Reply) -> None:
        self.fresh[self.missing] = reply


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
