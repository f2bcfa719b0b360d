"""From lines of text back to a memory, keeping what was changed on either side."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from dreamlab.memory.entries import Entry, Line, Memory, headings

A = TypeVar("A")


def merged(ours: Memory, base: Sequence[Line], theirs: Sequence[Line]) -> list[Line]:
    """`ours`, changed as `base` was to become `theirs`. A pinned entry is never removed."""
    own = {entry.text: Line.of(entry) for entry in ours.entries}
    was, now = ({line.text: line for line in side} for side in (base, theirs))

    def settled(line: Line) -> Line:
        mine, old = own.get(line.text, line), was.get(line.text, Line(line.text))
        return Line(
            line.text,
            mine.stamp if line.stamp == old.stamp else line.stamp,
            mine.kind if line.kind == old.kind else line.kind,
            mine.section,
        )

    pinned = {entry.text for entry in ours.entries if entry.pinned}
    if list(own) == list(was) and pinned <= now.keys():
        return list(map(settled, theirs))
    kept = [
        settled(now[entry.text]) if entry.text in now else Line.of(entry)
        for entry in ours.entries
        if entry.text in now or entry.text not in was or entry.pinned
    ]
    return kept + [line for line in now.values() if line.text not in was and line.text not in own]


def as_memory(lines: Sequence[Line], previous: Memory, earlier: Sequence[Entry] = ()) -> Memory:
    """A line that `previous` or else `earlier` has stays that entry, with its pin and sources."""
    ids = {entry.id for entry in previous.entries}
    known = [*previous.entries, *(each for each in earlier if each.id not in ids)]
    pairs = paired(
        lines,
        [*map(Line.of, known)],
        lambda line: (line.section, line.text),
        lambda line: (headings(line.section), line.text),
        lambda line: line.text,
    )
    entries, next_id = [], previous.next_id
    for at, line in enumerate(lines):
        if at in pairs:
            entry = known[pairs[at]]
        else:
            entry, next_id = Entry(next_id, line.text), next_id + 1
        # A line that names no section, or only the entry's headings, says nothing against it.
        stays = line.section in ((), headings(entry.section))
        section = entry.section if stays else line.section
        stamp, kind = line.stamp or entry.stamp, line.kind or entry.kind
        entries.append(replace(entry, stamp=stamp, kind=kind, section=section))
    return Memory(tuple(entries), next_id)


def paired(new: Sequence[A], old: Sequence[A], *keys: Callable[[A], Hashable]) -> dict[int, int]:
    """For places in `new`, the place of its equal in `old`, by the first key that finds one."""
    pairs: dict[int, int] = {}
    for key in keys:
        taken = set(pairs.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for at, each in enumerate(old):
            if at not in taken:
                waiting[key(each)].append(at)
        for at, each in enumerate(new):
            if at not in pairs and (equals := waiting.get(key(each))):
                pairs[at] = equals.popleft()
    return pairs
