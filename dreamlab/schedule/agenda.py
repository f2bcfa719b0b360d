"""What is due, and the record of each run from its claim to its end.

Claims are made inside a transaction, so any number of schedulers can share a workspace.
"""

import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.dreaming.due import DueState
from dreamlab.exporting.syncing import tells_of_failed_export
from dreamlab.store import dreams, locks, owners, runs
from dreamlab.store.dream_locks import mark_interrupted
from dreamlab.store.runs import Run, Status
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import BEGINNING
from dreamlab.views import phrases

NOTHING_UNREAD = "There was nothing unread."
DELETED = "Its bot or room has been deleted."

# An owner's id, and the name of a job or, for its dream, an empty one.
Key = tuple[int, str]


class Due(NamedTuple):
    owner_id: int
    job: str
    slot: datetime | None
    attempt: int
    # It is known already that it would find nothing to read.
    idle: bool = False

    @property
    def key(self) -> Key:
        return self.owner_id, self.job


class Ending(Struct, frozen=True):
    status: Status
    detail: str = ""
    # Why registered logs could not be imported. It fails the run, but does not stop the dream.
    unimported: str = ""


def due(runtime: Runtime, db: Session, passed_over: Container[Key]) -> list[Due]:
    """What has waited longest comes first, so that busy jobs cannot keep a dream out."""
    running = runs.running(db)
    busy = {(run.owner_id, run.job) for run in running}

    def startable(found: Iterator[Due]) -> list[Due]:
        return [each for each in found if each.key not in busy and each.key not in passed_over]

    found: list[Due] = []
    everyone = [*owners.every(db, "bot"), *owners.every(db, "room")]
    for standing in DueState.of_each(runtime, db, everyone):
        its_jobs = startable(_jobs(standing, runtime.now()))
        ahead = [run.slot for run in running if run.owner_id == standing.owner.id and run.job]
        ahead += [job.slot for job in its_jobs]
        found += its_jobs
        # A dream waits for the jobs that were due before it, to read what they propose.
        for dream in startable(_dream(standing)):
            if not any(slot and dream.slot and slot <= dream.slot for slot in ahead):
                found.append(dream)
    return sorted(found, key=lambda each: each.slot or BEGINNING)


def claim(runtime: Runtime, db: Session, chosen: Sequence[Due]) -> list[Run]:
    """An idle one is over at once."""
    if not chosen:
        return []
    claimed, now = [], runtime.now()
    for number, what in enumerate(chosen, db.take_ids("runs", len(chosen))):
        run = Run(number, what.owner_id, what.job, what.slot, what.attempt, now)
        if what.idle:
            run = replace(run, status="skipped", finished_at=now, detail=NOTHING_UNREAD)
        claimed.append(run)
    runs.add(db, claimed)
    return claimed


def run_lock(runtime: Runtime, run: Run) -> AbstractContextManager[None]:
    """Held by the scheduler that watches the run."""
    return locks.exclusively(_lock_file(runtime, run), f"Run {run.id} is taken.")


def abandoned(runtime: Runtime, db: Session) -> list[Run]:
    return [run for run in runs.running(db) if not locks.is_held(_lock_file(runtime, run))]


def close(runtime: Runtime, db: Session, run: Run, ending: Ending) -> Run:
    mark_interrupted(runtime, db)
    if stored := runs.get(db, run.id):
        run = stored
        status, detail = (ending.status, ending.detail) if run.job else _of_dream(db, run, ending)
    else:
        status, detail = "skipped", DELETED
    if stored and ending.unimported:
        went_ahead = "The dream went ahead: " if status in ("complete", "held") else ""
        detail = f"Its logs could not be imported. {ending.unimported} {went_ahead}{detail}"
        status = "held" if status == "held" else "failed"
    run = replace(run, status=status, detail=detail, finished_at=runtime.now())
    runs.finish(db, run)
    return run


def _of_dream(db: Session, run: Run, ending: Ending) -> tuple[Status, str]:
    """Where the run came to a dream, the dream log has the last word on how it went."""
    if not run.dream_id:
        if ending.status == "complete":
            return "failed", "dream.ipynb ran no dream. It needs `bench.run(action)`."
        return ending.status, ending.detail
    dream = dreams.get(db, run.dream_id)
    if dream.status == "failed" or (dream.error and ending.status == "complete"):
        return "failed", dream.error or ending.detail
    if dream.status in ("running", "interrupted"):
        return ending.status, ending.detail
    after = f"After that: {ending.detail}" if ending.status == "failed" else None
    said = [f"{phrases.result(dream).capitalize()}.", *filter(None, (after, dream.warning))]
    if dream.status == "held" and dream.outcome:
        said += [*(hold.reason for hold in dream.outcome.reasons), phrases.settle(dream.id)]
    if tells_of_failed_export(dream.warning):
        return "failed", " ".join(said)
    return "held" if dream.status == "held" else "complete", " ".join(said)


def _jobs(standing: DueState, now: datetime) -> Iterator[Due]:
    for job in standing.jobs:
        if job.enabled and (attempt := standing.next_job_attempt(job)).at <= now:
            yield Due(standing.owner.id, job.name, attempt.slot, attempt.number)


def _dream(standing: DueState) -> Iterator[Due]:
    owner = standing.owner
    if not standing.daily:
        number = standing.activity_attempt
        if number and (standing.import_may_open_gates() or not standing.closed_gate()):
            yield Due(owner.id, "", None, number)
    elif not standing.closed_gate():
        attempt = standing.next_attempt
        idle = not (owner.profile.sources or owner.profile.export_to or standing.anything_unread)
        yield Due(owner.id, "", attempt.slot, attempt.number, idle)


def _lock_file(runtime: Runtime, run: Run) -> Path:
    """One for each dream or job, not for each run, so that they do not pile up."""
    return runtime.workspace.locks / f"run-{run.owner_id}-{zlib.crc32(run.job.encode()):x}"
