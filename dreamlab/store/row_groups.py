"""Keeping a write's cost independent of what was written before.

Each commit that inserts starts a new row group. Left to itself, DuckDB merges a table's last 2,048
rows at every checkpoint, and so compresses them anew however long they are. That is turned off,
and `merge_small` does it instead: now and then, and never to a group that is large in bytes.
"""

from typing import NamedTuple

from dreamlab.store.session import Session

# A checkpoint holds whole row groups in memory, which for long messages is gigabytes by default.
MOST_ROWS = 16384
# DuckDB's default. A group of a few short rows touches up to four.
BLOCK_BYTES = 256 * 1024
FULL_BLOCKS = 8
WRITES_BETWEEN_MERGES = 32


class RowGroup(NamedTuple):
    # Rowids. Those of deleted rows count too.
    start: int
    stop: int
    blocks: frozenset[int]
    # A hash of where each column lies, and of the values that are too uniform to need a block.
    layout: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


def of_table(db: Session, table: str) -> list[RowGroup]:
    query = f"""
        select sum(count) filter (column_path = '[0]'),
            list_distinct(list(block_id) || flatten(list(additional_block_ids))),
            sum(hash(column_path, start, count, compression, stats::text, block_id, block_offset))
        from pragma_storage_info('{table}') group by row_group_id order by row_group_id"""
    groups: list[RowGroup] = []
    for rows, blocks, layout in db.rows(query):
        start = groups[-1].stop if groups else 0
        groups.append(RowGroup(start, start + rows, frozenset(blocks) - {-1}, layout))
    return groups


def merge_small(db: Session) -> None:
    """Move each table's last rows to one new group, in their order. DuckDB drops emptied groups."""
    for table in db.column(
        "select 'lab.' || schema_name || '.' || table_name from duckdb_tables() "
        "where database_name = 'lab' and estimated_size > 1"
    ):
        merged: list[RowGroup] = []
        for group in reversed(of_table(db, table)):
            rows = sum(each.rows for each in merged)
            # A group waits for its like, so that a row is rewritten only a few times.
            waits = merged and group.rows > max(2 * rows, WRITES_BETWEEN_MERGES)
            if waits or len(group.blocks) >= FULL_BLOCKS or rows + group.rows > MOST_ROWS:
                break
            merged.append(group)
        if len(merged) > 1:
            moved = f"from {table} where rowid >= {merged[-1].start} and rowid < {merged[0].stop}"
            db.run(f"insert into {table} {moved}; delete {moved}")
