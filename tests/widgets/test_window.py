from datetime import UTC, datetime, timedelta

import ipywidgets as w
import pytest

from tests.support.world import NOON, said, tell


def june(day, hour=0):
    return datetime(2026, 6, day, hour, tzinfo=UTC)


@pytest.fixture
def night(bot, clock):
    """A dream on the 10th, at a time that no field shows in full."""
    for day in (1, 8, 12, 14):
        tell(bot, f"Said on the {day}", at=june(day, 9))
    clock.now = june(10, 3) + timedelta(seconds=20)
    dream = bot.dream(model="builtin")
    clock.now = NOON
    return dream


def days(digest):
    return [int(text.split()[-1]) for text in said(digest.value)]


def test_the_presets_choose_what_the_digest_reads(night, use):
    window, digest = use("Window"), use("Digest")
    assert window.value == (night.window[1], NOON) and days(digest) == [12, 14]
    window.press("All")
    assert window.value == (None, NOON) and days(digest) == [1, 8, 12, 14]
    window.pick("A past dream's window", "Dream 1, 2026-06-10")
    assert window.value == night.window and days(digest) == [1, 8]
    window.press("Since the last dream")
    assert days(digest) == [12, 14]
    assert window.control("A past dream's window").label == "none"


def test_the_chart_marks_past_dreams_and_the_cutoff(night, use):
    window = use("Window")
    assert "Dream 1, 2026-06-10 03:00" in window.texts("text title")
    assert window.texts("text.strong")[0].startswith("cutoff")
    assert len(window.texts("rect.faint")) == 2 and len(window.texts("rect.info")) == 4


def test_typing_one_end_leaves_the_other_exactly_as_it_was(night, use):
    window, digest = use("Window"), use("Digest")
    window.fill("Until", "2026-06-13")
    assert window.value == (night.window[1], june(13)) and days(digest) == [12]
    window.fill("From", "8d")
    assert window.value == (NOON - timedelta(days=8), june(13))
    assert window.control("From").value == "2026-06-07 12:00"


def test_the_slider_moves_only_the_end_that_is_dragged(night, use):
    window, digest = use("Window"), use("Digest")
    slider = window.only(w.IntRangeSlider)
    low, high = slider.value
    slider.value = (low, high - 16)
    assert window.value[0] == night.window[1] and days(digest) == [12]
    end = window.value[1]
    slider.value = (0, high - 16)
    assert window.value == (june(1), end) and days(digest) == [1, 8, 12]


@pytest.mark.parametrize(
    ("typed", "cause"), [("last tuesday", "Cannot read"), ("2027-01-01", "not before its end")]
)
def test_a_bad_time_is_explained_and_nothing_runs_until_it_is_mended(
    night, use, server, typed, cause
):
    window, dream = use("Window"), use("Dream")
    window.fill("From", typed)
    assert cause in window.errors and window.texts("rect.info")
    assert window.control("From").value == typed
    dream.press("Preview")
    assert cause in dream.errors and not server.requests
    window.fill("From", "2026-06-13")
    assert not window.errors and "Next: 1 conversation" in dream.text


def test_a_broken_recipe_leaves_the_window_in_view(night, use):
    window = use("Window")
    use("Recipe").fill("Prompt", "{{ broken")
    window.press("All")
    assert not window.errors and window.value == (None, NOON)
