"""What is due, and the record of each run from its claim to its end.

Claims are made inside a transaction, so any number of schedulers can share a workspace.
"""

import zlib
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.dreaming.commit import mark_interrupted
from dreamlab.dreaming.due import Standing
from dreamlab.dreaming.runtime import Runtime
from dreamlab.store import dreams, jobs, locks, owners, runs
from dreamlab.store.runs import Run, Status
from dreamlab.store.session import Session
from dreamlab.views import phrases

NOTHING_UNREAD = "There was nothing unread."

# An owner's id, and the name of a job or, for its dream, an empty one.
Key = tuple[int, str]


class Due(NamedTuple):
    owner_id: int
    job: str
    slot: datetime | None
    attempt: int
    # It is known already that it would find nothing to read.
    idle: bool = False


def due(runtime: Runtime, db: Session, passed_over: Container[Key]) -> Iterator[Due]:
    """A bot's jobs come before its dream, which may then read what they propose."""
    now = runtime.now()
    busy = {(run.owner_id, run.job) for run in runs.running(db)}
    for owner in (*owners.every(db, "bot"), *owners.every(db, "room")):
        standing = Standing(runtime, db, owner)
        found = [
            Due(owner.id, job.name, attempt.slot, attempt.number)
            for job in jobs.of_bot(db, owner.id)
            if job.enabled and (attempt := standing.next_job_attempt(job)).at <= now
        ]
        for each in (*found, *_dream(standing)):
            if each[:2] not in busy and each[:2] not in passed_over:
                yield each


def claim(runtime: Runtime, db: Session, what: Due) -> Run:
    run = Run(db.take_ids("runs"), what.owner_id, what.job, what.slot, what.attempt, runtime.now())
    runs.add(db, run)
    return run


def run_lock(runtime: Runtime, run: Run) -> AbstractContextManager[None]:
    """Held by the scheduler that watches the run."""
    return locks.exclusively(_lock_file(runtime, run), f"Run {run.id} is taken.")


def abandoned(runtime: Runtime, db: Session) -> list[Run]:
    return [run for run in runs.running(db) if not locks.is_held(_lock_file(runtime, run))]


def close(runtime: Runtime, db: Session, run: Run, status: Status, detail: str) -> Run:
    """Where the run came to a dream, the dream log has the last word on how it went."""
    mark_interrupted(runtime, db)
    run = runs.get(db, run.id) or run
    if run.dream_id:
        dream = dreams.get(db, run.dream_id)
        if dream.status in ("complete", "held"):
            after = f" After that: {detail}" if status == "failed" else ""
            said = f"{phrases.result(dream).capitalize()}.{after} {dream.warning or ''}"
            status, detail = "held" if dream.status == "held" else "complete", said.strip()
        elif dream.status == "failed":
            status, detail = "failed", dream.error or detail
    elif status == "complete" and not run.job:
        status, detail = "failed", "dream.ipynb ran no dream. It needs `bench.run(action)`."
    run = replace(run, status=status, detail=detail, finished_at=runtime.now())
    runs.finish(db, run)
    return run


def _dream(standing: Standing) -> Iterator[Due]:
    owner = standing.owner
    if not standing.daily:
        if standing.import_may_open_gates() or not standing.closed_gate():
            yield Due(owner.id, "", None, 1)
    elif not standing.closed_gate():
        attempt = standing.next_attempt
        idle = not (owner.profile.sources or standing.anything_unread)
        yield Due(owner.id, "", attempt.slot, attempt.number, idle)


def _lock_file(runtime: Runtime, run: Run) -> Path:
    """One for each dream or job, not for each run, so that they do not pile up."""
    return runtime.workspace.locks / f"run-{run.owner_id}-{zlib.crc32(run.job.encode()):x}"
