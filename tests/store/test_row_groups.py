"""Writes and rewrites leave alone the rows that they need not touch, and lose none."""

import random

import pytest

from dreamlab.store import copying, database, row_groups

TABLE = "lab.store.texts"


@pytest.fixture
def store(lab):
    return lab._runtime.store


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


def add(store, *texts):
    with store.write() as db:
        for text in texts:
            db.insert("texts", name=text[:8], text=text)


def run(store, *statements):
    for sql in statements:
        with store.write() as db:
            db.run(sql)


def groups(store):
    with store.read() as db:
        return row_groups.of_table(db, TABLE)


def texts(store):
    with store.read() as db:
        return db.rows(f"from {TABLE}")


def test_short_writes_are_merged_in_order_and_long_rows_stay_where_they_are(store, monkeypatch):
    monkeypatch.setattr(row_groups, "WRITES_BETWEEN_MERGES", 4)
    add(store, long := noise(5_000_000))
    (before,) = groups(store)
    for number in range(20):
        add(store, str(number))
    first, *later = groups(store)
    assert first == before and len(later) < 8
    assert [text for _, text in texts(store)] == [long, *map(str, range(20))]


def test_a_rewrite_keeps_long_rows_in_groups_of_their_own(store):
    for seed in range(2):
        add(store, noise(5_000_000, seed))
    add(store, "one")
    add(store, "two")
    before = texts(store)
    store.rewrite()
    assert texts(store) == before and [group.rows for group in groups(store)] == [1, 1, 2]


# Twice, so that a column may come back to the block that it had, with the same least and greatest.
SWAPS = [f"update {TABLE} set text = reverse(text) where name = '{name}'" for name in "bc"]
MEANWHILE = {
    "nothing": [],
    "an insert": [f"insert into {TABLE} values ('z', 'new')"],
    "a deleted row": [f"delete from {TABLE} where name = 'b'"],
    "a deleted group": [f"delete from {TABLE} where name in ('a', 'b', 'c', 'd')"],
    "an emptied table": [f"delete from {TABLE}"],
    "updates": SWAPS,
    "a uniform column": ["update store.counters set last = last + 1"] * 2,
    "the end of a long text": [
        f"update {TABLE} set text = text[:-2] || '{end}' where name = 'e'" for end in "xy"
    ],
}


@pytest.mark.parametrize("statements", MEANWHILE.values(), ids=MEANWHILE)
def test_a_rewrite_catches_up_with_each_snapshot(lab, store, monkeypatch, statements):
    run(
        store,
        f"insert into {TABLE} values ('a', 'a'), ('b', 'mn'), ('c', 'op'), ('d', 'z')",
        f"insert into {TABLE} values ('e', '{noise(600_000)}')",
        "insert into store.counters values ('count', 1)",
    )
    apply, rounds, expected = copying.apply, [], []

    def rows():
        with store.read() as db:
            return db.rows(f"from {TABLE}"), db.rows("from store.counters")

    def meanwhile(db, changes):
        apply(db, changes)
        rounds.append(copying.size(changes))
        if len(rounds) <= 2:
            run(store, *statements)
            expected.append(rows())

    monkeypatch.setattr(database, "_COPIED_UNDER_LOCK", -1)
    monkeypatch.setattr(database, "_MOST_SNAPSHOTS", 2)
    monkeypatch.setattr(copying, "apply", meanwhile)
    store.rewrite()

    assert rows() == expected[-1]
    assert statements or rounds[1:] == [0, 0]
    assert [file.name for file in lab.home.glob("*.duckdb*")] == ["dreamlab.duckdb"]
