"""A memory file as a row of pieces, which put together give its exact text.

An edit hides the piece that it replaces or removes, and leaves it in its place. So when a restore
brings the entry back, the person's own bytes come back with it.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Literal

from click import unstyle
from msgspec import Struct
from msgspec.structs import replace

from dreamlab.memory.entries import Entry, Line, Section, split_stamp, with_stamp

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")

_ROW = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WORD = re.compile(r"(\s*)(\S+)")
_LAST_LINE_END = re.compile(r"(?:\r\n?|\n)\Z")
_STAMP = re.compile(r"\[\d{4}-(?:0[1-9]|1[0-2])\]\Z")
_CLOSING_FENCE = re.compile(r"[\r\n][ \t]*(?:```+|~~~+)\Z")


class Piece(Struct, frozen=True, omit_defaults=True):
    """Whole rows of a file: one entry, or what stands between entries."""

    raw: str
    # The entry that it spells out, if any.
    line: Line | None = None
    shape: Literal["text", "code", "table row", "heading"] = "text"
    # Where it stands in the file. That of a heading includes the heading.
    section: Section = ()
    # What parts it from the entry before it, if there is one.
    separator: str = ""
    # For a row of a typed index, the file that it lists.
    link: str | None = None
    # The entry that it stands for, and how the memory had that at the last sync.
    id: int = 0
    synced: Line | None = None
    # Written by dreamlab, so there is nothing to bring back once it is gone.
    generated: bool = False
    hidden: bool = False

    @property
    def shows_entry(self) -> bool:
        return bool(self.line) and not self.hidden


class Document(Struct, frozen=True):
    pieces: tuple[Piece, ...] = ()
    bom: str = ""
    line_end: str = "\n"
    # A new file has none, since an agent would count it against its cap.
    final_line_end: bool = False

    @classmethod
    def of(cls, text: str, split: Callable[[str], Iterable[Piece]]) -> "Document":
        body = text.removeprefix(BOM)
        line_end = line_end_of(body)
        final = body.endswith(("\r", "\n"))
        pieces = split(body if final or not body else body + line_end)
        return cls(tuple(pieces), text[: len(text) - len(body)], line_end, final)

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple(piece.line for piece in self.pieces if piece.line and not piece.hidden)

    def holding(self, pieces: Iterable[Piece]) -> "Document":
        return replace(self, pieces=tuple(pieces))

    def __str__(self) -> str:
        parts, follows = [], False
        for piece in self.pieces:
            if not piece.hidden:
                parts += [piece.separator if follows else "", piece.raw]
                follows |= bool(piece.line)
        text = "".join(parts)
        return self.bom + (text if self.final_line_end else _LAST_LINE_END.sub("", text))


def line_end_of(text: str) -> str:
    return found[0] if (found := LINE_END.search(text)) else "\n"


def rows_of(text: str) -> list[str]:
    """With their line ends. `str.splitlines` would also split at a form feed and the like."""
    return _ROW.findall(text)


def line_of(text: str, section: Section = ()) -> Line | None:
    words, stamp = split_stamp(unstyle(text))
    return Line(words, stamp, section=section) if words else None


def in_context(entry: Entry) -> str:
    """Its text for a file without headings."""
    return f"{entry.under}: {entry.text}" if entry.section else entry.text


def new_piece(raw: str, entry: Entry, like: Piece | None = None) -> Piece:
    line = Line.of(entry)
    return replace(
        like or Piece(raw),
        raw=raw,
        line=line,
        id=entry.id,
        synced=line,
        generated=True,
        hidden=False,
    )


def choose_pieces(
    documents: Sequence[Document], entries: Sequence[Entry]
) -> list[dict[int, Entry]]:
    """For each document, the entry that each piece is to show. Other entries need a new piece."""
    ids = {entry.id for entry in entries}
    by_id: dict[int, list[tuple[int, int]]] = {}
    spare: dict[tuple[Section, str], list[tuple[int, int]]] = {}
    for number, document in enumerate(documents):
        for at, piece in enumerate(document.pieces):
            if piece.line and piece.id in ids:
                by_id.setdefault(piece.id, []).append((number, at))
            elif piece.line and piece.synced:
                spare.setdefault((piece.synced.section, piece.synced.text), []).append((number, at))

    def likeness(place: tuple[int, int], entry: Entry) -> tuple[bool, ...]:
        piece = documents[place[0]].pieces[place[1]]
        was = piece.synced or Line("")
        same = was.text == entry.text
        stamped = same and was.stamp == entry.stamp
        return same, stamped, stamped and was.kind == entry.kind, not piece.hidden

    chosen: list[dict[int, Entry]] = [{} for _ in documents]
    for entry in entries:
        if places := by_id.get(entry.id):
            number, at = max((likeness(place, entry), place) for place in places)[1]
        elif places := spare.get((entry.section, entry.text)):
            number, at = places.pop(0)
        else:
            continue
        chosen[number][at] = entry
    return chosen


def updated(
    pieces: Sequence[Piece], chosen: Mapping[int, Entry], respell: Callable[[Piece, Entry], str]
) -> list[Piece]:
    """With each chosen entry in its piece, and the other entries' pieces hidden."""
    result = []
    for at, piece in enumerate(pieces):
        if not (entry := chosen.get(at)):
            result.append(replace(piece, hidden=True) if piece.line else piece)
            continue
        line = Line.of(entry)
        raw = piece.raw if piece.synced == line else respell(piece, entry)
        if raw == piece.raw:
            result.append(replace(piece, id=entry.id, synced=line, hidden=False))
        else:
            result += [replace(piece, id=entry.id, hidden=True), new_piece(raw, entry, piece)]
    return result


def without_leftovers(pieces: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in pieces if not (piece.generated and piece.hidden)]


def respelt(raw: str, piece: Piece, entry: Entry, text: str, line_end: str) -> str:
    """`raw` as the entry now is, where `text` is how this file words it."""
    was = piece.synced or Line("")
    if was.text != entry.text:
        return restamped(reworded(restamped(raw, None, line_end), text), entry.stamp, line_end)
    return raw if was.stamp == entry.stamp else restamped(raw, entry.stamp, line_end)


def restamped(raw: str, stamp: str | None, line_end: str) -> str:
    body = raw.rstrip()
    if old := _STAMP.search(body):
        before = body[: old.start()]
        new = f"{before}[{stamp}]" if stamp else before.rstrip()
    elif stamp and _CLOSING_FENCE.search(body):
        # On the fence's own row, it would leave the code block open.
        new = f"{body}{line_end}[{stamp}]"
    else:
        new = with_stamp(body, stamp)
    return new + raw[len(body) :]


def reworded(raw: str, text: str) -> str:
    """`text` in place of `raw`. If most words stay, so do the line breaks and indents of them."""
    body = raw.strip()
    old, new = _WORD.findall(body), text.split()
    matcher = SequenceMatcher(None, [word for _, word in old], new)
    gaps = [" "] * len(new)
    if matcher.ratio() >= 0.5:
        for change, start, end, new_start, new_end in matcher.get_opcodes():
            # The first word after a deletion starts the row that the deleted words started.
            if change == "delete" and new_start < len(new) and LINE_END.search(old[start][0]):
                gaps[new_start] = old[start][0]
            for was, now in zip(range(start, end), range(new_start, new_end), strict=False):
                if gaps[now] == " " or LINE_END.search(old[was][0]):
                    gaps[now] = old[was][0] or " "
    words = "".join(gap + word for gap, word in zip(gaps, new, strict=True)).lstrip()
    return raw[: len(raw) - len(raw.lstrip())] + words + raw[len(raw.rstrip()) :]
