"""One transaction. It hands out values only, since a live cursor would keep the file open."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import msgspec


def to_text(value: object) -> str:
    """As JSON, for the columns that hold a whole record."""
    return msgspec.json.encode(value).decode()


class Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection, writable: bool) -> None:
        self._connection = connection
        self.writable = writable

    def run(self, sql: str, *parameters: object) -> None:
        self._execute(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._execute(sql, parameters).fetchall()

    def _execute(self, sql: str, parameters: Sequence[object]) -> duckdb.DuckDBPyConnection:
        for text in parameters:
            if isinstance(text, str) and not text.isascii():
                text.encode()  # DuckDB's own error for a lone surrogate does not say so.
        return self._connection.execute(sql, parameters)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(sql, *parameters)), None)

    def insert(self, table: str, **values: object) -> None:
        names, marks = ", ".join(f'"{name}"' for name in values), ", ".join("?" * len(values))
        self.run(f"insert into store.{table} ({names}) values ({marks})", *values.values())

    def update(self, table: str, row_id: int, **values: object) -> None:
        changes = ", ".join(f'"{name}" = ?' for name in values)
        self.run(f"update store.{table} set {changes} where id = ?", *values.values(), row_id)

    def insert_many(self, table: str, types: Mapping[str, str], rows: Sequence[object]) -> None:
        """In one statement: `executemany` is some fifty times slower."""
        if rows:
            self.run(f"insert into store.{table} by name {unpacked(types)}", to_text(rows))

    def take_ids(self, counter: str, count: int = 1) -> int:
        """The first of `count` new numbers. None is given twice, whatever gets deleted."""
        taken = "update store.counters set last = last + ? where name = ? returning last"
        if (last := self.value(taken, count, counter)) is None:
            self.insert("counters", name=counter, last=count)
            return 1
        return int(last) - count + 1

    def last_id(self, counter: str) -> int:
        return self.value("select last from store.counters where name = ?", counter) or 0


def unpacked(types: Mapping[str, str]) -> str:
    """A query whose rows are the objects in its one parameter, a JSON array."""
    return f"select unnest(row) from (select unnest(from_json(?, '[{to_text(types)}]')) as row)"
