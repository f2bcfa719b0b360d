"""A memory and its entries."""

import re
from datetime import datetime

from msgspec import Struct

from dreamlab.errors import RefusedError
from dreamlab.records import Kind

_TRAILING_STAMP = re.compile(r" ?\[(\d{4}-(?:0[1-9]|1[0-2]))\]$")


class Entry(Struct, frozen=True):
    """One line of memory. `stamp` is the month it was learned, `sources` are message ids."""

    id: int
    text: str
    stamp: str | None = None
    kind: Kind | None = None
    sources: tuple[int, ...] = ()
    pinned: bool = False

    def __str__(self) -> str:
        return with_stamp(self.text, self.stamp)


class Line(Struct, frozen=True):
    """An entry as a file or a person spells it out: without id, sources or pin."""

    text: str
    stamp: str | None = None
    kind: Kind | None = None

    @classmethod
    def of(cls, entry: Entry) -> "Line":
        return cls(entry.text, entry.stamp, entry.kind)

    def __str__(self) -> str:
        return with_stamp(self.text, self.stamp)


class Memory(Struct, frozen=True):
    entries: tuple[Entry, ...] = ()
    # Ids are never given twice, so an entry can be followed through every version.
    next_id: int = 1

    def __str__(self) -> str:
        return "\n".join(map(str, self.entries))

    @property
    def size(self) -> int:
        """Characters as rendered, stamps included."""
        return len(str(self))


def month_of(moment: datetime) -> str:
    return f"{moment.year:04}-{moment.month:02}"


def with_stamp(text: str, stamp: str | None) -> str:
    return f"{text} [{stamp}]" if stamp else text


def split_stamp(line: str) -> tuple[str, str | None]:
    """The text as one line, and the stamp that it ended with."""
    text = " ".join(line.split())
    if found := _TRAILING_STAMP.search(text):
        return text[: found.start()], found[1]
    return text, None


def fits(before: Memory, after: Memory, cap: int) -> bool:
    """A memory that is over its cap already may change, but not grow."""
    return after.size <= max(cap, before.size)


def require_fit(before: Memory, after: Memory, cap: int) -> None:
    if not fits(before, after, cap):
        raise RefusedError(
            f"Memory would hold {after.size:,} characters, over its cap of {cap:,}. "
            "Shorten, merge or remove entries."
        )
