"""The rules of slots, gates, rest and retries, which live and replayed dreams both follow."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dreamlab.recipe import TriggerSettings
from dreamlab.store.runs import Run
from dreamlab.times import next_slot
from dreamlab.workspace import ScheduleSettings

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


class Attempt(NamedTuple):
    at: datetime
    # After a downtime, the first of the slots that were missed. It stands for them all.
    slot: datetime
    number: int


def next_attempt(
    cron: str, since: datetime, last: Run | None, settings: ScheduleSettings, now: datetime
) -> Attempt:
    """A run uses up every slot until its start, so none fires twice and many catch up as one.

    `now` is in the workspace's zone.
    """
    assert now.tzinfo
    # A clock that was once years ahead must not stop the dreams for years.
    if last and last.started_at > now + DAY:
        last = None
    if since > now + DAY:
        since = last.started_at if last else now - DAY
    start = max(since, last.started_at) if last else since
    slot = next_slot(cron, start, now.tzinfo).astimezone(UTC)
    if last and last.failed and last.slot and last.finished_at and since <= last.finished_at:
        pause = timedelta(minutes=settings.retry_minutes * 4 ** (last.attempt - 1))
        if last.attempt <= settings.retries and max(last.finished_at + pause, now) < slot:
            return Attempt(last.finished_at + pause, last.slot, last.attempt + 1)
    return Attempt(slot, slot, 1)


def activity_attempt(last: Run | None, settings: ScheduleSettings, now: datetime) -> int | None:
    """Its number. None for a day after the last retry, or it would be paid for every hour."""
    if not (last and last.failed and last.finished_at) or abs(now - last.finished_at) >= DAY:
        return 1
    return last.attempt + 1 if last.attempt <= settings.retries else None


def too_early(
    rules: TriggerSettings, since: datetime, failed_at: datetime | None, now: datetime
) -> str | None:
    """Why the clock forbids a dream on activity. `since` is the last dream or the first message."""
    if failed_at and now < (until := failed_at + rules.rest_hours * HOUR):
        return f"resting after a failure, until {until.astimezone(now.tzinfo):%H:%M}"
    hours, needed = max(0, (now - since.astimezone(UTC)) / HOUR), rules.min_hours
    return f"{int(hours * 10) / 10:g} of {needed:g} hours have passed" if hours < needed else None


def too_quiet(rules: TriggerSettings, new: int) -> str | None:
    needed = rules.min_conversations
    return f"{new} of {needed} conversations are new" if new < needed else None
