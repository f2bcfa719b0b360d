"""A memory and its entries."""

import re
from collections.abc import Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.errors import RefusedError
from dreamlab.records import Kind

# What an entry stands under, outermost first: headings with their `#` marks, then list items.
Section = tuple[str, ...]

# The heading for entries of no section, where they would seem to belong to the one above.
OTHER_NOTES = "Other notes"

_HEADING = re.compile(r"#{1,6} ")
_LABEL_CHARACTERS = 100
_TRAILING_STAMP = re.compile(r" ?\[(\d{4}-(?:0[1-9]|1[0-2]))\]$")


class Entry(Struct, frozen=True):
    """One line of memory. `stamp` is the month it was learned, `sources` are message ids."""

    id: int
    text: str
    stamp: str | None = None
    kind: Kind | None = None
    sources: tuple[int, ...] = ()
    pinned: bool = False
    section: Section = ()

    @property
    def under(self) -> str:
        """Its section in words, such as `Projects > Orchard`."""
        return " > ".join(map(heading_text, self.section))

    def __str__(self) -> str:
        return with_stamp(self.text, self.stamp)


class Line(Struct, frozen=True):
    """An entry as a file or a person spells it out: without id, sources or pin."""

    text: str
    stamp: str | None = None
    kind: Kind | None = None
    section: Section = ()

    @classmethod
    def of(cls, entry: Entry) -> "Line":
        return cls(entry.text, entry.stamp, entry.kind, entry.section)

    def __str__(self) -> str:
        return with_stamp(self.text, self.stamp)


class Memory(Struct, frozen=True):
    entries: tuple[Entry, ...] = ()
    # Ids are never given twice, so an entry can be followed through every version.
    next_id: int = 1

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __str__(self) -> str:
        return "\n".join(self._rows())

    @property
    def size(self) -> int:
        """Characters of the entries, one a line, with their stamps and without their headings."""
        return len("\n".join(map(str, self.entries)))

    def _rows(self) -> Iterator[str]:
        above: Section = ()
        for entry in self.entries:
            own = headings(entry.section)
            if own != above:
                new = [row for at, row in enumerate(own, 1) if own[:at] != above[:at]]
                yield from new or own[-1:] or [f"# {OTHER_NOTES}"]
            above = own
            yield "  " * (len(entry.section) - len(own)) + str(entry)


def headings(section: Section) -> Section:
    return tuple(filter(_HEADING.match, section))


def heading_text(part: str) -> str:
    return part.partition(" ")[2] if _HEADING.match(part) else part


def label(text: str) -> str:
    """How a list item appears in the section of those that are nested in it."""
    text = text.lstrip("# ")
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[:_LABEL_CHARACTERS].rstrip()}…"


def relabelled(memory: Memory, old: Entry, text: str) -> Memory:
    """The entries that are nested in `old` now stand under its new text."""
    was, now = ((*old.section, label(each)) for each in (old.text, text))
    entries = (
        replace(entry, section=now + entry.section[len(was) :])
        if entry.section[: len(was)] == was
        else entry
        for entry in memory.entries
    )
    return Memory(tuple(entries), memory.next_id)


def month_of(moment: date) -> str:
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
