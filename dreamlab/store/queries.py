"""Users' own SQL, and the views as frames. Nothing here can write, or reach another file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import duckdb

from dreamlab.errors import InputError
from dreamlab.store.database import OFFLINE, Store, quoted

if TYPE_CHECKING:
    import pandas as pd

Parameters = Sequence[object] | Mapping[str, object]

# DuckDB expands a PIVOT into several statements, none of which writes.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)

VIEW_ORDER = {
    "bots": "bot",
    "conversations": "bot, room, started_at, conversation",
    "messages": "bot, room, conversation, position, id",
    "summaries": "created_at, id",
    "dreams": "id",
    "edits": "dream, number",
    "versions": "bot, room, version",
    "version_entries": "bot, room, version, entry",
    "entries": "bot, room, entry",
    "changes": "bot, room, version, entry",
    "notes": "bot, day, created_at",
    "proposals": "id",
    "rooms": "room",
    "members": "room, joined_at, bot",
    "compactions": "created_at, conversation",
    "jobs": "bot, job",
    "runs": "id",
    "experiments": "id, bot, room",
    "nights": "experiment, bot, room, recipe, cap, repeat, night",
    "night_changes": "experiment, bot, room, recipe, cap, repeat, night, entry",
    "model_calls": "created_at, dream, number",
}


def frame(store: Store, zone: ZoneInfo, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
    import pandas  # noqa: F401  Imported first, so that others do not wait for it.

    with _result(store, zone, sql, parameters) as result:
        return result.df()


def records(store: Store, zone: ZoneInfo, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and rows, for callers that cannot spare the time to import pandas."""
    with _result(store, zone, sql, ()) as result:
        return [column[0] for column in result.description], result.fetchall()


def view(store: Store, zone: ZoneInfo, name: str, **equal: object) -> "pd.DataFrame":
    """One of the views, in its natural order, where each given column has the given value."""
    return frame(store, zone, *view_query(name, equal))


def view_query(name: str, equal: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
    wanted = {column: value for column, value in equal.items() if value is not None}
    where = " and ".join(f"{column} = ${column}" for column in wanted) or "true"
    return f"from {name} where {where} order by {VIEW_ORDER[name]}", wanted


@contextmanager
def _result(
    store: Store, zone: ZoneInfo, sql: str, parameters: Parameters
) -> Iterator[duckdb.DuckDBPyConnection]:
    config = OFFLINE | {"python_enable_replacements": False}
    with closing(duckdb.connect(config=config)) as reader, store.detached():
        store.once_free(lambda: reader.execute(f"attach {quoted(store.file)} as lab (read_only)"))
        try:
            reader.execute("set TimeZone = ?", [zone.key])
            reader.execute(
                "use lab; set enable_progress_bar = false; "
                "set enable_external_access = false; set lock_configuration = true"
            )
            statements = reader.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in _READING:
                raise InputError("SQL is read-only here. Give one query, such as a SELECT.")
            yield reader.execute(sql, parameters)
        except duckdb.Error as error:
            hint = " `show tables` lists the views." * isinstance(error, duckdb.CatalogException)
            raise InputError(f"{str(error).partition('LINE')[0].strip()}{hint}") from None
        finally:
            reader.close()
