"""Views as Parquet and CSV files."""

from collections.abc import Mapping
from pathlib import Path
from zoneinfo import ZoneInfo

from dreamlab.formats.io.cells import FORMULA
from dreamlab.store.database import Store, quoted
from dreamlab.store.queries import reading, view_query


def write_view(
    store: Store, zone: ZoneInfo, name: str, equal: Mapping[str, object], file: Path, format: str
) -> bool:
    """False, with nothing written, if the view lacks a column that `equal` gives a value."""
    query, wanted = view_query(name, equal)
    with reading(store, zone) as reader:
        types = {row[0]: row[1] for row in reader.execute(f"describe {name}").fetchall()}
        if not wanted.keys() <= types.keys():
            return False
        options = f"format {format}"
        if format == "csv":
            texts = [f'"{column}"' for column, kind in types.items() if kind == "VARCHAR"]
            guarded = (f"regexp_replace({c}, $${FORMULA}$$, '''\\1') as {c}" for c in texts)
            query = f"select * replace ({', '.join(guarded)}) from ({query})"
            # Quoted always, since some spreadsheets also split cells at a semicolon or a tab.
            options += f", header, force_quote ({', '.join(texts)})"
        reader.execute(f"copy ({query}) to {quoted(file)} ({options})", wanted)
    return True
