"""What follows a failure, and in what order things start. Runs are ended by hand, in no process."""

from datetime import timedelta

import pytest

from dreamlab.schedule import agenda, tick
from tests.support.scheduling import DAILY, add_job, limit
from tests.support.world import NOON, tell

TONIGHT = NOON + timedelta(hours=15)


def due(lab):
    with lab._runtime.store.read() as db:
        return agenda.due(lab._runtime, db, ())


def end_what_is_due(lab, status="failed"):
    with lab._runtime.store.write() as db:
        claimed = agenda.claim(lab._runtime, db, due(lab))
        return [agenda.close(lab._runtime, db, r, agenda.Ending(status, "Why.")) for r in claimed]


def attempts_at(lab, clock, minutes):
    found = []
    for minute in minutes:
        clock.now = TONIGHT + timedelta(minutes=minute)
        found += [(minute, run.attempt) for run in end_what_is_due(lab)]
    return found


@pytest.mark.parametrize("what", ["dream", "job"])
def test_a_failure_is_retried_after_5_and_20_minutes_and_then_not_until_tomorrow(lab, clock, what):
    bot = lab.add_bot("ada", dreaming=what == "dream")
    if what == "job":
        add_job(bot, "feeds", "")
    found = attempts_at(lab, clock, [0, 4, 5, 24, 25, 26, 105, 1439, 1440])
    assert found == [(0, 1), (5, 2), (25, 3), (1440, 1)]
    status = bot.status()
    shown = {"dream": ("Why.", None), "job": (None, "feeds")}[what]
    assert (status.last_error, status.failed_jobs) == shown


def test_the_number_of_retries_and_their_pause_are_settings(lab, clock):
    lab.add_bot("ada")
    limit(lab, retries=1, retry_minutes=60)
    assert attempts_at(lab, clock, [0, 59, 60, 600]) == [(0, 1), (60, 2)]


def test_a_retry_that_was_slept_through_gives_way_to_the_next_slot(lab, clock):
    lab.add_bot("ada")
    assert attempts_at(lab, clock, [0, 5, 3000, 3005]) == [(0, 1), (5, 2), (3000, 1), (3005, 2)]


def test_a_dream_by_hand_makes_the_retry_needless_and_clears_the_error(lab, clock):
    bot = lab.add_bot("ada")
    assert attempts_at(lab, clock, [0]) == [(0, 1)]
    clock.advance(minutes=1)
    bot.dream()
    assert (attempts_at(lab, clock, [5]), bot.status().last_error) == ([], None)


def test_a_failing_activity_dream_rests_an_hour_and_after_its_retries_a_day(lab, clock):
    bot = lab.add_bot("wyn", recipe="wyn360")
    for _ in range(3):
        tell(bot, "We use uv.", at=NOON - timedelta(days=2))
    found = attempts_at(lab, clock, [0, 59, 60, 120, 180, 1559, 1560])
    assert found == [(0, 1), (60, 2), (120, 3), (1560, 1)]


def test_a_dream_waits_for_its_bots_earlier_jobs_but_not_for_later_ones(lab, clock):
    bot = lab.add_bot("ada")
    add_job(bot, "before", "", cron="0 2 * * *")
    clock.advance(days=1)
    assert [run.job for run in end_what_is_due(lab, "complete")] == ["before"]
    add_job(bot, "after", "", cron="* * * * *")
    clock.advance(minutes=2)
    assert [each.job for each in due(lab)] == ["", "after"]


def test_what_has_waited_longest_starts_first(lab, clock):
    busy, late = lab.add_bot("busy", dreaming=False), lab.add_bot("late")
    clock.advance(days=1)
    add_job(busy, "always", "", cron="* * * * *")
    clock.advance(minutes=2)
    assert [each.owner_id for each in due(lab)] == [late._id, busy._id]


def test_saving_a_job_again_keeps_its_slot_and_switching_it_on_makes_up_for_none(lab, clock):
    bot = lab.add_bot("ada", dreaming=False)
    file = add_job(bot, "feeds", "")
    clock.advance(days=1)
    bot.schedule_job("feeds", file, DAILY, "manual")
    assert [each.slot for each in due(lab)] == [TONIGHT]
    for enabled in (False, True):
        bot.schedule_job("feeds", file, DAILY, enabled=enabled)
        assert due(lab) == []


def test_the_runs_of_a_removed_job_expire_to_the_last(lab, clock):
    bot = lab.add_bot("ada", dreaming=False)
    add_job(bot, "feeds", "")
    attempts_at(lab, clock, [0])
    bot.unschedule_job("feeds")
    clock.advance(days=31)
    tick(lab)
    assert lab.frames.runs().empty


def test_a_run_whose_scheduler_died_is_interrupted_and_retried(lab, clock):
    bot = lab.add_bot("ada")
    tell(bot, "Unread.")
    clock.advance(days=1)
    with lab._runtime.store.write() as db:
        (run,) = agenda.claim(lab._runtime, db, due(lab))
    with agenda.run_lock(lab._runtime, run):
        assert tick(lab) == []
    assert [each.status for each in tick(lab)] == ["interrupted"]
    assert bot.status().closed_gate == "it waits to retry"
