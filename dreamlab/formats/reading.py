"""Reading one file, or one DataFrame, in whichever format it has."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from functools import cache
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import TYPE_CHECKING, cast

from dreamlab import components
from dreamlab.errors import InputError, suggest
from dreamlab.files import path_key
from dreamlab.formats.common.speech import settled
from dreamlab.formats.io.archives import Unpacker
from dreamlab.formats.io.compressed import STREAM_FAULTS, damaged
from dreamlab.formats.io.frames import frame_source
from dreamlab.formats.io.json_file import FAULTS, decode, explain
from dreamlab.formats.io.source import ANY_JSON, UNREADABLE, Format, Skip, Source
from dreamlab.formats.io.sqlite_file import MAGIC as SQLITE
from dreamlab.formats.table.columns import AS_TABLE, NEEDED
from dreamlab.records import Log

if TYPE_CHECKING:
    from pandas import DataFrame

FORMATS = components.shipped("reader")


class Reading:
    """The conversations in one file. `format`, `skipped` and `estimated` fill as it is iterated.

    `zone` is for times that have no offset. Without `format`, the content decides; in an archive
    it decides member by member, and `format` and `file` are those of the conversation last given.
    """

    def __init__(self, path: Path, zone: tzinfo, format: str | None = None) -> None:
        if format is not None and format not in FORMATS:
            raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
        self.format = self._forced = format
        self.skipped: list[Skip] = []
        # How many messages had no time of their own.
        self.estimated = 0
        self.file = path_key(path)
        self._path, self._zone = path, zone

    def __iter__(self) -> Iterator[Log]:
        self.skipped, self.estimated = [], 0
        return self._guarded(self._source(), None, 0)

    def _source(self) -> Source:
        return Source(self._path, self._zone)

    def _unpacker(self) -> Unpacker:
        status = self._path.stat()
        # Opening a folder raises by itself, whereas a pipe would wait for ever.
        if not S_ISREG(status.st_mode) and not S_ISDIR(status.st_mode):
            raise ValueError("not a regular file; save the log to a file first")
        return Unpacker(status.st_size)

    def _read(self, source: Source, format: str) -> Iterator[Log]:
        return _shipped(format).read(source)

    def _guarded(self, source: Source, unpacker: Unpacker | None, level: int) -> Iterator[Log]:
        source.skipped = self.skipped
        try:
            unpacker = unpacker or self._unpacker()
            members = unpacker.members(source, level)
            if members is None:
                yield from self._logs(source)
            for member in members or ():
                yield from self._guarded(member, unpacker, level + 1)
        except STREAM_FAULTS as fault:
            source.skip(None, damaged(fault))
        except OSError as error:
            source.skip(None, f"{UNREADABLE}: {error.strerror}")
        except FAULTS as fault:
            source.skip(None, explain(fault))
        finally:
            self.estimated += source.estimated

    def _logs(self, source: Source) -> Iterator[Log]:
        self.format, self.file = self._forced or _detect(source), source.name
        found, reported, blank = False, len(self.skipped), []
        for marked in self._read(source, self.format):
            log = settled(marked)
            if log.is_blank or (marked.messages and not log.messages):
                blank.append(log.name)
            if not log.is_blank:
                found = True
                yield log
        # One line for all, since an export can have hundreds, which would bury the real faults.
        if blank:
            others = f" and {len(blank) - 1:,} more" if blank[1:] else ""
            source.skip(None, f"no speech in conversation {blank[0]!r}{others}")
        if not found and len(self.skipped) == reported:
            source.skip(None, f"no {self.format} conversation in it")


class _FrameReading(Reading):
    def __init__(self, frame: "DataFrame", zone: tzinfo, now: datetime) -> None:
        super().__init__(Path(), zone)
        self._frame, self._now = frame, now

    def _source(self) -> Source:
        return frame_source(self._frame, self._zone, self._now)

    def _unpacker(self) -> Unpacker:
        return Unpacker(0)


def read_frame(frame: "DataFrame", zone: tzinfo, now: datetime | None = None) -> Reading:
    """A frame's conversations. A skip's line counts rows from 1.

    A frame has no modification time, so `now` stands in where a conversation has no time at all.
    """
    return _FrameReading(frame, zone, now or datetime.now(UTC))


@cache
def _shipped(name: str) -> Format:
    return cast("Format", components.find("reader", name))


def _detect(source: Source) -> str:
    for name in FORMATS:
        if _shipped(name).recognises(source):
            return name
    seen = _what_was_seen(source)
    advice = f"; {AS_TABLE}" if source.magic and NEEDED not in seen else ""
    raise ValueError(f"unrecognised format ({seen}){advice}")


def _what_was_seen(source: Source) -> str:
    if source.magic.startswith(SQLITE):
        return "an SQLite file of another program"
    if source.objects:
        fields = ", ".join(repr(name[:30]) for name in list(source.objects[0])[:8])
        return f"the columns {fields}; {NEEDED}" if source.is_table else f"JSON with {{{fields}}}"
    if not source.is_table and source.path.suffix.lower() in (".csv", ".tsv") and source.magic:
        return NEEDED
    try:
        for _, record in source.raw_records():
            decode(record, ANY_JSON)
            return "JSON without objects"
    except FAULTS as fault:
        return explain(fault)
    return "it is empty"
