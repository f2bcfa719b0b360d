"""A bot's or a room's schedule, as it is listed."""

from datetime import datetime

from msgspec import Struct

from dreamlab.dreaming.due import DueState
from dreamlab.store.runtime import Runtime


class ScheduleEntry(Struct, frozen=True):
    """A line of the schedule: a job, or without one the dream."""

    owner: str
    job: str | None
    cron: str
    enabled: bool
    next_run: datetime | None
    last_status: str | None


def schedule_of(runtime: Runtime, owner_id: int) -> list[ScheduleEntry]:
    with runtime.store.read() as db:
        due = DueState.of(runtime, db, owner_id)
        name = due.owner.name
        last = {job: run.status for job, run in due.last_runs.items()}
        cron = due.cron if due.daily else "on activity"
        enabled = not due.switched_off()
        found = [ScheduleEntry(name, None, cron, enabled, due.next_run, last.get(""))]
        for job in due.jobs:
            at = runtime.local(due.next_job_attempt(job).at) if job.enabled else None
            found.append(
                ScheduleEntry(name, job.name, job.cron, job.enabled, at, last.get(job.name))
            )
    return found
