"""A Parquet file's rows as JSON records, so that it can hold any format that JSON can."""

import glob
from collections.abc import Iterator
from pathlib import Path

import duckdb

MAGIC = b"PAR1"

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}
_ROWS = "select to_json(_record_) from read_parquet(?, hive_partitioning = false) as _record_"


def raw_rows(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each row, with its number."""
    try:
        with duckdb.connect(config=_SETTINGS) as db:
            db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            db.execute(_ROWS, [glob.escape(str(path.absolute()))])
            for number, (row,) in enumerate(iter(db.fetchone, None), start=1):
                yield number, row.encode()
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"a damaged Parquet file ({cause}); save it again") from None
