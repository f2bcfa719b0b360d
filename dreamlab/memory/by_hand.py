"""Changes that a person makes. They get no stamp, and no scan: the memory is theirs."""

from msgspec.structs import replace

from dreamlab.errors import InputError, NotFoundError
from dreamlab.memory.entries import (
    OTHER_NOTES,
    Entry,
    Line,
    Memory,
    Section,
    headings,
    relabelled,
    split_stamp,
)
from dreamlab.memory.merging import as_memory


def find_entry(memory: Memory, wanted: int | str) -> Entry:
    """The entry with this id, this text, or (if there is just one) this text in it."""
    if isinstance(wanted, int):
        found = [entry for entry in memory.entries if entry.id == wanted]
    else:
        text = split_stamp(wanted)[0].casefold()
        found = [entry for entry in memory.entries if text and text in entry.text.casefold()]
        equal = {e.section: e for e in reversed(found) if e.text.casefold() == text}
        if len(equal) > 1:
            places = ", ".join(f"{e.id} under {e.under!r}" for e in reversed(equal.values()))
            raise InputError(f"{wanted!r} stands in several places. Give its id: {places}.")
        found = list(equal.values()) or found
    if not found:
        raise NotFoundError(f"No entry matches {wanted!r}.")
    if len(found) > 1:
        raise InputError(f"{len(found)} entries hold {wanted!r}. Give more of the text.")
    return found[0]


def rewritten(memory: Memory, text: str) -> Memory:
    """The memory that `text` spells out, one entry a line.

    A line that was there before stays the same entry, with its stamp, pin and sources. A
    heading that the memory has stays a heading.
    """
    paths = dict.fromkeys(headings(entry.section) for entry in memory.entries)
    known = dict.fromkeys(path[:end] for path in paths for end in range(1, len(path) + 1))
    section: Section = ()
    lines = []
    for row in filter(None, map(str.strip, text.splitlines())):
        if named := [path for path in known if path[-1] == row]:
            inside = [path for path in named if path[:-1] == section[: len(path) - 1]]
            section = max(inside or named, key=len)
        elif known and row == f"# {OTHER_NOTES}":
            section = ()
        else:
            lines.append(Line(*split_stamp(row), section=section))
    return as_memory([line for line in lines if line.text], memory)


def added(memory: Memory, text: str) -> Memory:
    entry = Entry(memory.next_id, *_entry_line(text))
    return Memory((*memory.entries, entry), memory.next_id + 1)


def reworded(memory: Memory, wanted: int | str, text: str) -> Memory:
    entry = find_entry(memory, wanted)
    line, stamp = _entry_line(text)
    return _swapped(relabelled(memory, entry, line), replace(entry, text=line, stamp=stamp))


def pinned(memory: Memory, wanted: int | str, pin: bool) -> Memory:
    return _swapped(memory, replace(find_entry(memory, wanted), pinned=pin))


def removed(memory: Memory, wanted: int | str) -> Memory:
    gone = find_entry(memory, wanted)
    return replace(memory, entries=tuple(entry for entry in memory.entries if entry is not gone))


def _swapped(memory: Memory, new: Entry) -> Memory:
    return replace(
        memory, entries=tuple(new if old.id == new.id else old for old in memory.entries)
    )


def _entry_line(text: str) -> tuple[str, str | None]:
    line, stamp = split_stamp(text)
    if not line:
        raise InputError("An entry needs some text.")
    return line, stamp
