"""Changing the entries of a Markdown file, and no other line of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import dedent

from msgspec.structs import replace

from dreamlab.formats.memory_files.markdown import is_other_notes, prefix_of, split
from dreamlab.formats.memory_files.pieces import (
    LINE_END,
    Document,
    Piece,
    new_piece,
    respelt,
    reworded,
    updated,
)
from dreamlab.memory.entries import OTHER_NOTES, Entry, Section, headings, label, with_stamp


def write(
    document: Document,
    chosen: Mapping[int, Entry],
    entries: Sequence[Entry],
    code: Mapping[str, str],
    bullets: bool = False,
) -> Document:
    """`code` has the rows of code blocks in other files, by their entries' text."""
    end = document.line_end
    pieces = updated(document.pieces, chosen, lambda piece, entry: _respelt(piece, entry, end))
    outline = Outline(pieces, end, bullets or any(entry.section for entry in entries))
    placed = {entry.id for entry in chosen.values()}
    last = max((at for at, entry in enumerate(entries) if entry.id in placed), default=-1)
    for at, entry in enumerate(entries):
        if entry.id not in placed:
            neighbour = entries[at - 1 if at else 1] if at < last else None
            outline.insert(entry, code.get(entry.text), neighbour, before=at == 0)
    return document.holding(outline.finished({entry.id for entry in entries}))


def code_blocks(documents: Iterable[Document]) -> dict[str, str]:
    blocks = (piece for each in documents for piece in each.pieces if piece.shape == "code")
    rows = (dedent(LINE_END.sub("\n", piece.raw)).strip("\n") for piece in blocks)
    return {" ".join(each.split()): each for each in rows if each.startswith(("```", "~~~"))}


class Outline:
    """Pieces, and where a new one belongs among them."""

    def __init__(self, pieces: Sequence[Piece], line_end: str, bullets: bool) -> None:
        self._pieces = list(pieces)
        self._end = line_end
        self._bullets = bullets or any(piece.section for piece in pieces)
        self._headings = [piece.section for piece in pieces if _is_heading(piece)]

    def insert(self, entry: Entry, code: str | None, neighbour: Entry | None, before: bool) -> None:
        """Beside its neighbour in the memory if they share a section, else last in its own."""
        beside = neighbour.id if neighbour and neighbour.section == entry.section else None
        shown = (at for at, piece in enumerate(self._pieces) if piece.shows_entry)
        at = next((at for at in shown if self._pieces[at].id == beside), None) if beside else None
        if at is None:
            section = self._section_for(entry.section)
            while not (_is_table(section) or self._has_item(section)):
                section = section[:-1]
            at = self._end_of(section)
        else:
            section = self._pieces[at].section
            at = at if before else self._past_nested(at)
        piece = new_piece("", entry, Piece("", section=section))
        if code:
            self._put(at, replace(piece, shape="code"), code)
        elif _is_table(section):
            self._put(at, replace(piece, shape="table row"), _table_row(entry.text))
        else:
            # An item that it is nested in, but that this file lacks, goes before its own words.
            lacking = _items(entry.section)[len(_items(section)) :]
            text = _escaped(": ".join((*lacking, entry.text)))
            self._put(at, piece, with_stamp(text, entry.stamp))

    def append(self, piece: Piece) -> None:
        """A list item that belongs under none of the headings."""
        section = self._section_for(())
        self._put(self._end_of(section), replace(piece, section=section), piece.raw)

    def _section_for(self, section: Section) -> Section:
        if headings(section) or not self._headings:
            return section
        if other := next(filter(is_other_notes, self._headings), None):
            return (*other, *section)
        first, *rest = self._headings
        is_title = all(path[:1] == first for path in rest)
        if is_title and not rest and first[0].startswith("# "):
            return (*first, *section)
        level = min(path[-1].index(" ") for path in (rest if is_title and rest else self._headings))
        return (f"{'#' * level} {OTHER_NOTES}", *section)

    def finished(self, ids: set[int]) -> list[Piece]:
        """A removed item stays while others are nested in it, which would lose their meaning.

        A heading that dreamlab added goes with the last entry under it.
        """
        kept, dropped = [], False
        # What the next piece that is shown stands under.
        below: Section = ()
        for piece in reversed(self._pieces):
            path = _path(piece)
            is_needed = (
                len(below) >= len(path)
                if piece.shape == "heading"
                else (below[: len(path)] == path)
            )
            if piece.line and piece.id not in ids and is_needed:
                piece = replace(piece, hidden=False)
            is_spare = (
                not is_needed if piece.shape == "heading" else dropped and piece.raw.isspace()
            )
            if dropped := piece.generated and (piece.hidden or is_spare):
                continue
            if not piece.hidden and (piece.line or piece.link or piece.shape == "heading"):
                below = piece.section[:-1] if piece.shape == "heading" else piece.section
            kept.append(piece)
        return kept[::-1]

    def _has_item(self, section: Section) -> bool:
        """Whether the list item that the section ends in, if any, is in the file."""
        shown = (piece for piece in reversed(self._pieces) if piece.shows_entry)
        return not _items(section) or any(_path(piece) == section for piece in shown)

    def _end_of(self, section: Section) -> int:
        """Where the section ends. The headings that the file lacks are added first."""
        own = headings(section)
        is_there = not own or own in self._headings
        for at in range(len(self._pieces) - 1, -1, -1) if is_there else ():
            piece = self._pieces[at]
            if piece.hidden or not (piece.line or piece.link or piece.shape == "heading"):
                continue
            if _path(piece)[: len(section)] == section and headings(piece.section) == own:
                return at + 1
            if piece.shape == "heading" and piece.section == own:
                break
        if not section:
            return len(self._pieces)
        if section != own:
            at = self._end_of(section[:-1])
            if not _is_table(section):
                return at
            rows = [section[-1], "|" + " --- |" * max(section[-1].strip("|").count("|") + 1, 1)]
        else:
            last = self._headings[-1] if self._headings else ()
            if last[: len(section) - 1] != section[:-1] and section[:-1] not in self._headings:
                self._end_of(section[:-1])
            at, rows = len(self._pieces), [section[-1]]
            self._headings.append(section)
        raw = "".join(row + self._end for row in rows)
        new = [Piece(raw, shape="heading", section=section, generated=True)]
        if (above := self._above(at)) and above.raw.strip():
            new.insert(0, Piece(self._end, generated=True))
        self._pieces[at:at] = new
        return at + len(new)

    def _past_nested(self, at: int) -> int:
        depth = len(self._pieces[at].section)
        end = at + 1
        for later in range(end, len(self._pieces)):
            piece = self._pieces[later]
            if piece.shape == "heading" or (piece.shows_entry and len(piece.section) <= depth):
                break
            end = later + 1 if piece.shows_entry else end
        return end

    def _above(self, at: int) -> Piece | None:
        earlier = (self._pieces[each] for each in range(at - 1, -1, -1))
        return next((piece for piece in earlier if not piece.hidden), None)

    def _put(self, at: int, piece: Piece, text: str) -> None:
        marker = self._marker(at, piece.section)
        if piece.shape == "code":
            indent = " " * (len(marker) - len(marker.lstrip()))
            rows = [indent + row if row else row for row in text.split("\n")]
        else:
            rows = [text if piece.shape == "table row" else marker + text]
        above = self._above(at)
        if above and _is_table(above.section) and piece.shape != "table row":
            rows.insert(0, "")
        self._pieces.insert(at, replace(piece, raw="".join(row + self._end for row in rows)))

    def _marker(self, at: int, section: Section) -> str:
        """That of the item before it, or one that is indented to its parent's text."""
        for earlier in range(at - 1, -1, -1):
            piece = self._pieces[earlier]
            if _is_heading(piece):
                break
            if piece.hidden or not (piece.line or piece.link) or piece.shape != "text":
                continue
            prefix = prefix_of(piece.raw.lstrip("\r\n"))
            if len(piece.section) < len(section):
                return " " * len(prefix) + "- "
            if piece.section == section:
                if prefix.strip(" \t>"):
                    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), prefix)
                break
        return "- " if self._bullets else ""


