"""Bringing a copy of the store up to date, without reading the rows that it has already.

The copy is attached as `lab`, the store as `now`, and the snapshot that the copy equals as `was`.
"""

from collections.abc import Set
from itertools import count
from pathlib import Path
from typing import NamedTuple

from dreamlab.store import migrations, row_groups
from dreamlab.store.row_groups import BLOCK_BYTES, FULL_BLOCKS, RowGroup
from dreamlab.store.session import Session

_HEADER_BYTES = 3 * 4096

# By table.
Layout = dict[str, list[RowGroup]]


class Change(NamedTuple):
    """A table is copied again from its first changed row group on, which keeps its order."""

    table: str
    start: int
    groups: list[RowGroup]


def equal_blocks(one: Path, other: Path) -> set[int]:
    """DuckDB reuses a free block, so that its number alone does not tell what it holds."""
    equal = set()
    with one.open("rb") as first, other.open("rb") as second:
        first.seek(_HEADER_BYTES)
        second.seek(_HEADER_BYTES)
        for number in count():
            if not (block := first.read(BLOCK_BYTES)):
                break
            if block == second.read(BLOCK_BYTES):
                equal.add(number)
    return equal


def layout(db: Session) -> Layout:
    return {name: row_groups.of_table(db, f"now.{name}") for name in migrations.tables(db)}


def changes(db: Session, was: Layout, now: Layout, equal: Set[int]) -> list[Change]:
    found = []
    for table, groups in now.items():
        start = 0
        for old, new in zip(was.get(table, ()), groups, strict=False):
            if old != new or not new.blocks <= equal:
                break
            start = new.stop
        start = start and _first_deleted(db, table, start)
        found.append(Change(table, start, [each for each in groups if each.stop > start]))
    return found


def _first_deleted(db: Session, table: str, stop: int) -> int:
    """Else `stop`. Deleting a row changes no block, and counting is faster than finding which."""
    was, now = (f"from {name}.{table} where rowid < {stop}" for name in ("was", "now"))
    if db.value(f"select (select count(*) {was}) = (select count(*) {now})"):
        return stop
    return int(db.value(f"select min(rowid) from (select rowid {was} except select rowid {now})"))


def size(found: list[Change]) -> int:
    """In bytes, as stored."""
    used = {block for change in found for group in change.groups for block in group.blocks}
    return len(used) * BLOCK_BYTES


def apply(db: Session, found: list[Change]) -> None:
    for table, start, groups in found:
        kept = db.value(f"select count(*) from now.{table} where rowid < ?", start)
        if stale := db.value(f"select count(*) from lab.{table}") - kept:
            last = f"select rowid from lab.{table} order by rowid desc limit {stale}"
            db.run(f"delete from lab.{table} where rowid in ({last})")
        rest = f"insert into lab.{table} by name from now.{table} where rowid >= ?"
        blocks: set[int] = set()
        # A checkpoint ends a row group, which would otherwise grow to any number of bytes.
        for group in groups[:-1]:
            blocks |= group.blocks
            if len(blocks) >= FULL_BLOCKS:
                db.run(f"{rest} and rowid < ?", start, group.stop)
                db.run("checkpoint lab")
                start, blocks = group.stop, set()
        if groups:
            db.run(rest, start)
    db.run("checkpoint lab")
