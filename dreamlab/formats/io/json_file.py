"""Decoding one JSON record, and saying why it could not be done.

There are two limits. A record may take `MAX_BYTES`. Nesting may go as deep as Python's recursion
limit allows, which is nearly `MAX_DEPTH` levels by default.
"""

import re
from typing import Any, TypeVar

from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder

MAX_BYTES = 128 * 2**20
MAX_DEPTH = 1000
TOO_DEEP = f"nested too deeply; the limit is about {MAX_DEPTH:,} levels"
NOT_UTF8 = "not UTF-8 text; save it as UTF-8"

T = TypeVar("T")

RAW = Decoder(Raw)
OBJECT = Decoder(dict[str, Any])
_ESCAPE = re.compile(
    rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>ud[89a-f][0-9a-f]{2}))", re.IGNORECASE
)
_NON_NUMBER = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|(?P<bare>NaN|-?Infinity)', re.DOTALL)

# Everything that a bad record can raise on its way to a value.
FAULTS = (ValueError, DecodeError, RecursionError)


def decode(record: bytes, decoder: Decoder[T]) -> T:
    if len(record) > MAX_BYTES:
        raise ValueError(too_large())
    try:
        return decoder.decode(record)
    except ValidationError:
        raise
    except DecodeError:
        return decoder.decode(_mended(record))


def too_large() -> str:
    return f"a record over the limit of {MAX_BYTES // 2**20} MB; split it into smaller ones"


def explain(fault: Exception) -> str:
    match fault:
        case UnicodeError():
            return NOT_UTF8
        case RecursionError():
            return TOO_DEEP
        case ValidationError():
            return f"unexpected shape: {fault}"
        case DecodeError():
            return f"not valid JSON: {str(fault).removeprefix('JSON is malformed: ')}"
    return str(fault)


def _mended(data: bytes) -> bytes:
    """Replace the half of an emoji that JavaScript leaves, and the NaN that Python writes."""
    data.decode()  # Raises for another encoding, which would otherwise be blamed on the syntax.
    if b"NaN" in data or b"Infinity" in data:
        data = _NON_NUMBER.sub(lambda found: b"null" if found["bare"] else found[0], data)
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape["lone"] else escape[0], data)
