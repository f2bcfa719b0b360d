"""Putting a notebook or a script on a bot's schedule."""

import os
from pathlib import Path

from dreamlab.bots.names import is_name
from dreamlab.bots.proposals import bind
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.memory.edits import unsafe
from dreamlab.store import jobs, owners
from dreamlab.store.jobs import ScheduledJob
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import check_cron

_LONGEST_NAME = 80


def schedule(
    runtime: Runtime, bot_id: int, name: str, path: Path, cron: str, mode: str, enabled: bool
) -> ScheduledJob:
    """In place of any job of that name."""
    if not is_name(name, _LONGEST_NAME):
        raise InputError(f"Name the job with 1 to {_LONGEST_NAME} printable characters.")
    if objection := unsafe(name):
        raise InputError(f"Dreams see a job's name, and {objection}. Choose another.")
    check_cron(cron)
    located = _located(runtime.workspace.home, path, must_exist=enabled)
    with runtime.store.write() as db:
        binding = bind(owners.get(db, bot_id).name, name, mode)
        # Saving it again with the same times must not lose a slot that waits for the scheduler.
        running_since = {
            (j.name, j.cron): j.changed_at for j in jobs.of_bot(db, bot_id) if j.enabled
        }
        since = running_since.get((name, cron), runtime.now())
        job = ScheduledJob(name, located, cron, binding.mode, enabled, since)
        jobs.put(db, bot_id, job)
    return job


def amend(
    runtime: Runtime,
    bot_id: int,
    name: str,
    path: Path | None = None,
    cron: str | None = None,
    mode: str | None = None,
    enabled: bool | None = None,
) -> ScheduledJob:
    """Change what is given of a job, and keep the rest."""
    with runtime.store.write() as db:
        old = _named(db, bot_id, name)
        path = path or runtime.workspace.home / old.path
        enabled = old.enabled if enabled is None else enabled
        return schedule(runtime, bot_id, name, path, cron or old.cron, mode or old.mode, enabled)


def listed(runtime: Runtime, bot_id: int) -> list[ScheduledJob]:
    with runtime.store.read() as db:
        return jobs.of_bot(db, bot_id)


def unschedule(runtime: Runtime, bot_id: int, name: str) -> None:
    with runtime.store.write() as db:
        jobs.remove(db, bot_id, _named(db, bot_id, name).name)


def _named(db: Session, bot_id: int, name: str) -> ScheduledJob:
    known = {job.name: job for job in jobs.of_bot(db, bot_id)}
    if name not in known:
        raise NotFoundError(f"There is no job {name!r}. {suggest(name, known)}")
    return known[name]


def _located(home: Path, path: Path, must_exist: bool) -> str:
    """Relative to the workspace where it is inside, so that the workspace can move."""
    places = [path.expanduser().resolve(), (home / path.expanduser()).resolve()]
    found = next((place for place in places if place.is_file()), None)
    if must_exist and not found:
        raise NotFoundError(f"There is no file {path}, here or in the workspace.")
    found = found or places[1]
    if must_exist and not (found.suffix.lower() in (".py", ".ipynb") or os.access(found, os.X_OK)):
        raise InputError(f"{found} is no .py or .ipynb file, so it must be executable: chmod +x.")
    return found.relative_to(home).as_posix() if found.is_relative_to(home) else str(found)
