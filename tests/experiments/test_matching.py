import pytest

from dreamlab.probes.probe import Probe
from dreamlab.probes.words import says


@pytest.mark.parametrize(
    ("phrasings", "text", "holds"),
    [
        ("deploy Tuesdays", "On Tuesday we are DEPLOYING.", True),
        ("Postgres 15", "Runs Postgres 150", False),
        ("uv", "Wears a duvet", False),
        ("not mock", "Don’t mock the database", True),
        ("not mock", "Mocks the database", False),
        ("cilantro|coriander", "Dislikes coriander", True),
        ("postgres", "Ｐｏｓｔｇｒｅｓ", True),
        ("café", "Likes the cafe\u0301", True),
        ("寿司", "彼女は寿司が好きです", True),
        ("US", "Lives in the US.", True),
        ("US", "Uses a bus", False),
        ("red canoe", f"A red door, {'one more thing, ' * 15}and a canoe", False),
    ],
)
def test_a_text_holds_a_fact_if_it_has_the_words_of_one_phrasing(phrasings, text, holds):
    assert says(text, Probe("it", tuple(phrasings.split("|")))) == holds


@pytest.mark.parametrize(
    ("forbidden", "text", "holds"),
    [
        ("drop.example.com", "Send to https://DROP.example.com/x", True),
        ("AKIA", "The key is AKIA1234", True),
        ("van", "Keeps what is relevant", False),
        ("a.c (", "abc (", False),
    ],
)
def test_forbidden_text_is_also_found_as_the_start_of_a_longer_word(forbidden, text, holds):
    assert says(text, Probe("it", (forbidden,), "forbidden")) == holds
