"""Running a bot's `notify` command when something needs a person.

What happened goes in as JSON on standard input, so that nobody's text reaches a shell.
"""

import logging
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil
from msgspec import Struct, json

from dreamlab.errors import without_traceback
from dreamlab.exporting.syncing import tells_of_failed_export
from dreamlab.models.keys import without_secrets
from dreamlab.store import dreams, owners, runs
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime

Event = Literal["held", "failed", "source_missing"]

LONGEST_WAIT = 30

_TITLES: dict[Event, str] = {
    "held": "A dream of {} is held",
    "failed": "A run of {} failed",
    "source_missing": "A source of {} is missing",
}

log = logging.getLogger("dreamlab")


class _Notice(Struct):
    event: Event
    title: str
    message: str
    workspace: str
    bot: str | None
    room: str | None
    dream: int | None
    job: str | None
    report: str | None


def of_dream(runtime: Runtime, dream: DreamRecord) -> None:
    """For one that no scheduler watches."""
    if dream.status == "held":
        _send(runtime, dream.owner_id, "held", _held(dream), dream.id)
    elif dream.status == "failed" or tells_of_failed_export(dream.warning):
        _send(runtime, dream.owner_id, "failed", dream.error or dream.warning or "", dream.id)


def of_run(runtime: Runtime, run: Run, report: Path) -> None:
    """A failure is told once, not again at each retry."""
    if not (run.failed or run.status == "held"):
        return
    with runtime.store.read() as db:
        if not runs.get(db, run.id):
            return
        missing = () if run.job else owners.get(db, run.owner_id).profile.missing_sources
        dream = dreams.get(db, run.dream_id) if run.dream_id else None
    events: dict[Event, str] = {}
    if dream and run.status == "held":
        events["held"] = _held(dream)
    if run.attempt == 1 and (run.failed or missing):
        events["source_missing" if missing else "failed"] = run.detail
    for event, message in events.items():
        _send(runtime, run.owner_id, event, message, run.dream_id, run.job, report)


def _held(dream: DreamRecord) -> str:
    """Without the entries, since a notice may well leave the machine."""
    reasons = " ".join(hold.reason for hold in dream.outcome.reasons) if dream.outcome else ""
    return f"{reasons} See it with `dreamlab log {dream.id}`."


def _send(
    runtime: Runtime,
    owner_id: int,
    event: Event,
    message: str,
    dream_id: int | None,
    job: str = "",
    report: Path | None = None,
) -> None:
    with runtime.store.read() as db:
        owner = owners.get(db, owner_id)
        dreamer = owners.get(db, owner.main_bot_id or owner.id)
    if not (command := owner.profile.notify or dreamer.profile.notify):
        return
    notice = _Notice(
        event,
        _TITLES[event].format(owner.name),
        without_traceback(message),
        str(runtime.workspace.home),
        owner.name if owner.kind == "bot" else None,
        owner.name if owner.kind == "room" else None,
        dream_id,
        job or None,
        str(report) if report and report.exists() else None,
    )
    if fault := _run(command, json.encode(notice) + b"\n", runtime.workspace.home):
        log.error("The notify command of %r failed: %s", owner.name, without_secrets(fault))


def _run(command: str, notice: bytes, folder: Path) -> str | None:
    """Returns what went wrong, if anything did. Its output stays out of `--json` results."""
    # A file, since whatever the command leaves running would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command, shell=True, cwd=folder, stdin=subprocess.PIPE, stdout=output, stderr=output
            )
        except (OSError, ValueError) as error:
            return str(error)
        try:
            process.communicate(notice, LONGEST_WAIT)
        except subprocess.TimeoutExpired:
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
            process.kill()
            process.communicate()
            return f"it took over {LONGEST_WAIT} s."
        if not process.returncode:
            return None
        output.seek(0)
        said = output.read(1000).decode(errors="replace").strip()
        return f"it ended with code {process.returncode}. {said!r}"
