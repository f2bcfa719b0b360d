"""The rows of a CSV or TSV file, as spreadsheets and scripts save one."""

import csv
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import islice
from typing import NamedTuple

from dreamlab.formats.io import json_file
from dreamlab.formats.io.cells import unguarded
from dreamlab.formats.io.compressed import STREAM_FAULTS, damaged
from dreamlab.formats.io.source import Source

LINES_ABOVE_HEADER = 30

_DELIMITERS = ",;\t|"
# A single column has no delimiter, and its commas are part of the text.
_NO_DELIMITER = "\x1f"
_HEADER_CHARACTERS = 2**16


class Header(NamedTuple):
    line: int
    delimiter: str
    names: tuple[str, ...]


def find_header(source: Source, fits: Callable[[tuple[str, ...]], bool]) -> Header | None:
    """The first line that some delimiter splits into names that fit."""
    with _text(source) as file:
        lines = iter(lambda: file.readline(_HEADER_CHARACTERS), "")
        for number, line in enumerate(islice(lines, LINES_ABOVE_HEADER), start=1):
            for delimiter in [each for each in _DELIMITERS if each in line] or [_NO_DELIMITER]:
                if fits(names := _names(line, delimiter)):
                    return Header(number, delimiter, names)
            if len(line) == _HEADER_CHARACTERS:
                break
    return None


def rows(
    source: Source, header: Header, used: Iterable[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with the line on which it starts. A short one lacks columns.

    The `used` columns must not repeat. A bad row goes to `source.skip`.
    """
    for name in used:
        if header.names.count(name) > 1:
            raise ValueError(f"two columns are named {name!r}; rename one")
    # The module has one limit for the whole process, and by default it is below a long message.
    csv.field_size_limit(max(csv.field_size_limit(), json_file.MAX_BYTES))
    with _text(source) as file:
        lines = islice(_lines(file), header.line, None)
        for line, cells in _records(lines, header.delimiter, header.line, source):
            with source.reporting(line):
                if any(map(str.strip, cells)) and tuple(map(str.strip, cells)) != header.names:
                    yield line, _row(header, cells)


def _text(source: Source) -> TextIOWrapper:
    return TextIOWrapper(source.open(), encoding="utf-8-sig")


def _lines(file: TextIOWrapper) -> Iterator[str]:
    for line in iter(lambda: file.readline(json_file.MAX_BYTES + 1), ""):
        if len(line) > json_file.MAX_BYTES:
            raise csv.Error(json_file.too_large())
        yield line.removeprefix("\ufeff")


def _names(line: str, delimiter: str) -> tuple[str, ...]:
    # Quoted keys in a line of JSON would pass for a header.
    if line.lstrip().startswith(("{", "[")) or '":' in line:
        return ()
    cells = next(
        csv.reader([line.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True), []
    )
    return tuple(cell.strip() for cell in cells)


def _records(
    lines: Iterator[str], delimiter: str, above: int, source: Source
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = above + reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            last = max(line, above + reader.line_num)
            source.skip(line, f"not valid CSV up to line {last} ({error}); check its quotes")
        except STREAM_FAULTS as fault:
            source.skip(line, damaged(fault))
            return


def _row(header: Header, cells: list[str]) -> dict[str, str]:
    # Spreadsheets pad a header with blank names, under which a split text would go unseen.
    named = max(place for place, name in enumerate(header.names, start=1) if name)
    if any(map(str.strip, cells[named:])):
        raise ValueError(
            f"more cells than the header has; quote text that holds {header.delimiter!r}"
        )
    return dict(zip(header.names, map(unguarded, cells), strict=False))
