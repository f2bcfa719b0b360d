from datetime import date, timedelta

import pytest

import dreamlab
from dreamlab.errors import InputError, NotFoundError, RefusedError
from tests.support.model_server import Fails, digest_of, edits
from tests.support.world import NOON, lines, tell


def texts(days):
    return [day.text for day in days]


def stored(lab):
    """SQL only reads, so it shows what is there without removing anything."""
    return lab.sql("select text from notes order by created_at").text.tolist()


def test_notes_go_by_the_local_day(tmp_path, clock):
    bot = dreamlab.Lab(tmp_path / "lab", timezone="Pacific/Auckland", clock=clock).add_bot("ada")
    clock.advance(seconds=-1)
    bot.note("one")
    bot.note("  two\n")
    clock.advance(seconds=1)
    bot.note("after midnight")
    assert [(each.day, each.text) for each in bot.notes()] == [
        (date(2026, 6, 15), "one\ntwo"),
        (date(2026, 6, 16), "after midnight"),
    ]


def test_a_day_holds_4000_characters_and_nothing_is_cut_to_fit(bot, clock):
    bot.note("語" * 3998)
    with pytest.raises(RefusedError, match=r"4,001 characters; the cap is 4,000"):
        bot.note("ab")
    bot.note(" a ")
    clock.advance(days=1)
    bot.note("b" * 4000)
    assert texts(bot.notes()) == ["語" * 3998 + "\na", "b" * 4000]


@pytest.mark.parametrize("text", [" \n", "half a pair \ud83d"])
def test_a_note_needs_sound_text(bot, text):
    with pytest.raises(InputError):
        bot.note(text)
    assert bot.notes() == []


def test_the_cap_and_the_retention_are_settings(lab, bot, clock):
    with (lab.home / "dreamlab.toml").open("a") as settings:
        settings.write("note_chars = 5\nnote_days = 1\n")
    with pytest.raises(RefusedError, match="the cap is 5"):
        bot.note("sixsix")
    bot.note("short")
    clock.advance(days=2)
    assert bot.notes() == []


def test_a_dream_reads_notes_first_and_leaves_them_in_place(bot, server, clock):
    tell(bot, "Hello")
    bot.note("Wants small pull requests")
    clock.advance(seconds=1)
    assert lines(bot) == []
    server.play(edits("Wants small pull requests"))

    bot.dream()

    first, *_ = digest_of(server.requests[0]).items()
    assert first == (
        "notes",
        [{"id": "n1", "day": "2026-06-15", "text": "Wants small pull requests"}],
    )
    assert lines(bot) == ["Wants small pull requests [2026-06]"]
    assert texts(bot.notes()) == ["Wants small pull requests"]


def test_notes_come_in_whole_days_from_the_day_of_the_last_successful_dream(bot, server, clock):
    bot.note("the day before")
    clock.advance(days=1)
    bot.note("before the dream")
    clock.advance(hours=1)
    bot.dream()
    clock.advance(days=1)
    bot.note("the day after")
    server.play(Fails(401))
    with pytest.raises(dreamlab.DreamError):
        bot.dream()
    clock.advance(days=1)
    assert texts(bot.digest().notes) == ["before the dream", "the day after"]


def test_a_picked_window_reads_the_days_that_it_touches(bot, clock):
    for day in range(15, 19):
        bot.note(f"June {day}")
        clock.advance(days=1)
    touching = bot.digest(since="2026-06-16T23:00", until="2026-06-17T01:00")
    assert texts(touching.notes) == ["June 16", "June 17"]
    assert texts(bot.digest(since="2026-06-16", until="2026-06-17").notes) == ["June 16"]


@pytest.mark.parametrize(
    "deed",
    [
        pytest.param(lambda lab, bot: bot.notes(), id="read"),
        pytest.param(lambda lab, bot: lab.frames.notes(), id="listed"),
        pytest.param(lambda lab, bot: bot.note("new"), id="added"),
        pytest.param(lambda lab, bot: bot.set_notes("today", "new"), id="rewritten"),
        pytest.param(lambda lab, bot: bot.dream(), id="dream"),
        pytest.param(lambda lab, bot: bot.dream(until=NOON + timedelta(1)), id="old window"),
    ],
)
def test_a_day_stays_for_30_days_and_goes_on_the_31st(lab, bot, server, clock, deed):
    bot.note("31 days old")
    clock.advance(days=1)
    bot.note("30 days old")
    clock.advance(days=30)
    deed(lab, bot)
    assert [text for text in stored(lab) if text != "new"] == ["30 days old"]
    assert "31 days old" not in server.heard


def test_previews_digests_and_jobs_remove_nothing(lab, bot, clock):
    bot.note("old")
    clock.advance(days=31)
    assert bot.digest().notes == bot.preview().digests[0].notes == ()
    with bot.job():
        assert bot.notes() == []
    assert stored(lab) == ["old"]


def test_each_addition_keeps_its_time_so_a_day_can_be_seen_as_it_stood(lab, bot, clock):
    bot.note("noon")
    clock.advance(hours=6)
    bot.note("evening")
    assert lab.frames.notes().created_at.tolist() == [NOON, clock.now]
    clock.now = NOON + timedelta(hours=3)
    assert texts(bot.digest().notes) == ["noon"]


def test_a_credential_in_a_note_reaches_no_model(bot, server, clock):
    bot.note("The key is sk-proj-" + "Zq9x" * 12)
    clock.advance(seconds=1)
    bot.dream()
    assert digest_of(server.requests[0])["notes"][0]["text"] == "The key is [masked]"


@pytest.mark.parametrize("day", [date(2026, 6, 15), NOON, "2026-06-15", "yesterday"])
def test_a_day_can_be_rewritten_or_cleared(bot, clock, day):
    bot.note("wrong")
    clock.advance(days=1)
    bot.note("other day")
    bot.set_notes(day, "right")
    assert texts(bot.notes()) == ["right", "other day"]
    bot.set_notes(day, "")
    assert texts(bot.notes()) == ["other day"]


def test_a_rewrite_keeps_to_the_cap_the_retention_and_a_standing_bot(bot):
    bot.note("kept")
    with pytest.raises(RefusedError, match="4,001"):
        bot.set_notes("today", "x" * 4001)
    for day in ("2026-05-15", "2026-06-16"):
        with pytest.raises(InputError, match="from 2026-05-16 to today"):
            bot.set_notes(day, "text")
    assert texts(bot.notes()) == ["kept"]
    bot.delete()
    with pytest.raises(NotFoundError):
        bot.set_notes("today", "orphan")
