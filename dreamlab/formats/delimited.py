"""The rows of a CSV or TSV file of messages, as spreadsheets and scripts save one."""

import csv
import re
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice

from dreamlab.formats import json_file
from dreamlab.formats.columns import NEEDED, columns, is_header
from dreamlab.formats.compressed import STREAM_FAULTS, damaged
from dreamlab.formats.source import Source

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_HEADER_CHARACTERS = 2**16
# What keeps a spreadsheet from running a cell as a formula.
_FORMULA_GUARD = re.compile(r"\A'(?=\s*[=+\-@＝＋－＠]|[\t\n])")


def find_header(source: Source) -> tuple[int, str] | None:
    """The header's line, and the delimiter that makes it one."""
    with _text(source) as file:
        lines = iter(lambda: file.readline(_HEADER_CHARACTERS), "")
        for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), start=1):
            for delimiter in _DELIMITERS:
                if is_header(_cells(line, delimiter)):
                    return number, delimiter
            if len(line) == _HEADER_CHARACTERS:
                break
    return None


def rows(source: Source) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, by column name, with the line on which it starts."""
    if not (found := find_header(source)):
        raise ValueError(f"no header in the first {_LINES_ABOVE_HEADER} lines; {NEEDED}")
    header_line, delimiter = found
    # The module has one limit for the whole process, and by default it is below a long message.
    csv.field_size_limit(max(csv.field_size_limit(), json_file.MAX_BYTES))
    with _text(source) as file:
        lines = islice(_lines(file), header_line - 1, None)
        header = _cells(next(lines), delimiter)
        _refuse_repeats(header)
        for line, cells in _records(lines, delimiter, header_line, source):
            with source.reporting(line):
                if any(map(str.strip, cells)) and list(map(str.strip, cells)) != header:
                    yield line, _row(header, cells, delimiter)


def _text(source: Source) -> TextIOWrapper:
    return TextIOWrapper(source.open(), encoding="utf-8-sig")


def _lines(file: TextIOWrapper) -> Iterator[str]:
    for line in iter(lambda: file.readline(json_file.MAX_BYTES + 1), ""):
        if len(line) > json_file.MAX_BYTES:
            raise csv.Error(json_file.too_large())
        yield line.removeprefix("\ufeff")


def _cells(line: str, delimiter: str) -> list[str]:
    # Quoted keys in a line of JSON would pass for a header.
    if delimiter not in line or line.lstrip().startswith(("{", "[")) or '":' in line:
        return []
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _refuse_repeats(header: list[str]) -> None:
    for name in columns(tuple(header)).values():
        if header.count(name) > 1:
            raise ValueError(f"two columns are named {name!r}; rename one")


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


def _row(header: list[str], cells: list[str], delimiter: str) -> dict[str, str]:
    # Spreadsheets pad a header with blank names, under which a split text would go unseen.
    named = max(place for place, name in enumerate(header, start=1) if name)
    if any(map(str.strip, cells[named:])):
        raise ValueError(f"more cells than the header has; quote text that holds {delimiter!r}")
    row = {name: _FORMULA_GUARD.sub("", cell) for name, cell in zip(header, cells, strict=False)}
    if columns(tuple(header))["text"] not in row:
        raise ValueError("fewer cells than the header has")
    return dict.fromkeys(header, "") | row
