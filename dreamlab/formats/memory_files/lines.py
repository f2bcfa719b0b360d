"""Memory as plain text: Hexbot's one entry a line, and Hermes's entries between lines of `§`."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from click import unstyle
from msgspec import Struct

from dreamlab.memory.entries import Line, split_stamp
from dreamlab.records import Kind

SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)

_BULLET = re.compile(r"\A\s*[-*+•](?:\s+|\Z)")
_RULE = re.compile(r"§|-{3,}|={3,}|\*{3,}")


class MemoryFile(Struct, frozen=True):
    path: Path
    text: str
    lines: tuple[Line, ...]

    @property
    def fingerprint(self) -> str:
        return sha256(self.text.encode()).hexdigest()


def read_lines(text: str) -> tuple[Line, ...]:
    """A heading counts as an entry, since the lines under it may make no sense without it."""
    return _entries(re.split(r"\r\n?|\n", text), None)


def read_blocks(text: str, kind: Kind | None) -> tuple[Line, ...]:
    return _entries(SEPARATOR.split(text), kind)


def write_lines(lines: Sequence[Line]) -> str:
    """With no line end after the last, which the agent would count against its cap."""
    return "\n".join(map(str, lines))


def write_blocks(lines: Sequence[Line]) -> str:
    return "\n§\n".join(map(str, lines))


def _entries(pieces: Iterable[str], kind: Kind | None) -> tuple[Line, ...]:
    stamped = (split_stamp(_BULLET.sub("", unstyle(piece))) for piece in pieces)
    return tuple(
        Line(text, stamp, kind) for text, stamp in stamped if text and not _RULE.fullmatch(text)
    )
