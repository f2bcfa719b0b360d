"""Users' own SQL, and the views as frames. No such query can write, or reach another file."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import closing, contextmanager
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import duckdb

from dreamlab.errors import BusyError, CancelledError, InputError
from dreamlab.store import owners
from dreamlab.store.database import OFFLINE, Store, quoted
from dreamlab.store.owners import OwnerKind
from dreamlab.threads import in_thread

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
Parameters = Sequence[object] | Mapping[str, object]

# DuckDB expands a PIVOT into several statements.
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)
# Either kind can hold a COPY. Without external access, DuckDB still allows its temporary folder
# and the store's own files, so the file system is turned off too. The store is open by then.
_NO_FILES = """
    set temp_directory = ''; set enable_external_access = false;
    set disabled_filesystems = 'LocalFileSystem'; set lock_configuration = true"""
# Seconds for which a query may keep others waiting: far less than they will wait.
LONGEST_TURN = 20.0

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
    "probes": "bot, room, position",
    "verdicts": "experiment, bot, room",
    "scores": "experiment, bot, room, recipe, cap, repeat",
    "model_calls": "created_at, dream, number",
}


def frame(
    store: Store,
    zone: ZoneInfo,
    sql: str,
    parameters: Parameters = (),
    cancel: threading.Event | None = None,
) -> "pd.DataFrame":
    # DuckDB would import it while the store is locked, with other processes waiting.
    import pandas  # noqa: F401

    return _run(store, zone, sql, parameters, lambda result: result.df(), cancel)


def records(
    store: Store, zone: ZoneInfo, sql: str, parameters: Parameters = ()
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and rows, for callers that cannot spare the time to import pandas."""

    def fetch(result: duckdb.DuckDBPyConnection) -> tuple[list[str], list[tuple[Any, ...]]]:
        return _distinct(column[0] for column in result.description), result.fetchall()

    return _run(store, zone, sql, parameters, fetch)


def view(store: Store, zone: ZoneInfo, name: str, **equal: object) -> "pd.DataFrame":
    """One of the views, in its natural order, where each given column has the given value."""
    return frame(store, zone, *view_query(name, equal))


def view_query(name: str, equal: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
    wanted = {column: value for column, value in equal.items() if value is not None}
    where = " and ".join(f"{column} = ${column}" for column in wanted) or "true"
    return f"from {name} where {where} order by {VIEW_ORDER[name]}", wanted


def whose(store: Store, bot: str | None, room: str | None) -> dict[str, object]:
    """The columns that narrow a view. A name takes its stored spelling; a wrong one is an error."""
    names: dict[OwnerKind, str | None] = {"bot": bot, "room": room}
    if not (bot or room):
        return {}
    with store.read() as db:
        return {kind: owners.named(db, kind, name).name for kind, name in names.items() if name}


def messages_by_id(store: Store, zone: ZoneInfo, ids: Sequence[int]) -> "pd.DataFrame":
    sql = (
        "select id, conversation, role, speaker, text, created_at from messages "
        "where list_contains(?::bigint[], id) order by created_at, id"
    )
    return frame(store, zone, sql, [ids])


def runs_by_id(store: Store, zone: ZoneInfo, ids: Sequence[int]) -> list[dict[str, Any]]:
    sql = "from runs where list_contains(?::bigint[], id) order by id"
    columns, rows = records(store, zone, sql, [ids])
    return [dict(zip(columns, row, strict=True)) for row in rows]


@contextmanager
def reading(store: Store, zone: ZoneInfo) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection of its own, so that no setting or object outlives the query."""
    config = OFFLINE | {"python_enable_replacements": False}
    with closing(duckdb.connect(config=config)) as reader, store.detached():
        store.once_free(lambda: reader.execute(f"attach {quoted(store.file)} as lab (read_only)"))
        # Connecting is slow and comes before the lock, but the file must be let go within it.
        with closing(reader):
            reader.execute("set TimeZone = ?", [zone.key])
            reader.execute("use lab; set enable_progress_bar = false")
            yield reader


def night_usage(
    store: Store, experiment_id: int
) -> dict[tuple[Any, ...], tuple[int, float | None]]:
    """Tokens and cost, by owner's name, recipe, cap, repeat and night."""
    # A call that got no reply has no price, which does not make the total unknown.
    query = """
        select coalesce(bot, room), recipe, cap, repeat, night, tokens, cost from nights
        where experiment = ? and tokens > 0"""
    with store.read() as db:
        return {row[:5]: row[5:] for row in db.rows(query, experiment_id)}


def experiment_overview(store: Store, zone: ZoneInfo, experiment_id: int) -> "pd.DataFrame":
    query = """
        select recipe, cap, count(*) as nights, count(*) filter (status = 'failed') as failed,
            count(*) filter (status in ('flagged', 'held')) as flagged,
            sum(changes)::bigint as changes,
            sum(calls)::bigint as calls, sum(paid_calls)::bigint as paid_calls,
            sum(paid_cost) as paid_cost, min(error) as error
        from nights where experiment = ? group by all order by all"""
    return frame(store, zone, query, [experiment_id])


def _distinct(columns: Iterable[str]) -> list[str]:
    """As in a frame, a name that a join repeats gets a number."""
    names: list[str] = []
    for column in columns:
        numbered = (f"{column}_{number}" if number else column for number in count())
        names.append(next(name for name in numbered if name not in names))
    return names


def _run(
    store: Store,
    zone: ZoneInfo,
    sql: str,
    parameters: Parameters,
    fetch: Callable[[duckdb.DuckDBPyConnection], T],
    cancel: threading.Event | None = None,
) -> T:
    with reading(store, zone) as reader:
        try:
            reader.execute(_NO_FILES)
            statements = reader.extract_statements(sql)
            if len(statements) != 1 or statements[0].type not in _READING:
                raise InputError("SQL is read-only here. Give one query, such as a SELECT.")
            return _watched(store, reader, lambda: fetch(reader.execute(sql, parameters)), cancel)
        except duckdb.InterruptException:
            raise BusyError(
                f"The query was stopped, since it ran for over {LONGEST_TURN:.0f} s and another "
                "process needs the store. Narrow it, or run it on a `dreamlab backup`."
            ) from None
        except duckdb.PermissionException:
            raise InputError("SQL here reads only the store, and no other file.") from None
        except duckdb.Error as error:
            message = str(error).partition("LINE")[0].strip()
            if isinstance(error, duckdb.CatalogException):
                message += " `show tables` lists the views."
            raise InputError(message) from None


def _watched(
    store: Store,
    reader: duckdb.DuckDBPyConnection,
    query: Callable[[], T],
    cancel: threading.Event | None,
) -> T:
    """A mistaken join can run for hours, which must not cost anyone a night's dream.

    It gets a thread of its own, since one that works for DuckDB may not notice a Ctrl-C.
    """
    turn_ends = time.monotonic() + LONGEST_TURN
    outcome = in_thread(query)
    try:
        while wait([outcome], 0.2).not_done:
            if cancel and cancel.is_set():
                raise CancelledError("The query was cancelled.")
            if time.monotonic() > turn_ends and store.is_wanted():
                break
    finally:
        while not outcome.done():
            reader.interrupt()
            wait([outcome], 0.2)
    return outcome.result()
