"""Reading an SQLite file that another program may be writing, without leaving a trace."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dreamlab.formats.io.source import UNREADABLE, Source

MAGIC = b"SQLite format 3\0"

_WAL_MODE_AT = 18


@contextmanager
def snapshot(source: Source) -> Iterator[sqlite3.Connection]:
    """One consistent view of the database, with the rows that are still in its `-wal` file."""
    try:
        with ExitStack() as stack:
            db = stack.enter_context(closing(sqlite3.connect(_address(source, stack), uri=True)))
            db.text_factory = lambda data: data.decode(errors="replace")
            db.row_factory = sqlite3.Row
            db.execute("begin")
            yield db
    except sqlite3.Error as error:
        raise ValueError(f"an SQLite file that {UNREADABLE}: {error}") from None


def has_columns(source: Source, **tables: set[str]) -> bool:
    if not source.magic.startswith(MAGIC):
        return False
    query = (
        "select c.name from sqlite_master t, pragma_table_info(t.name) c "
        "where t.type = 'table' and t.name = ?"
    )
    with snapshot(source) as db:
        found = {table: {row[0] for row in db.execute(query, [table])} for table in tables}
    return all(found[table] >= columns for table, columns in tables.items())


def _address(source: Source, stack: ExitStack) -> str:
    """Even a read-only connection creates the `-wal` and `-shm` files that it finds missing."""
    path = source.on_disk().resolve()
    journal, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    if not journal.exists():
        is_settled = source.magic[_WAL_MODE_AT : _WAL_MODE_AT + 1] == b"\x02"
        return f"{path.as_uri()}?mode=ro&immutable={int(is_settled)}"
    if index.exists():
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    copy = Path(stack.enter_context(TemporaryDirectory()), "copy.db")
    shutil.copyfile(path, copy)
    shutil.copyfile(journal, f"{copy}-wal")
    return f"{copy.as_uri()}?mode=ro"
