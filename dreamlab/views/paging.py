"""One page of a long list."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pandas import DataFrame


class Page(NamedTuple):
    rows: Sequence[Any]
    # Counted from 0, of `pages`.
    number: int
    pages: int
    first: int
    total: int


def page_of(rows: "Sequence[Any] | DataFrame", number: int, size: int) -> Page:
    """A number past the end, or -1, gives the last page. A frame's rows come as dicts."""
    pages = max(1, math.ceil(len(rows) / size))
    number = number if 0 <= number < pages else pages - 1
    some = rows[number * size : (number + 1) * size]
    shown = some if isinstance(some, Sequence) else records(some)
    return Page(shown, number, pages, number * size + 1, len(rows))


def records(frame: "DataFrame") -> list[dict[Any, Any]]:
    """With None for whatever is missing, which templates can test."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
