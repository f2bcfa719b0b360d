"""What a format is given to read, and what it must offer."""

import os
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.json_file import FAULTS, decode, explain, raw_records
from dreamlab.formats.timestamps import parse_time
from dreamlab.records import Log, Message

T = TypeVar("T")

# Stands in for a message's time until `Source.dated` has estimated one.
UNDATED = datetime.min.replace(tzinfo=UTC)
ANY_JSON: Decoder[Any] = Decoder()
_HEAD_RECORDS = 20


class Skip(Struct, frozen=True):
    """Something that was left out. `line` is None where it concerns more than one record."""

    file: str
    line: int | None
    reason: str


class Source:
    """One file, with the tally of what was skipped or estimated in it."""

    def __init__(self, path: Path, zone: tzinfo) -> None:
        self.path = path
        self.zone = zone
        self.stem = _printable(path.stem)
        self.skipped: list[Skip] = []
        self.estimated = 0

    def skip(self, line: int | None, reason: str) -> None:
        self.skipped.append(Skip(_printable(str(self.path)), line, reason))

    @cached_property
    def head(self) -> list[Any]:
        """The first few JSON records, to recognise a format by. Empty for other kinds of file."""
        records = []
        with suppress(*FAULTS):
            for _, record in islice(raw_records(self.path), _HEAD_RECORDS):
                with suppress(*FAULTS):
                    records.append(decode(record, ANY_JSON))
        return records

    def records(self, decoder: Decoder[T]) -> Iterator[tuple[int, T]]:
        """Each JSON record that fits `decoder`, with its line. The others are reported."""
        for line, record in raw_records(self.path):
            try:
                yield line, decode(record, decoder)
            except FAULTS as fault:
                self.skip(line, explain(fault))

    def time(self, value: object, line: int) -> datetime:
        """The time that `value` spells, else `UNDATED`. One that cannot be read is reported."""
        if value is None or value == "":
            return UNDATED
        if moment := parse_time(value, self.zone):
            return moment
        self.skip(line, f"unclear time {reprlib.repr(value)}; write it like 2026-01-31T09:30:00Z")
        return UNDATED

    def dated(self, messages: list[Message], started: datetime = UNDATED) -> tuple[Message, ...]:
        """Fill in missing times: a neighbour's, else the conversation's, else the file's."""
        known = (message.created_at for message in messages if message.created_at is not UNDATED)
        nearest = next(known, started)
        if nearest is UNDATED:
            nearest = datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        filled = []
        for message in messages:
            if message.created_at is UNDATED:
                message = replace(message, created_at=nearest)
                self.estimated += 1
            nearest = message.created_at
            filled.append(message)
        return tuple(filled)


class Format(Protocol):
    """A module that reads one kind of file. One that is not JSON opens `source.path` itself."""

    def recognises(self, source: Source) -> bool:
        """Whether the content is of this kind, judged from as little of it as will do."""

    def read(self, source: Source) -> Iterator[Log]:
        """The conversations. What is left out goes to `source.skip`."""


def _printable(name: str) -> str:
    # Python spells a file name's undecodable bytes as lone surrogates.
    return os.fsencode(name).decode(errors="replace")
