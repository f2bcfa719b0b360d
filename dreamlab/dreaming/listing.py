"""A bot's or a room's schedule, as it is listed."""

from datetime import datetime

from msgspec import Struct

from dreamlab.dreaming.due import Standing
from dreamlab.store import jobs
from dreamlab.store.runtime import Runtime


class Appointment(Struct, frozen=True):
    """A line of the schedule: a job, or without one the dream."""

    owner: str
    job: str | None
    cron: str
    enabled: bool
    next_run: datetime | None
    last_status: str | None


def appointments(runtime: Runtime, owner_id: int) -> list[Appointment]:
    with runtime.store.read() as db:
        standing = Standing.of(runtime, db, owner_id)
        name = standing.owner.name
        last = {job: run.status for job, run in standing.last_runs.items()}
        cron = standing.cron if standing.daily else "on activity"
        enabled = not standing.switched_off()
        found = [Appointment(name, None, cron, enabled, standing.next_run, last.get(""))]
        for job in jobs.of_bot(db, owner_id):
            at = runtime.local(standing.next_job_attempt(job).at) if job.enabled else None
            found.append(Appointment(name, job.name, job.cron, job.enabled, at, last.get(job.name)))
    return found
