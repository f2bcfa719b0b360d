"""Putting a notebook or a script on a bot's schedule."""

import os
from pathlib import Path

from dreamlab.dreaming.proposals import bind
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.memory.edits import unsafe
from dreamlab.store import jobs, owners
from dreamlab.store.jobs import ScheduledJob
from dreamlab.times import check_cron

_LONGEST_NAME = 80


def schedule(
    runtime: Runtime, bot_id: int, name: str, path: Path, cron: str, mode: str, enabled: bool
) -> ScheduledJob:
    """In place of any job of that name."""
    if not (name and name == name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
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


def listed(runtime: Runtime, bot_id: int) -> list[ScheduledJob]:
    with runtime.store.read() as db:
        return jobs.of_bot(db, bot_id)


def unschedule(runtime: Runtime, bot_id: int, name: str) -> None:
    with runtime.store.write() as db:
        if name not in (known := [job.name for job in jobs.of_bot(db, bot_id)]):
            raise NotFoundError(f"There is no job {name!r}. {suggest(name, known)}")
        jobs.remove(db, bot_id, name)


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
