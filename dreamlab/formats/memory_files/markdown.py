"""Reading Markdown as entries: each list item, code block, table row and line of prose is one."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from dreamlab.formats.memory_files.front_matter import split_settings
from dreamlab.formats.memory_files.lines import RULE
from dreamlab.formats.memory_files.pieces import Piece, line_of, rows_of
from dreamlab.memory.entries import OTHER_NOTES, Section, heading_text, label, split_stamp

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# What comes before an entry's words: indents, quote marks and list markers.
MARKERS = re.compile(r"(?:[ \t>]|(?:[-*+•]|\d{1,9}[.)])(?=\s))*")

_ESCAPE = re.compile(r"\A(\d*)\\(?=[^\w\s]|_)")
_QUOTE_MARKS = re.compile(r"^[ \t>]+", re.MULTILINE)
_ONLY_TAGS = re.compile(r"\s*(?:</?[\w-]+(?:\s[^<>]*)?/?>\s*)+")
# Nobody wraps prose to fewer columns.
_WRAPPED_ROW = 40


def split(text: str) -> list[Piece]:
    head, body = split_settings(text)
    return [*map(Piece, rows_of(head)), *_Reader(body).read()]


def prefix_of(raw: str) -> str:
    return raw.removesuffix(MARKERS.sub("", raw, count=1))


def is_other_notes(section: Section) -> bool:
    return bool(section) and section[0] != heading_text(section[0]) == OTHER_NOTES


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")


class _Reader:
    def __init__(self, text: str) -> None:
        self._rows = rows_of(text)
        self._tokens = _parser().parse(text)
        # A file without a `#` heading is taken for Hexbot's, where no entry runs over its line.
        self._has_prose = any(token.markup[:1] == "#" for token in self._tokens)
        self._pieces: list[Piece] = []
        self._done = 0
        self._headings: list[str] = []
        # For each open list item, its label, once it has some text.
        self._items: list[str] = []
        self._table_head = ""

    def read(self) -> list[Piece]:
        for at, token in enumerate(self._tokens):
            start, end = token.map or (0, 0)
            if token.type == "list_item_open":
                self._items.append("")
            elif token.type == "list_item_close":
                self._items.pop()
            elif token.type == "heading_open" and self._is_heading(token, start, end):
                self._heading(int(token.tag[1]), self._tokens[at + 1].content, start, end)
            elif token.type in ("paragraph_open", "heading_open"):
                for first, last in self._statements(start, end):
                    if first > start and self._rows[first][0] not in " \t>":
                        # A row at the margin is no part of the list above it.
                        self._items = [""] * len(self._items)
                    self._entry(first, last, "text")
            elif token.type in ("fence", "code_block"):
                self._entry(start, end, "code")
            elif token.type == "thead_open":
                self._table_head = f"| {' '.join(self._words(start, end).split()).strip('| ')} |"
                self._add(Piece("", shape="heading", section=self._section(True)), start, end + 1)
            elif token.type == "tr_open" and start >= self._done:
                self._entry(start, end, "table row")
            elif token.type == "html_block" and not token.content.lstrip().startswith("<!"):
                for row in range(start, end):
                    if not _ONLY_TAGS.fullmatch(self._rows[row]):
                        self._entry(row, row + 1, "text")
        self._skip_to(len(self._rows))
        return self._pieces

    def _is_heading(self, token: "Token", start: int, end: int) -> bool:
        """Entries above a rule look like an underlined heading."""
        if token.level or token.markup[0] == "#":
            return not token.level
        stands_alone = end - start == 2 and not (start and self._rows[start - 1].strip())
        return stands_alone and not split_stamp(self._rows[start])[1]

    def _heading(self, level: int, text: str, start: int, end: int) -> None:
        self._skip_to(start)
        outer = [each for each in self._headings if each.index(" ") < level]
        self._headings = [*outer, f"{'#' * level} {label(' '.join(text.split()))}"]
        self._add(Piece("", shape="heading", section=self._section()), start, end)

    def _statements(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The rows of a paragraph, with those together that one entry was wrapped over."""
        first = start
        for row in range(start + 1, end):
            if not self._carries_on(self._rows[row - 1].rstrip(), self._rows[row]):
                yield first, row
                first = row
        yield first, end

    def _carries_on(self, above: str, row: str) -> bool:
        prefix = prefix_of(row)
        if split_stamp(above)[1] or prefix.strip(" \t>") or RULE.fullmatch(row.strip()):
            return False
        if self._items and prefix:
            return True
        mid_sentence = above.endswith(",") or row[len(prefix)].islower()
        return self._has_prose and len(above) >= _WRAPPED_ROW and mid_sentence

    def _entry(self, start: int, end: int, shape: Literal["text", "code", "table row"]) -> None:
        section = self._section(shape == "table row")
        words = self._words(start, end)
        if RULE.fullmatch(words.strip()):
            return
        words = _ESCAPE.sub(r"\1", words) if shape == "text" else words
        if line := line_of(words, section[is_other_notes(section) :]):
            self._add(Piece("", line, shape, section), start, end)
            if self._items and not self._items[-1] and prefix_of(self._rows[start]):
                self._items[-1] = label(line.text)

    def _words(self, start: int, end: int) -> str:
        prefix, rest = prefix_of(self._rows[start]), "".join(self._rows[start + 1 : end])
        first = self._rows[start][len(prefix) :]
        return first + (_QUOTE_MARKS.sub("", rest) if ">" in prefix else rest)

    def _section(self, in_table: bool = False) -> Section:
        innermost = tuple(self._headings[-1:])
        above = innermost if is_other_notes(innermost) else self._headings
        table = [self._table_head] if in_table else []
        return (*above, *filter(None, self._items), *table)

    def _add(self, piece: Piece, start: int, end: int) -> None:
        self._skip_to(start)
        raw = "".join(self._rows[start:end])
        self._pieces.append(Piece(raw, piece.line, piece.shape, piece.section))
        self._done = end

    def _skip_to(self, row: int) -> None:
        self._pieces += map(Piece, self._rows[self._done : row])
        self._done = max(self._done, row)
