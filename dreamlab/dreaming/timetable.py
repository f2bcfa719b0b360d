"""When a daily dream or a job is next attempted."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from dreamlab.store.runs import Run
from dreamlab.times import next_slot
from dreamlab.workspace import ScheduleSettings


class Attempt(NamedTuple):
    at: datetime
    # After a downtime, the first of the slots that were missed. It stands for them all.
    slot: datetime
    number: int


def next_attempt(
    cron: str, since: datetime, last: Run | None, settings: ScheduleSettings, zone: tzinfo
) -> Attempt:
    """A run uses up every slot until its start, so none fires twice and many catch up as one."""
    slot = next_slot(cron, max(since, last.started_at) if last else since, zone).astimezone(UTC)
    if last and last.failed and last.slot and last.finished_at and since <= last.finished_at:
        pause = timedelta(minutes=settings.retry_minutes * 4 ** min(last.attempt - 1, 8))
        if last.attempt <= settings.retries and last.finished_at + pause < slot:
            return Attempt(last.finished_at + pause, last.slot, last.attempt + 1)
    return Attempt(slot, slot, 1)
