"""Taking into a memory what others changed in its files since the last sync."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec.structs import replace

from dreamlab.exporting.state import Synced
from dreamlab.formats.memory_files import MemoryFile, Place
from dreamlab.formats.memory_files.pieces import Document, Piece, in_context
from dreamlab.memory.entries import Entry, Line, Memory
from dreamlab.memory.merging import paired


def merge(
    memory: Memory, place: Place, synced: Mapping[Path, Synced], files: Sequence[MemoryFile]
) -> tuple[Memory, dict[Path, Synced]]:
    """The memory with both sides' changes, and the files' state with each piece's entry named.

    An entry that was removed there stays if it is pinned, or was reworded here.
    """
    old = {path: mark.linked_to(memory) for path, mark in synced.items()}
    same = {f.path for f in files if f.path in synced and synced[f.path].describes(place, f)}
    edited = [file for file in files if file.path not in same]
    before = [p for path in old if path not in same for p in old[path].pieces if p.shows_entry]
    now = [piece for file in edited for piece in file.document.pieces if piece.line]
    pairs = paired(now, before, lambda piece: (piece.section, _text(piece)), _text)

    entries = {entry.id: entry for entry in memory.entries}
    linked = {at: _followed(now[at], before[was], entries) for at, was in pairs.items()}
    held = {p.id for document in old.values() for p in document.pieces if p.shows_entry}
    spare = [entry for entry in memory.entries if entry.id not in held]
    unknown = [at for at in range(len(now)) if at not in pairs]
    equals = _equal_entries([now[at].line or Line("") for at in unknown], spare)
    next_id = memory.next_id
    for number, at in enumerate(unknown):
        if not (entry := equals.get(number)):
            entry, next_id = Entry(next_id, _text(now[at])), next_id + 1
        linked[at] = _joined(now[at], entry, entries)
    kept = set(pairs.values())
    for piece in (piece for at, piece in enumerate(before) if at not in kept):
        entry = entries.get(piece.id)
        if entry and not entry.pinned and piece.synced and piece.synced.text == entry.text:
            del entries[piece.id]

    state = {path: synced[path] for path in same}
    in_order = (linked[at] for at in range(len(now)))
    for file in edited:
        pieces = [next(in_order) if piece.line else piece for piece in file.document.pieces]
        pieces = _with_history(pieces, old.get(file.path, Document()).pieces)
        state[file.path] = Synced.of(place, file.document.holding(pieces), file.text)
    for path in old.keys() - state.keys():
        # A typed entry's file can come back as it was.
        if place.format == "typed" and all(piece.line and piece.raw for piece in old[path].pieces):
            gone = old[path].holding(replace(piece, hidden=True) for piece in old[path].pieces)
            state[path] = replace(synced[path], document=gone, fingerprint=None)
    theirs = [p.id for f in files for p in state[f.path].linked_to(memory).pieces if p.shows_entry]
    ordered = _ordered([entry.id for entry in memory.entries], theirs, entries)
    return Memory(ordered, next_id), dict(sorted(state.items()))


def _text(piece: Piece) -> str:
    return piece.line.text if piece.line else ""


def _followed(piece: Piece, was: Piece, entries: dict[int, Entry]) -> Piece:
    """The piece in the place of `was`. Its entry takes over a new stamp, kind or section."""
    changes = {
        field: value
        for field in ("stamp", "kind", "section")
        if (value := getattr(piece.line, field)) != getattr(was.line, field)
    }
    if was.id in entries:
        entries[was.id] = replace(entries[was.id], **changes)
    synced = was.synced and replace(was.synced, **changes)
    return replace(piece, id=was.id, synced=synced, generated=was.generated)


def _joined(piece: Piece, entry: Entry, entries: dict[int, Entry]) -> Piece:
    """A new piece, for an entry that is new too or that says the same."""
    line = piece.line or Line("")
    entries[entry.id] = entry = replace(
        entry,
        stamp=line.stamp or entry.stamp,
        kind=line.kind or entry.kind,
        section=entry.section or line.section,
    )
    return replace(piece, id=entry.id, synced=replace(Line.of(entry), stamp=line.stamp))


def _equal_entries(lines: Sequence[Line], entries: Sequence[Entry]) -> dict[int, Entry]:
    """By the line's place. The same words in two different sections are two entries."""
    found: dict[int, Entry] = {}
    for spell in (
        lambda entry: (entry.section, entry.text),
        lambda entry: ((), in_context(entry)),
        lambda entry: (None if entry.section else "anywhere", entry.text),
    ):
        taken = {entry.id for entry in found.values()}
        waiting: dict[object, list[Entry]] = {}
        for entry in reversed(entries):
            if entry.id not in taken:
                waiting.setdefault(spell(entry), []).append(entry)
        for at, line in enumerate(lines):
            equals = waiting.get((line.section, line.text)) or waiting.get(("anywhere", line.text))
            if equals and at not in found:
                found[at] = equals.pop()
    return found


def _with_history(pieces: list[Piece], old: Sequence[Piece]) -> list[Piece]:
    """With the hidden pieces of `old` in their places, and what dreamlab wrote still known."""
    if not any(piece.hidden or piece.generated for piece in old):
        return pieces
    shown = [piece for piece in old if not piece.hidden]
    matcher = SequenceMatcher(None, [p.raw for p in shown], [p.raw for p in pieces])
    # For each count of old pieces, the count of new ones up to the same spot.
    spots = [0]
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        for offset in range(end - start):
            spots.append(min(new_start + offset + 1, new_end))
            if change == "equal" and shown[start + offset].generated:
                pieces[new_start + offset] = replace(pieces[new_start + offset], generated=True)
    # An earlier wording stays beside the entry's present one.
    beside = {piece.id: count for count, piece in enumerate(pieces) if piece.line}
    hidden: dict[int, list[Piece]] = {}
    passed = 0
    for piece in old:
        if piece.hidden:
            hidden.setdefault(beside.get(piece.id, spots[passed]), []).append(piece)
        else:
            passed += 1
    result = hidden.get(0, [])
    for count, piece in enumerate(pieces, 1):
        result += [piece, *hidden.get(count, ())]
    return result


def _ordered(
    ours: Sequence[int], theirs: Sequence[int], entries: Mapping[int, Entry]
) -> tuple[Entry, ...]:
    """In our order, with each new entry before the one that it precedes in the files, or last."""
    known = set(ours)
    before: dict[int, list[int]] = {}
    waiting: list[int] = []
    for number in theirs:
        if number in known:
            before[number], waiting = before.get(number, []) + waiting, []
        else:
            waiting.append(number)
    order = [each for number in ours for each in (*before.get(number, ()), number)] + waiting
    return tuple(entries[number] for number in order if number in entries)
