"""One dream at a time for each owner, and noticing those whose process has died."""

from contextlib import AbstractContextManager
from pathlib import Path

from dreamlab.store import dreams, locks
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session


def dream_lock(runtime: Runtime, owner: Owner) -> AbstractContextManager[None]:
    """Taken and probed only inside a store session, so a probe never turns a dream away."""
    refusal = f"{owner.name} is dreaming already. Wait for that dream to end."
    return locks.exclusively(_lock_file(runtime, owner.id), refusal)


def mark_interrupted(runtime: Runtime, db: Session) -> None:
    for dream in _orphans(runtime, db):
        dreams.mark(db, dream.id, "interrupted", error="Its process ended before it finished.")


def notice_interruptions(runtime: Runtime) -> None:
    """Call before showing dreams. It writes only if a process has died."""
    with runtime.store.read() as db:
        if not _orphans(runtime, db):
            return
    with runtime.store.write(even_in_job=True) as db:
        mark_interrupted(runtime, db)


def _orphans(runtime: Runtime, db: Session) -> list[DreamRecord]:
    running = dreams.with_status(db, "running")
    return [dream for dream in running if not locks.is_held(_lock_file(runtime, dream.owner_id))]


def _lock_file(runtime: Runtime, owner_id: int) -> Path:
    return runtime.workspace.locks / f"dream-{owner_id}"
