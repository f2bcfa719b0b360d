import pytest

from dreamlab.memory.edits import Edit, apply_edits
from dreamlab.memory.entries import Entry, Memory

MEMORY = Memory(
    (
        Entry(1, "Likes tea", "2025-01", "user", (7,)),
        Entry(2, "Drinks oolong", "2025-06", None, (8,)),
        Entry(5, "Written by the user"),
    ),
    next_id=9,
)
MONTHS = {20: "2026-02", 21: "2026-03", 22: "2024-01"}


def after(*edits):
    return apply_edits(MEMORY, edits, MONTHS, "2026-12")[0]


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (Edit("add", "New", sources=(21, 20)), "New [2026-03]"),
        (Edit("add", "New"), "New [2026-12]"),
        (Edit("add", "New", sources=(999,)), "New [2026-12]"),
        (Edit("add", "New [1999-01]"), "New [2026-12]"),
        (Edit("add", "Two\nlines"), "Two lines [2026-12]"),
        (Edit("confirm", targets=(1,), sources=(20,)), "Likes tea [2026-02]"),
        (Edit("confirm", targets=(1,)), "Likes tea [2026-12]"),
        (Edit("confirm", targets=(1,), sources=(22,)), "Likes tea [2025-01]"),
        (Edit("replace", "Loves tea", (1,)), "Loves tea [2025-01]"),
        (Edit("replace", "Loves tea", (1,), (20,)), "Loves tea [2026-02]"),
        (Edit("replace", "Reworded", (5,)), "Reworded"),
        (Edit("replace", "Likes oolong tea", (1, 2, 5)), "Likes oolong tea [2025-06]"),
    ],
)
def test_only_evidence_sets_a_stamp(edit, line):
    assert line in str(after(edit)).splitlines()


def test_a_merge_keeps_the_first_id_and_all_sources():
    merged = after(Edit("replace", "Likes oolong tea", (2, 1), (20,))).entries
    assert merged[0] == Entry(1, "Likes oolong tea", "2026-02", "user", (7, 8, 20))
    assert len(merged) == 2


def test_an_id_is_never_given_twice():
    memory = after(Edit("remove", targets=(5,)), Edit("add", "New"))
    assert [entry.id for entry in memory.entries] == [1, 2, 9]


def test_size_counts_stamps_and_line_breaks():
    assert MEMORY.size == len("Likes tea [2025-01]\nDrinks oolong [2025-06]\nWritten by the user")
