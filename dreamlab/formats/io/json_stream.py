"""Cutting a JSON file into records, however it is laid out, with one record in memory at a time.

A record is a line of JSON Lines, an item of a top-level array, or one of a run of pretty-printed
values. Only brackets and quotes are looked at, so a malformed item leaves its neighbours readable
and every item has a line number. Streaming parsers give neither.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from typing import IO

from dreamlab.formats.io import json_file

Records = Iterator[tuple[int, bytes]]

_CHUNK_BYTES = 4 * 2**20
_OPENING_LINES = 6
_BRACE = ord("{")

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_NEXT_BRACKET = re.compile(rb'[^"\[\]{}]*+(?:%s[^"\[\]{}]*+)*+(?:([\[{])|[\]}])' % _STRING, re.S)
_SCALAR = re.compile(rb'(?:[^"\[\]{},\n]++|%s)++|[\]}]' % _STRING, re.S)
_GAP = re.compile(rb"[\s,]*+(?:%s\s*+)?" % BOM_UTF8)
_ARRAY = re.compile(rb"\s*\[\s*(?:[\[\]{]|\Z)")
# An export can keep its array under this key. ShareGPT keeps one conversation's turns there.
_WRAPPER = re.compile(rb'(?<!\\)"conversations"\s*:\s*\[')
_EXPORT_KEY = re.compile(rb'(?<!\\)"(?:mapping|chat_messages)"\s*:')


class CutOffError(ValueError):
    """A fault past which no record can be told from the next."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"{reason}; nothing after this was read")
        self.line = line


def raw_records(file: IO[bytes]) -> Records:
    """Each record, undecoded, with the line on which it starts."""
    opening = list(islice(_opening_lines(file), _OPENING_LINES))
    file.seek(0)
    return _lines(file) if _is_json_lines(opening) else _document(file)


def _opening_lines(file: IO[bytes]) -> Iterator[bytes]:
    while line := file.readline(_CHUNK_BYTES):
        if content := line.removeprefix(BOM_UTF8).strip():
            yield content
        if len(line) == _CHUNK_BYTES:
            return


def _is_json_lines(opening: list[bytes]) -> bool:
    if not opening:
        return True
    first = opening[0]
    if len(opening) == 1:
        return not (first.startswith(b"[") or b"\r{" in first or _wrapped_array(first))
    if _is_whole(first):
        return True
    # The first line may be torn. Within a document, a comma or a bracket follows a whole value.
    if any(after[:1] in b"{[" and _is_whole(line) for line, after in pairwise(opening)):
        return True
    # A command may have printed a notice above its document.
    if _ARRAY.match(first) or first.endswith((b"[", b"{")) or opening[1] == b"{":
        return False
    return not first.startswith(b"{") or (len(opening) < _OPENING_LINES and _is_whole(opening[-1]))


def _is_whole(line: bytes) -> bool:
    try:
        json_file.decode(line, json_file.RAW)
    except json_file.FAULTS:
        return False
    return line[:1] in b"{["


def _lines(file: IO[bytes]) -> Records:
    """The lines that are not blank. One over the limit is cut short, for `decode` to refuse."""
    limit = json_file.MAX_BYTES
    for number, line in enumerate(iter(partial(file.readline, limit + 1), b""), start=1):
        if len(line) > limit:
            yield number, line
            while line and not line.endswith(b"\n"):
                line = file.readline(_CHUNK_BYTES)
        elif line[0] == _BRACE:
            yield number, line
        elif (content := line.removeprefix(BOM_UTF8)) and not content.isspace():
            yield number, content


def _wrapped_array(opening: bytes) -> int:
    """Where the items of `{"conversations": [` start, else 0."""
    wrapper = _WRAPPER.search(opening, 0, 2**16)
    inner = wrapper and _EXPORT_KEY.search(opening)
    return wrapper.end() if wrapper and inner and inner.start() > wrapper.start() else 0


def _document(file: IO[bytes]) -> Records:
    scanner = _Scanner(file)
    is_array = scanner.peek() == b"["
    items_start = len(b"[") if is_array else _wrapped_array(scanner.ahead())
    if items_start:
        scanner.take(items_start)
        while (mark := scanner.peek()) != b"]":
            if not mark:
                raise CutOffError(scanner.line, "the file is truncated")
            yield scanner.value()
        scanner.take(1)
        if not is_array:
            return
    while scanner.peek():
        yield scanner.value()


class _Scanner:
    def __init__(self, file: IO[bytes]) -> None:
        self.line = 1
        self._file = file
        self._data = b""
        self._at = 0

    def ahead(self) -> bytes:
        return self._data[self._at :]

    def take(self, length: int) -> bytes:
        taken = self._data[self._at : self._at + length]
        self._at += length
        self.line += taken.count(b"\n")
        return taken

    def peek(self) -> bytes:
        """The first byte of the next value, or none at the end of the file."""
        while True:
            if gap := _GAP.match(self._data, self._at):
                self.take(len(gap[0]))
            if self._at < len(self._data) or not self._read_more():
                return self._data[self._at : self._at + 1]

    def value(self) -> tuple[int, bytes]:
        while not (end := self._end_of_value()):
            if len(self._data) - self._at > json_file.MAX_BYTES:
                raise CutOffError(self.line, json_file.too_large())
            if not self._read_more():
                end = len(self._data)
                break
        return self.line, self.take(end - self._at)

    def _end_of_value(self) -> int:
        """0 if the value goes on past what has been read."""
        data, at, depth = self._data, self._at, 0
        if data[at] not in b"[{":
            scalar = _SCALAR.match(data, at)
            return scalar.end() if scalar and scalar.end() < len(data) else 0
        while bracket := _NEXT_BRACKET.match(data, at):
            at = bracket.end()
            depth += 1 if bracket.lastindex else -1
            if not depth:
                return at
            if depth > json_file.MAX_DEPTH:
                raise CutOffError(self.line, json_file.TOO_DEEP)
        return 0

    def _read_more(self) -> bool:
        # Doubling keeps the rescans of a long value linear.
        held = self.ahead()
        more = self._file.read(max(_CHUNK_BYTES, min(len(held), json_file.MAX_BYTES - len(held))))
        self._data, self._at = held + more, 0
        return bool(more)
