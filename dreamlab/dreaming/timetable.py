"""When a daily dream or a job is next attempted."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dreamlab.store.runs import Run
from dreamlab.times import next_slot
from dreamlab.workspace import ScheduleSettings

_DAY = timedelta(days=1)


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
    if last and last.started_at > now + _DAY:
        last = None
    start = max(since, last.started_at) if last else since
    slot = next_slot(cron, start, now.tzinfo).astimezone(UTC)
    if last and last.failed and last.slot and last.finished_at and since <= last.finished_at:
        pause = timedelta(minutes=settings.retry_minutes * 4 ** (last.attempt - 1))
        if last.attempt <= settings.retries and max(last.finished_at + pause, now) < slot:
            return Attempt(last.finished_at + pause, last.slot, last.attempt + 1)
    return Attempt(slot, slot, 1)


def activity_attempt(last: Run | None, settings: ScheduleSettings, now: datetime) -> int | None:
    """Its number. None for a day after the last retry, or it would be paid for every hour."""
    if not (last and last.failed and last.finished_at) or abs(now - last.finished_at) >= _DAY:
        return 1
    return last.attempt + 1 if last.attempt <= settings.retries else None
