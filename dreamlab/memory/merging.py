"""From lines of text back to a memory, keeping what was changed on either side."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab.memory.entries import Entry, Line, Memory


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
    known: dict[str, deque[Entry]] = defaultdict(deque)
    ids = {entry.id for entry in previous.entries}
    for entry in (*previous.entries, *(each for each in earlier if each.id not in ids)):
        known[entry.text].append(entry)
    entries, next_id = [], previous.next_id
    for line in lines:
        if known[line.text]:
            entry = known[line.text].popleft()
        else:
            entry, next_id = Entry(next_id, line.text), next_id + 1
        entries.append(
            replace(entry, stamp=line.stamp or entry.stamp, kind=line.kind or entry.kind)
        )
    return Memory(tuple(entries), next_id)