def _respelt(piece: Piece, entry: Entry, line_end: str) -> str:
    """Code and tables have no place for a stamp, which only the memory then keeps."""
    blank = piece.raw.removesuffix(piece.raw.lstrip("\r\n"))
    prefix = blank + prefix_of(piece.raw[len(blank) :])
    body = piece.raw[len(prefix) :]
    same_words = piece.synced is not None and piece.synced.text == entry.text
    if piece.shape != "text" and same_words:
        return piece.raw
    if piece.shape == "table row":
        return prefix + reworded(body, _table_row(entry.text))
    text = _escaped(entry.text)
    if piece.shape == "code":
        raw = prefix + reworded(body, entry.text)
    else:
        raw = prefix + respelt(body, piece, entry, text, line_end)
    if same_words or _stays_whole(raw, entry.text):
        return raw
    return prefix + with_stamp(text, entry.stamp) + body[len(body.rstrip()) :]


def _stays_whole(raw: str, text: str) -> bool:
    """Whether its rows read as that one entry, and leave no code block open."""
    found = split(f"# Above\n{dedent(raw)}\n# Below\n")
    lines = [piece.line.text for piece in found if piece.line]
    return lines == [text] and found[-1].shape == "heading"


def _escaped(text: str) -> str:
    """With a backslash where Markdown would take its start for a heading, a list or the like."""
    if text[:1].isalpha() or _stays_whole(f"{text}\n", text):
        return text
    return re.sub(r"\A(\d*)(?=[^\w\s]|_)", r"\1\\", text)


def _table_row(text: str) -> str:
    return text if "|" in text and not prefix_of(text) else f"| {text} |"


def _path(piece: Piece) -> Section:
    """The section of whatever stands directly under it."""
    return (*piece.section, label(piece.line.text)) if piece.line else piece.section


def _items(section: Section) -> Section:
    return section[len(headings(section)) :]


def _is_table(section: Section) -> bool:
    return bool(section) and section[-1].startswith("|")


def _is_heading(piece: Piece) -> bool:
    return piece.shape == "heading" and piece.section == headings(piece.section)
