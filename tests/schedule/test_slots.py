"""When daily dreams come due. With nothing unread a slot is skipped, and starts no process."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import dreamlab
from dreamlab.errors import InputError
from dreamlab.schedule import tick
from tests.support.model_server import edits
from tests.support.scheduling import limit
from tests.support.world import NOON, Clock, tell

TONIGHT = NOON + timedelta(hours=15)
DAY = timedelta(days=1)


def slots(lab):
    return [run.slot for run in tick(lab)]


@pytest.mark.parametrize(
    ("zone", "cron", "day", "expected"),
    [
        # 03:00 does not exist, so it is 04:00; then it comes twice, and the first counts.
        ("Europe/Helsinki", "0 3 * * *", "2026-03-29", ["03:00+0200", "04:00+0300", "03:00+0300"]),
        ("Europe/Helsinki", "0 3 * * *", "2026-10-25", ["03:00+0300", "03:00+0300", "03:00+0200"]),
        ("America/New_York", "0 3 * * *", "2026-03-08", ["03:00-0500", "03:00-0400", "03:00-0400"]),
        ("America/New_York", "0 3 * * *", "2026-11-01", ["03:00-0400", "03:00-0500", "03:00-0500"]),
        ("America/New_York", "0 2 * * *", "2026-03-08", ["02:00-0500", "03:00-0400", "02:00-0400"]),
        ("America/New_York", "0 1 * * *", "2026-11-01", ["01:00-0400", "01:00-0400", "01:00-0500"]),
    ],
)
def test_each_night_fires_once_when_the_clocks_change(tmp_path, zone, cron, day, expected):
    change = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    clock = Clock((change - DAY).astimezone(UTC))
    lab = dreamlab.Lab(tmp_path, timezone=zone, clock=clock)
    lab.add_bot("ada", schedule=cron)
    fired = []
    for midnight in (change - DAY, change, change + DAY):
        for hours in range(1, 6):
            clock.now = midnight.astimezone(UTC) + timedelta(hours=hours)
            fired += [f"{run.started_at.astimezone(lab.zone):%H:%M%z}" for run in tick(lab)]
    assert fired == expected


def test_a_slot_caught_up_inside_the_repeated_hour_does_not_fire_again(tmp_path):
    clock = Clock(datetime(2026, 10, 24, 12, tzinfo=UTC))
    lab = dreamlab.Lab(tmp_path, timezone="Europe/Helsinki", clock=clock)
    lab.add_bot("ada", schedule="30 3 * * *")
    clock.now = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    assert slots(lab) == [datetime(2026, 10, 25, 0, 30, tzinfo=UTC)]
    clock.advance(minutes=25)
    assert slots(lab) == []


def test_a_weeks_downtime_catches_up_once(lab, clock):
    bot = lab.add_bot("ada")
    clock.advance(days=7)
    assert (slots(lab), slots(lab)) == ([TONIGHT], [])
    assert bot.status().next_run == TONIGHT + 7 * DAY


def test_a_bot_created_after_todays_slot_waits_for_tomorrows(lab, clock):
    lab.add_bot("ada")
    assert slots(lab) == []
    clock.now = TONIGHT - timedelta(milliseconds=1)
    assert slots(lab) == []
    clock.now = TONIGHT
    assert slots(lab) == [TONIGHT]


def test_a_slot_with_nothing_unread_is_skipped_with_no_model_call_or_post(lab, bot, server, clock):
    clock.advance(days=1)
    assert [(run.status, run.detail) for run in tick(lab)] == [
        ("skipped", "There was nothing unread.")
    ]
    assert (server.requests, bot.dreams(), len(lab.frames.messages())) == ([], [], 0)
    assert bot.status().scheduler_last_seen == clock.now


@pytest.mark.parametrize(
    ("switch", "still_run"), [("workspace", []), ("ada", ["bo"]), ("crew", ["ada", "bo"])]
)
def test_each_switch_stops_its_own_dreams_and_they_catch_up_once(lab, clock, switch, still_run):
    ada, _ = lab.add_bot("ada"), lab.add_bot("bo")
    crew = lab.add_room("crew", ["ada", "bo"], main_bot="ada")
    turn = {
        "workspace": lab._runtime.workspace.change_settings,
        "ada": ada.configure,
        "crew": crew.configure,
    }[switch]
    turn(dreaming=False)
    clock.advance(days=3)
    tick(lab)
    assert list(lab.sql("select coalesce(bot, room) as name from runs").name) == still_run
    assert not crew.status().enabled
    turn(dreaming=True)
    assert slots(lab) == [TONIGHT] * (3 - len(still_run))


def test_a_room_dreams_daily_at_its_main_bots_time_or_its_own_and_never_without_one(lab, clock):
    lab.add_bot("wyn", recipe="wyn360", schedule="0 5 * * *")
    lab.add_room("led", ["wyn"], main_bot="wyn")
    lab.add_room("own", ["wyn"], main_bot="wyn").configure(schedule="0 4 * * *")
    lab.add_room("leaderless", ["wyn"])
    clock.advance(days=1)
    tick(lab)
    runs = lab.frames.runs()
    assert dict(zip(runs.room, runs.slot.dt.hour, strict=True)) == {"led": 5, "own": 4}


def test_a_held_dream_pauses_the_slots_until_it_is_settled(lab, bot, server, clock):
    bot.memory.set("Tea\nCats\nRust\nLeeds\nChess\nJazz")
    tell(bot, "Forget most of it")
    server.play(edits({"op": "remove", "ids": [1, 2, 3, 4, 5]}))
    held = bot.dream()
    clock.advance(days=2)
    assert slots(lab) == []
    assert f"held dream {held.id}" in bot.status().closed_gate
    held.apply()
    assert slots(lab) == [TONIGHT]


def test_a_clock_set_back_repeats_no_slot_and_one_that_was_years_ahead_stops_none(lab, clock):
    lab.add_bot("ada")
    clock.now = TONIGHT
    assert slots(lab) == [TONIGHT]
    for minutes in (-30, 60):
        clock.advance(minutes=minutes)
        assert slots(lab) == []
    clock.advance(days=3000)
    assert len(slots(lab)) == 1
    clock.now = TONIGHT + DAY
    assert (len(slots(lab)), slots(lab)) == (1, [])


def test_old_runs_go_but_the_last_stays_so_that_its_slot_does_not_fire_again(lab, clock):
    bot = lab.add_bot("ada")
    limit(lab, keep_days=2)
    folder = lab._runtime.workspace.runs_of(bot._id)
    folder.mkdir()
    for _ in range(5):
        clock.advance(days=1)
        (run,) = tick(lab)
        for suffix in (".ipynb", ".html"):
            (folder / f"{run.id}{suffix}").touch()
    assert list(lab.frames.runs().id) == [3, 4, 5]
    assert sorted(file.stem for file in folder.iterdir()) == list("334455")
    bot.configure(dreaming=False)
    clock.advance(days=9)
    tick(lab)
    assert list(lab.frames.runs().id) == [5]
    assert (lab.home / "runs/index.html").read_text().count("<a href") == 1


@pytest.mark.parametrize("cron", ["0 3 * * * *", "0 3 * *", "@daily", "0 3 30 2 *", "61 3 * * *"])
def test_a_cron_that_is_not_five_fields_that_fire_is_refused(lab, cron):
    with pytest.raises(InputError, match="03:00 daily is"):
        lab.add_bot("ada", schedule=cron)


def test_a_bot_that_was_made_under_a_clock_that_was_ahead_has_its_slots(lab, clock):
    clock.advance(days=359)
    lab.add_bot("ada")
    clock.now = NOON
    assert (slots(lab), slots(lab)) == ([TONIGHT - DAY], [])
    clock.advance(days=1)
    assert slots(lab) == [TONIGHT]


def test_deleting_a_room_leaves_the_index_with_the_runs_of_others(lab, clock):
    room = lab.add_room("crew", main_bot=lab.add_bot("juniper"))
    clock.advance(days=1)
    tick(lab)
    index = lab.home / "runs/index.html"
    assert "crew" in index.read_text()
    room.delete()
    assert "juniper" in index.read_text() and "crew" not in index.read_text()
