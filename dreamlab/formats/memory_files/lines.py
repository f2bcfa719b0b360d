"""Memory as plain text: Hexbot's one entry a line, and Hermes's entries between lines of `§`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from dreamlab.formats.memory_files.front_matter import split_settings
from dreamlab.formats.memory_files.pieces import (
    Document,
    Piece,
    in_context,
    line_of,
    new_piece,
    respelt,
    rows_of,
    updated,
    without_leftovers,
)
from dreamlab.memory.entries import Entry, Line, with_stamp
from dreamlab.records import Kind

SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)
RULE = re.compile(r"§|-{3,}|={3,}|\*{3,}")

_BULLET = re.compile(r"(?:\s*[-*+•](?:\s+|\Z))?")


def read_lines(text: str) -> tuple[Line, ...]:
    """A heading counts as an entry, since the lines under it may make no sense without it."""
    return tuple(filter(None, map(_line, rows_of(text))))


def split_lines(text: str) -> Iterator[Piece]:
    head, body = split_settings(text)
    yield from map(Piece, rows_of(head))
    yield from (Piece(row, _line(row)) for row in rows_of(body))


def split_blocks(text: str, kind: Kind | None) -> Iterator[Piece]:
    head, body = split_settings(text)
    yield from map(Piece, rows_of(head))
    between, first = "", True
    for is_separator, rows in groupby(rows_of(body), lambda row: row.strip() == "§"):
        raw = "".join(rows)
        if is_separator or not (line := _line(raw)):
            between += raw
            continue
        if first and between:
            yield Piece(between)
        yield Piece(raw, replace(line, kind=kind), separator="" if first else between)
        between, first = "", False
    if between:
        yield Piece(between)


def write(
    document: Document,
    chosen: Mapping[int, Entry],
    entries: Sequence[Entry],
    separator: str = "",
) -> Document:
    """Those of `entries` that have no piece yet follow the entry before them, or end the file."""
    end = document.line_end

    def respell(piece: Piece, entry: Entry) -> str:
        body = _BULLET.sub("", piece.raw, count=1)
        bullet = piece.raw.removesuffix(body)
        return bullet + respelt(body, piece, entry, in_context(entry), end)

    placed = {entry.id for entry in chosen.values()}
    before: dict[int, list[Piece]] = {}
    waiting: list[Piece] = []
    for entry in entries:
        if entry.id in placed:
            before[entry.id], waiting = waiting, []
        else:
            waiting.append(new_piece(with_stamp(in_context(entry), entry.stamp) + end, entry))
    pieces: list[Piece] = []
    for piece in without_leftovers(updated(document.pieces, chosen, respell)):
        pieces += [*before.pop(piece.id, ()), piece] if piece.shows_entry else [piece]
    # Hermes's last separator, if it has one, stays last.
    at = len(pieces) - bool(separator and pieces and pieces[-1].raw.strip() == separator)
    pieces[at:at] = waiting
    return document.holding(
        replace(piece, separator=piece.separator or separator + end)
        if separator and piece.line
        else piece
        for piece in pieces
    )


def _line(raw: str) -> Line | None:
    line = line_of(_BULLET.sub("", raw, count=1))
    return line if line and not RULE.fullmatch(line.text) else None
