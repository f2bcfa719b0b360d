"""What a format is given to read, and what it must offer."""

import reprlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.files import path_key
from dreamlab.formats.io import json_stream, parquet
from dreamlab.formats.io.compressed import STREAM_FAULTS, damaged
from dreamlab.formats.io.json_file import FAULTS, decode, explain
from dreamlab.formats.io.timestamps import read_timestamp
from dreamlab.records import Log, Message

T = TypeVar("T")

# Stands in for a message's time until `Source.dated` has estimated one.
UNDATED = datetime.min.replace(tzinfo=UTC)
# A skip whose reason holds these words may pass, so its file is tried again even if unchanged.
UNREADABLE = "cannot be read"
ANY_JSON: Decoder[Any] = Decoder()
_HEAD_RECORDS = 20
_HEAD_BYTES = 4 * 2**20


class Skip(Struct, frozen=True):
    """Something that was left out. `line` is None where it concerns more than one record."""

    file: str
    line: int | None
    reason: str


class Source:
    """One file, with the tally of what was skipped or estimated in it.

    A file that is not on disk, such as a member of an archive, comes with an `opener`.
    """

    def __init__(
        self,
        path: Path,
        zone: tzinfo,
        opener: Callable[[], IO[bytes]] | None = None,
        modified: datetime | None = None,
    ) -> None:
        self.path = path
        self.name = path_key(path)
        self.zone = zone
        self.stem = path_key(path.stem)
        self.skipped: list[Skip] = []
        self.estimated = 0
        self._opener = opener
        self._modified = modified

    def open(self) -> IO[bytes]:
        return self._opener() if self._opener else self.path.open("rb", buffering=2**16)

    def on_disk(self) -> Path:
        """The path, for a library that opens the file itself."""
        if self._opener:
            raise ValueError("a database or Parquet file in an archive; unpack it first")
        return self.path

    @property
    def modified(self) -> datetime:
        return self._modified or datetime.fromtimestamp(self.path.stat().st_mtime, UTC)

    def skip(self, line: int | None, reason: str) -> None:
        self.skipped.append(Skip(self.name, line, path_key(reason)))

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, which tell binary formats apart."""
        with self.open() as file:
            return file.read(512)

    @cached_property
    def is_table(self) -> bool:
        """Whether its records are rows, which have no order of their own."""
        return self.magic.startswith(parquet.MAGIC)

    @cached_property
    def head(self) -> list[Any]:
        """The first few JSON records, to recognise a format by. Empty for other kinds of file."""
        records, size = [], 0
        with suppress(*FAULTS, *STREAM_FAULTS):
            for _, record in islice(self.raw_records(), _HEAD_RECORDS):
                with suppress(*FAULTS):
                    records.append(decode(record, ANY_JSON))
                size += len(record)
                if size > _HEAD_BYTES and len(records) > 1:
                    break
        return records

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """The records of `head` that are objects with fields."""
        return [record for record in self.head if record and isinstance(record, dict)]

    def raw_records(self) -> Iterator[tuple[int, bytes]]:
        if self.magic.startswith(parquet.MAGIC):
            yield from parquet.raw_rows(self.on_disk())
        else:
            with self.open() as file:
                yield from json_stream.raw_records(file)

    def records(self, decoder: Decoder[T]) -> Iterator[tuple[int, T]]:
        """Each JSON record that fits `decoder`, with its line. The others are reported."""
        line = 0
        try:
            for line, record in self.raw_records():
                try:
                    yield line, decode(record, decoder)
                except FAULTS as fault:
                    self.skip(line, explain(fault))
        except json_stream.CutOffError as fault:
            self.skip(fault.line, str(fault))
        except STREAM_FAULTS as fault:
            self.skip(line + 1, damaged(fault))

    @contextmanager
    def reporting(self, line: int, subject: str = "") -> Iterator[None]:
        """Turn a fault in one record into a skip."""
        try:
            yield
        except FAULTS as fault:
            self.skip(line, f"{subject}: {explain(fault)}" if subject else explain(fault))

    def time(self, value: object, line: int | None, zone: tzinfo | None = None) -> datetime:
        """The time that `value` spells, else `UNDATED`. One that cannot be read is reported."""
        if value is None or value == "":
            return UNDATED
        if moment := read_timestamp(value, zone or self.zone):
            return moment
        self.skip(line, f"unclear time {reprlib.repr(value)}; write it like 2026-01-31T09:30:00Z")
        return UNDATED

    def dated(self, messages: list[Message], started: datetime = UNDATED) -> tuple[Message, ...]:
        """Fill in missing times: a neighbour's, else the conversation's, else the file's."""
        known = (message.created_at for message in messages if message.created_at is not UNDATED)
        nearest = next(known, started)
        if nearest is UNDATED:
            nearest = self.modified
        filled = []
        for message in messages:
            if message.created_at is UNDATED:
                message = replace(message, created_at=nearest)
                self.estimated += 1
            nearest = message.created_at
            filled.append(message)
        return tuple(filled)


def require_time(messages: list[Message]) -> list[Message]:
    """A summary cannot borrow a time, because its own decides which dream reads it."""
    if any(m.created_at is UNDATED and m.role == "summary" for m in messages):
        raise ValueError("a compaction summary without a valid timestamp")
    return messages


class Format(Protocol):
    """A module that reads one kind of file."""

    def recognises(self, source: Source) -> bool:
        """Whether the content is of this kind, judged from as little of it as will do."""

    def read(self, source: Source) -> Iterator[Log]:
        """The conversations. What is left out goes to `source.skip`."""
