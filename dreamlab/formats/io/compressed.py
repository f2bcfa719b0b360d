"""Opening gzip and Zstandard streams, and the ways in which a compressed stream breaks."""

import gzip
import sys
import zlib
from io import BufferedReader
from typing import IO, cast
from zipfile import BadZipFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["GZIP", "STREAM_FAULTS", "ZSTD", "damaged", "unpacked", "zstd"]

GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
STREAM_FAULTS = (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError, BadZipFile)


class _Unpacked(BufferedReader):
    """Closes the packed file along with itself, which neither library does."""

    packed: IO[bytes]

    def close(self) -> None:
        with self.packed:
            super().close()


def unpacked(packed: IO[bytes]) -> IO[bytes]:
    is_gzip = packed.read(len(GZIP)) == GZIP
    packed.seek(0)
    stream = gzip.GzipFile(fileobj=packed, mode="rb") if is_gzip else zstd.ZstdFile(packed)
    file = _Unpacked(cast("gzip.GzipFile", stream), 2**16)
    file.packed = packed
    return file


def damaged(fault: Exception) -> str:
    return f"a damaged or unfinished archive ({str(fault) or 'it ends early'}); copy it again"
