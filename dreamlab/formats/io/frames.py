"""The rows of a DataFrame or of a reader as a source of JSON records."""

import json
from collections.abc import Iterable
from datetime import datetime, tzinfo
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamlab.errors import InputError
from dreamlab.formats.io.source import Source

if TYPE_CHECKING:
    from pandas import DataFrame

# Stands in for the path.
FRAME = "DataFrame"


def frame_source(frame: "DataFrame", zone: tzinfo, now: datetime) -> Source:
    # An index with a name is a column that was set aside, such as the time or the conversation.
    if set_aside := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(level=set_aside)
    names = [str(name) for name in frame.columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The DataFrame has two columns named {repeated[0]!r}. Rename one.")
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = (dict(zip(names, row, strict=True)) for row in cells)
    return rows_source(rows, Path(FRAME), zone, now)


def rows_source(
    rows: Iterable[dict[str, Any]], path: Path, zone: tzinfo, modified: datetime | None = None
) -> Source:
    data = "\n".join(json.dumps(row, default=_plain, skipkeys=True) for row in rows).encode()
    source = Source(path, zone, lambda: BytesIO(data), modified)
    source.is_table = True
    return source


def _plain(cell: Any) -> object:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)
