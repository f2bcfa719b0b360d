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

# The pieces from one heading up to the next.
_Block = list[Piece]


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
    """Pieces, and where a new one belongs among them. It looks only under that one's heading."""

    def __init__(self, pieces: Sequence[Piece], line_end: str, bullets: bool) -> None:
        self._end = line_end
        self._bullets = bullets or any(piece.section for piece in pieces)
        self._blocks: list[_Block] = [[]]
        self._by_heading: dict[Section, list[_Block]] = {}
        self._other_notes: Section = ()
        for piece in pieces:
            self._add_last(piece)

    def insert(self, entry: Entry, code: str | None, neighbour: Entry | None, before: bool) -> None:
        """Beside its neighbour in the memory if they share a section, else last in its own."""
        if neighbour and neighbour.section == entry.section and (found := self._find(neighbour)):
            block, at = found
            section = block[at].section
            at = at if before else _past_nested(block, at)
        else:
            block, section = self._block_for(self._section_for(entry.section))
            at = self._end_of(block, section)
        piece = new_piece("", entry, Piece("", section=section))
        if code:
            self._put(block, at, replace(piece, shape="code"), code)
        elif _is_table(section):
            self._put(block, at, replace(piece, shape="table row"), _table_row(entry.text))
        else:
            # An item that it is nested in, but that this file lacks, goes before its own words.
            lacking = _items(entry.section)[len(_items(section)) :]
            text = _escaped(": ".join((*lacking, entry.text)))
            self._put(block, at, piece, with_stamp(text, entry.stamp))

    def append(self, piece: Piece) -> None:
        """A list item that belongs under none of the headings."""
        block, section = self._block_for(self._section_for(()))
        self._put(block, self._end_of(block, section), replace(piece, section=section), piece.raw)

    def _section_for(self, section: Section) -> Section:
        if headings(section) or not self._by_heading:
            return section
        if self._other_notes:
            return (*self._other_notes, *section)
        first, *rest = paths = [block[0].section for block in self._blocks[1:]]
        is_title = all(path[:1] == first for path in rest)
        if is_title and not rest and first[0].startswith("# "):
            return (*first, *section)
        level = min(path[-1].index(" ") for path in (rest if is_title and rest else paths))
        return (f"{'#' * level} {OTHER_NOTES}", *section)

    def finished(self, ids: set[int]) -> list[Piece]:
        """A removed item stays while others are nested in it, which would lose their meaning.

        A heading that dreamlab added goes with the last entry under it.
        """
        kept, dropped = [], False
        # What the next piece that is shown stands under.
        below: Section = ()
        for piece in reversed([piece for block in self._blocks for piece in block]):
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

    def _add_last(self, piece: Piece) -> None:
        if _is_heading(piece):
            self._blocks.append([])
            self._by_heading.setdefault(piece.section, []).append(self._blocks[-1])
            if not self._other_notes and is_other_notes(piece.section):
                self._other_notes = piece.section
        self._blocks[-1].append(piece)

    def _find(self, entry: Entry) -> tuple[_Block, int] | None:
        for block in self._blocks:
            for at, piece in enumerate(block):
                if piece.id == entry.id and piece.shows_entry:
                    return block, at
        return None

    def _block_for(self, section: Section) -> tuple[_Block, Section]:
        """With the section less the list items that the file lacks. Missing headings are added."""
        own = headings(section)
        if own and own not in self._by_heading:
            self._add_heading(own)
        blocks = self._by_heading[own] if own else self._blocks
        while section != own and not _is_table(section):
            for block in reversed(blocks):
                if any(piece.shows_entry and _path(piece) == section for piece in reversed(block)):
                    return block, section
            section = section[:-1]
        return blocks[-1], section

    def _add_heading(self, path: Section) -> None:
        parent, last = path[:-1], self._blocks[-1][0].section if self._by_heading else ()
        if last[: len(parent)] != parent and parent not in self._by_heading:
            self._add_heading(parent)
        block = self._blocks[-1]
        for piece in self._heading(path, [path[-1]], _above(block, len(block))):
            self._add_last(piece)

    def _heading(self, section: Section, rows: Sequence[str], above: Piece | None) -> list[Piece]:
        raw = "".join(row + self._end for row in rows)
        gap = [Piece(self._end, generated=True)] if above and above.raw.strip() else []
        return [*gap, Piece(raw, shape="heading", section=section, generated=True)]

    def _end_of(self, block: _Block, section: Section) -> int:
        """Where the section ends. The head of a table that the file lacks is added first."""
        for at in range(len(block) - 1, -1, -1):
            piece = block[at]
            is_shown = not piece.hidden and (piece.line or piece.link or piece.shape == "heading")
            if is_shown and _path(piece)[: len(section)] == section:
                return at + 1
        if not section:
            return len(block)
        at = self._end_of(block, section[:-1])
        if not _is_table(section):
            return at
        rows = [section[-1], "|" + " --- |" * max(section[-1].strip("|").count("|") + 1, 1)]
        block[at:at] = head = self._heading(section, rows, _above(block, at))
        return at + len(head)

    def _put(self, block: _Block, at: int, piece: Piece, text: str) -> None:
        marker = self._marker(block, at, piece.section)
        if piece.shape == "code":
            indent = " " * (len(marker) - len(marker.lstrip()))
            rows = [indent + row if row else row for row in text.split("\n")]
        else:
            rows = [text if piece.shape == "table row" else marker + text]
        above = _above(block, at)
        if above and _is_table(above.section) and piece.shape != "table row":
            rows.insert(0, "")
        block.insert(at, replace(piece, raw="".join(row + self._end for row in rows)))

    def _marker(self, block: _Block, at: int, section: Section) -> str:
        """That of the item before it, or one that is indented to its parent's text."""
        for earlier in range(at - 1, -1, -1):
            piece = block[earlier]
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


def _past_nested(block: _Block, at: int) -> int:
    depth = len(block[at].section)
    end = at + 1
    for later in range(end, len(block)):
        piece = block[later]
        if piece.shape == "heading" or (piece.shows_entry and len(piece.section) <= depth):
            break
        end = later + 1 if piece.shows_entry else end
    return end


def _above(block: _Block, at: int) -> Piece | None:
    earlier = (block[each] for each in range(at - 1, -1, -1))
    return next((piece for piece in earlier if not piece.hidden), None)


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
