"""The files inside a zip, gzip or Zstandard file, read in place.

An archive's logs may unpack to `MAX_RATIO` times its size, or to `FREE_BYTES` if that is more.
Archives may hold archives, `MAX_LEVELS` deep.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipExtFile, ZipFile, ZipInfo

from dreamlab.formats.io.compressed import GZIP, STREAM_FAULTS, ZSTD, unpacked
from dreamlab.formats.io.discovery import may_be_log
from dreamlab.formats.io.source import Source

MAX_RATIO = 250
FREE_BYTES = 32 * 2**20
MAX_LEVELS = 3

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED = 1


class Unpacker:
    """Opens one archive and those within it, against one allowance."""

    def __init__(self, size: int) -> None:
        self._left = max(FREE_BYTES, MAX_RATIO * size)

    def members(self, source: Source, level: int) -> Iterator[Source] | None:
        """None if `source` is no archive. `level` counts the archives around it."""
        if source.magic[257:262] == b"ustar":
            raise ValueError("a tar archive; unpack it first")
        if not source.magic.startswith((*_ZIP, GZIP, ZSTD)):
            return None
        if level >= MAX_LEVELS:
            raise ValueError(f"archives nested past the limit of {MAX_LEVELS}; unpack it first")
        return self._zipped(source, level) if source.magic.startswith(_ZIP) else self._one(source)

    def _one(self, source: Source) -> Iterator[Source]:
        def opener() -> IO[bytes]:
            return unpacked(source.open())

        # Only unpacking tells the size. Damage is left for the reader to report.
        with suppress(*STREAM_FAULTS), opener() as file:
            while chunk := file.read(2**20):
                self._spend(len(chunk))
        member = Source(source.path, source.zone, opener, source.modified)
        member.stem = PurePosixPath(source.stem).stem
        yield member

    def _zipped(self, source: Source, level: int) -> Iterator[Source]:
        with ExitStack() as stack:
            file = stack.enter_context(source.open())
            if level:
                # A zip is read out of order, and each step back in a packed stream restarts it.
                packed, file = file, stack.enter_context(TemporaryFile())
                shutil.copyfileobj(packed, file)
            try:
                archive = stack.enter_context(ZipFile(file))
            except NotImplementedError as error:
                raise ValueError(f"a zip that needs {error}; unpack it first") from None
            logs = [info for info in archive.infolist() if _is_wanted(info)]
            if "xl/workbook.xml" in archive.namelist():
                raise ValueError("a spreadsheet; save it as CSV")
            if not logs:
                raise ValueError("a zip with no log file in it")
            # `zipfile` never gives more than the size that a member declares.
            self._spend(sum(info.file_size for info in logs))
            for info in sorted(logs, key=lambda info: (info.date_time, info.filename)):
                opener: Callable[[], IO[bytes]] = partial(_open_member, archive, info)
                path = Path(f"{source.path}/{info.filename}")
                yield Source(path, source.zone, opener, _modified(info, source))

    def _spend(self, size: int) -> None:
        if size > self._left:
            raise ValueError(
                f"unpacks to over the limit of {MAX_RATIO} times its size; "
                "if you trust it, unpack it first"
            )
        self._left -= size


def _is_wanted(info: ZipInfo) -> bool:
    name = info.filename.replace("\\", "/")
    return not name.endswith("/") and may_be_log(PurePosixPath(name))


def _open_member(archive: ZipFile, info: ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise ValueError("protected by a password; unpack it first")
    # Other methods unpack a whole block at once, whatever size was declared.
    if info.compress_type in (ZIP_STORED, ZIP_DEFLATED):
        with suppress(NotImplementedError):
            if isinstance(member := archive.open(info), ZipExtFile):
                return BufferedReader(member, 2**16)
    raise ValueError("packed by an unusual method; unpack it first")


def _modified(info: ZipInfo, archive: Source) -> datetime:
    # Writers that keep no time put 1980, the earliest that a zip can hold.
    if info.date_time[0] > 1980:
        with suppress(ValueError):
            return datetime(*info.date_time, tzinfo=archive.zone).astimezone(UTC)
    return archive.modified
