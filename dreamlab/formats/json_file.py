"""The records of a JSON file, however it is laid out.

A record is a line of JSON Lines, an item of a top-level array, or one of a run of pretty-printed
values. There are two limits. A line, or a file that is not JSON Lines, may take `MAX_BYTES`.
Nesting may go as deep as Python's recursion limit allows, which is nearly 1,000 levels by default.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeVar

from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder

MAX_BYTES = 128 * 2**20

T = TypeVar("T")

_RAW = Decoder(Raw)
_RAW_ITEMS = Decoder(list[Raw])
_ESCAPE = re.compile(
    rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>ud[89a-f][0-9a-f]{2}))", re.IGNORECASE
)

# Everything that a bad record can raise on its way to a value.
FAULTS = (ValueError, DecodeError, RecursionError)


def raw_records(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each record, undecoded, with the line on which it starts."""
    with path.open("rb", buffering=2**18) as file:
        one_a_line = _is_json_lines([line for _, line in islice(_lines(file), 5)])
        file.seek(0)
        yield from _lines(file) if one_a_line else _document(file)


def decode(record: bytes, decoder: Decoder[T]) -> T:
    _check_size(record)
    try:
        return decoder.decode(record)
    except DecodeError:
        return decoder.decode(_mended(record))


def explain(fault: Exception) -> str:
    match fault:
        case UnicodeError():
            return "not UTF-8 text; save it as UTF-8"
        case RecursionError():
            return "nested too deeply; the limit is about 1,000 levels"
        case ValidationError():
            return f"unexpected shape: {fault}"
        case DecodeError():
            return f"not valid JSON: {str(fault).removeprefix('JSON is malformed: ')}"
    return str(fault)


def _is_json_lines(opening: list[bytes]) -> bool:
    if len(opening) < 2:
        return not any(line.lstrip().startswith(b"[") or b"\r{" in line for line in opening)
    first, *rest = opening
    if first.rstrip().endswith(b"["):
        return False
    # The first line may be torn, so a later one can vouch for the file.
    return _is_whole(first) or any(line.startswith(b"{") and _is_whole(line) for line in rest)


def _is_whole(line: bytes) -> bool:
    try:
        decode(line, _RAW)
    except FAULTS:
        return False
    return True


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. One over the limit is cut short, for `decode` to refuse."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_BYTES + 1), b""), start=1):
        if len(line) > MAX_BYTES:
            _pass_rest_of_line(file, line)
            yield number, line
        elif (content := line.removeprefix(BOM_UTF8)) and not content.isspace():
            yield number, content


def _pass_rest_of_line(file: BinaryIO, piece: bytes) -> None:
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(2**20)


def _document(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    data = file.read(MAX_BYTES + 1)
    _check_size(data)
    data = _mended(data.removeprefix(BOM_UTF8))
    values = _RAW.decode_lines(data)
    if len(values) == 1 and data.lstrip().startswith(b"["):
        values = _RAW_ITEMS.decode(data)
    line, previous, end = 1, 0, 0
    for record in map(bytes, values):
        start = data.index(record, end)
        line += data.count(b"\n", previous, start)
        previous, end = start, start + len(record)
        yield line, record


def _check_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise ValueError(f"over the limit of {MAX_BYTES // 2**20} MB; split it into shorter lines")


def _mended(data: bytes) -> bytes:
    """Replace the half of a surrogate pair that JavaScript leaves when it cuts an emoji."""
    data.decode()  # Raises for another encoding, which would otherwise be blamed on the syntax.
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape["lone"] else escape[0], data)
