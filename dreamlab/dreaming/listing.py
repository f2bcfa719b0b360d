"""A bot's or a room's schedule, as it is listed."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from dreamlab.dreaming.due import DueState
from dreamlab.store import owners
from dreamlab.store.runtime import Runtime


class ScheduleEntry(Struct, frozen=True):
    """A line of the schedule: a job, or without one the dream."""

    owner: str
    job: str | None
    cron: str
    enabled: bool
    next_run: datetime | None
    last_status: str | None


def schedule_of(runtime: Runtime, *owner_ids: int) -> list[ScheduleEntry]:
    with runtime.store.read() as db:
        states = DueState.of_each(runtime, db, [owners.get(db, each) for each in owner_ids])
        return [entry for due in states for entry in _entries(runtime, due)]


def _entries(runtime: Runtime, due: DueState) -> Iterator[ScheduleEntry]:
    name = due.owner.name
    last = {job: run.status for job, run in due.last_runs.items()}
    cron = due.cron if due.daily else "on activity"
    yield ScheduleEntry(name, None, cron, not due.switched_off(), due.next_run, last.get(""))
    for job in due.jobs:
        at = runtime.local(due.next_job_attempt(job).at) if job.enabled else None
        yield ScheduleEntry(name, job.name, job.cron, job.enabled, at, last.get(job.name))
