from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.memory.diff import Change, diff
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.word_diff import Word


def memory(*entries):
    return Memory(tuple(Entry(*entry) for entry in entries))


def cited(entry_id, text, *sources):
    return entry_id, text, None, None, sources


def story(before, after, **options):
    changes = diff(before, after, **options).changes
    return [(c.kind, [e.id for e in c.before], c.after and c.after.id) for c in changes]


def test_the_same_text_and_stamp_is_unchanged_whatever_the_id_pin_or_kind():
    result = diff(memory((1, "Likes tea")), memory((7, "Likes tea", None, "user", (), True)))
    assert not result
    assert [entry.id for entry in result.unchanged] == [7]


def test_entries_are_followed_by_id():
    before = memory((1, "Lives in Oslo"), (2, "Has a cat", "2026-01"), (3, "Runs daily"))
    after = memory((1, "Moved to Rome"), (2, "Has a cat", "2026-05"), (4, "Plays chess"))
    result = diff(before, after)
    assert result.counts == {"added": 1, "removed": 1, "reworded": 1, "merged": 0, "restamped": 1}
    assert (result.size_before, result.size_after) == (before.size, after.size)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Prefers uv to pip", "Prefers uv over pip for Python projects"),
        ("喜欢在早上喝绿茶", "喜欢在早上喝红茶"),
    ],
)
def test_an_entry_removed_and_added_in_other_words_is_reworded(old, new):
    assert story(memory((1, old)), memory((2, new))) == [("reworded", [1], 2)]


def test_entries_that_share_only_their_opening_stay_apart():
    changes = story(memory((1, "Prefers tea")), memory((2, "Prefers vim")))
    assert changes == [("added", [], 2), ("removed", [1], None)]


@pytest.mark.parametrize("heir", [1, 3])
def test_a_merge_is_known_by_its_words(heir):
    before = memory((1, "Tests with pytest"), (2, "Lints with ruff"))
    after = memory((heir, "Tests with pytest and lints with ruff"))
    assert story(before, after) == [("merged", [1, 2], heir)]


def test_a_merge_in_new_words_is_known_by_its_sources():
    before = memory(cited(1, "Has a cat", 10), cited(2, "Has a dog", 11))
    assert story(before, memory(cited(1, "Keeps two pets", 10, 11))) == [("merged", [1, 2], 1)]


def test_a_removal_from_the_same_message_is_no_merge():
    before = memory(cited(1, "Has a cat", 10), cited(2, "Has a dog", 11), cited(3, "Skis", 11))
    after = memory(cited(1, "Has a cat and a dog", 10, 11))
    assert story(before, after) == [("merged", [1, 2], 1), ("removed", [3], None)]


def test_dropping_a_contradicted_entry_is_no_merge():
    before = memory((1, "Drinks coffee at work"), (2, "Drinks tea at work"))
    after = memory((1, "Drinks black coffee at work"))
    assert story(before, after) == [("reworded", [1], 1), ("removed", [2], None)]


def test_known_merges_win_over_inference_and_may_chain():
    before = memory((1, "Has a cat"), (2, "Has a dog"), (3, "Has a fish"))
    after = memory((1, "Keeps pets"), (4, "Has a dog"))
    changes = story(before, after, merges=[(2, 3), (1, 2)])
    assert changes == [("merged", [1, 2, 3], 1), ("added", [], 4)]


def test_ids_mean_nothing_across_lineages():
    changes = story(memory((1, "Has a cat")), memory((1, "Plays chess")), same_lineage=False)
    assert changes == [("added", [], 1), ("removed", [1], None)]


@pytest.mark.parametrize(
    ("start", "old", "new", "end"),
    [("Drinks ", "green tea", "coffee", ", daily"), ("喜欢喝", "绿", "红", "茶。")],
)
def test_only_the_words_that_differ_are_marked(start, old, new, end):
    change = Change("reworded", (Entry(1, start + old + end),), Entry(1, start + new + end))
    assert change.words() == (
        [[Word(start, False), Word(old, True), Word(end, False)]],
        [Word(start, False), Word(new, True), Word(end, False)],
    )


@given(st.lists(st.text(), max_size=3), st.text())
def test_runs_join_to_the_exact_text(olds, new):
    old_runs, new_runs = Change("merged", tuple(Entry(1, o) for o in olds), Entry(1, new)).words()
    assert ["".join(word.text for word in runs) for runs in [*old_runs, new_runs]] == [*olds, new]


ids = st.integers(1, 8)
texts = st.lists(st.sampled_from(["Prefers", "tea", "cat", "chess", "茶"]), max_size=4).map(
    " ".join
)
entries = st.builds(
    Entry, ids, texts, st.sampled_from([None, "2026-01"]), sources=st.lists(ids).map(tuple)
)
memories = st.lists(entries, unique_by=lambda entry: entry.id).map(tuple).map(Memory)


@given(memories, memories, st.lists(st.lists(ids, max_size=3).map(tuple)), st.booleans())
def test_every_entry_of_both_sides_appears_exactly_once(before, after, merges, same_lineage):
    result = diff(before, after, merges, same_lineage)
    olds = [entry for change in result.changes for entry in change.before]
    news = [change.after for change in result.changes if change.after]
    assert len(set(olds)) == len(olds)
    assert set(olds) <= set(before.entries)
    assert Counter(map(str, [*olds, *result.unchanged])) == Counter(map(str, before.entries))
    assert Counter([*news, *result.unchanged]) == Counter(after.entries)


def test_two_thousand_similar_entries_are_each_paired_with_their_own():
    before = memory(*((n, f"Deploys service s{n} on Fridays") for n in range(2000)))
    after = memory(*((n + 2000, f"Deploys service s{n} on Mondays") for n in range(2000)))
    changes = story(before, after)
    assert changes == [("reworded", [n], n + 2000) for n in range(2000)]
