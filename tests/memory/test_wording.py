import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.memory.wording import content_words, restates


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("I prefer uv over pip", "Prefers uv to pip"),
        ("The user really prefers uv to pip.", "prefers UV to pip"),
        ("I don't eat meat", "Does not eat meat"),
        ("I’m a nurse!", "User is a nurse"),
        ("I always use `ruff`", "Always uses ruff"),
        ("My sister lives in Lyon", "The user's sister lives in Lyon"),
        ("Is left-handed", "is left handed"),
        ("Живёт в Москве.", "живёт в москве"),
        ("喜欢喝茶。", "喜欢喝茶"),
    ],
)
def test_plain_restatements_are_the_same(a, b):
    assert restates(a, b)
    assert restates(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Likes tea", "Doesn't like tea"),
        ("Prefers uv to pip", "Prefers pip to uv"),
        ("Uses Python 3.11", "Uses Python 3.1"),
        ("Keeps it at -5", "Keeps it at 5"),
        ("Opted in", "Opted out"),
        ("Runs before work", "Runs after work"),
        ("Writes C", "Writes C++"),
        ("Writes C#", "Writes C++"),
        ("He is a nurse", "She is a nurse"),
        ("Ana has a cat", "Has a cat"),
        ("Lives in Rome", "Lived in Rome"),
        ("Uses http", "Uses https"),
        ("Has a few friends", "Has few friends"),
        ("Wants x < 3", "Wants x > 3"),
        ("Pays $5", "Pays €5"),
        ("Passes -r", "Passes -R"),
        ("Flies to Oslo", "Flies from Oslo"),
        ("Likes 🐈", "Likes 🐕"),
        ("喜欢茶", "不喜欢茶"),
        ("दिन", "दान"),
    ],
)
def test_a_small_difference_in_meaning_keeps_texts_apart(a, b):
    assert not restates(a, b)


def test_no_published_contradiction_is_a_restatement(shared):
    lines = (shared / "contradictions.jsonl").read_text().splitlines()
    pairs = [json.loads(line) for line in lines]
    assert len(pairs) == 500
    assert [pair for pair in pairs if restates(pair["a"], pair["b"])] == []


@given(st.text())
def test_any_text_restates_itself(text):
    assert restates(text, text)


def test_content_words_are_stems_in_order_with_negation_kept():
    assert content_words("She doesn't like Ana's paintings.") == ("not", "like", "ana", "paint")


def test_content_words_come_from_any_script():
    assert content_words("Чай, हिन्दी, 绿茶, C++") == ("чай", "हिन्दी", "绿", "茶", "c++")
