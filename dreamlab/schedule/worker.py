"""A run's process, seen from inside. It reports how it ended as JSON on standard output."""

import gc
import os
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Mapping
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from dreamlab.binding import RUN_VARIABLE, Binding
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.dreaming.children import as_child
from dreamlab.dreaming.due import DueState
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import DreamlabError, ExportError, InputError, NotFoundError
from dreamlab.exporting.syncing import export_changes
from dreamlab.importing.run import import_sources
from dreamlab.models.keys import without_secrets
from dreamlab.schedule.agenda import DELETED, NOTHING_UNREAD, Ending
from dreamlab.schedule.process import kill, kill_group
from dreamlab.store import jobs, owners, runs
from dreamlab.store.owners import Owner
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.views import run_index, terminal

# papermill and jsonschema import these if they can, which takes seconds. No run needs them, and
# the kernel is another process.
_UNNEEDED = (
    *("papermill.s3", "papermill.adl", "papermill.abs", "pyarrow.fs", "gcsfs", "github", "black"),
    *("rfc3987_syntax", "rfc3986_validator", "isoduration"),
)


def _work(runtime: Runtime, run_id: int) -> Ending:
    with runtime.store.read() as db:
        if not (run := runs.get(db, run_id)):
            return Ending("skipped", DELETED)
        owner = owners.get(db, run.owner_id)
    os.environ["DREAMLAB_HOME"] = str(runtime.workspace.home)
    os.chdir(runtime.workspace.home)
    # cron's PATH would not find `dreamlab` or its `python`. On Windows they may be in two folders.
    own = dict.fromkeys([str(Path(sys.executable).parent), sysconfig.get_path("scripts")])
    os.environ["PATH"] = os.pathsep.join([*own, *os.get_exec_path()])
    if run.job:
        return _job(runtime, run, owner)
    unimported = _import(runtime, owner) if owner.profile.sources else ""
    # Also on a night without a dream, so that a retry makes up for an export that failed.
    unexported = _export(runtime, owner)
    ending = _dream(runtime, run, owner)
    if unexported and ending.status == "skipped":
        ending = Ending("failed", unexported)
    return replace(ending, unimported=unimported)


def _export(runtime: Runtime, owner: Owner) -> str:
    """Returns why it failed, if it did."""
    try:
        export_changes(runtime, owner.id)
    except ExportError as error:
        return str(error)
    return ""


def _import(runtime: Runtime, bot: Owner) -> str:
    """Returns what is wrong with the sources that could not be read at all."""
    report = import_sources(runtime, bot.id)
    print(terminal.import_report(report), flush=True)
    sources = bot.profile.sources
    return " ".join(
        skip.reason if skip.file in skip.reason else f"{skip.file}: {skip.reason.rstrip('.')}."
        for skip in report.skipped
        if skip.file in sources and not skip.line
    )


def _dream(runtime: Runtime, run: Run, owner: Owner) -> Ending:
    with runtime.store.read() as db:
        due, profile = DueState.of(runtime, db, owner.id), dreaming_profile(db, owner)
        gate = due.paused() if run.slot else due.closed_gate()
        if gate or not due.anything_unread:
            return Ending("skipped", f"No dream is due: {gate}." if gate else NOTHING_UNREAD)
    parameters = {
        "home": str(runtime.workspace.home),
        "bot": owner.name if owner.kind == "bot" else None,
        "room": owner.name if owner.kind == "room" else None,
        "since": None,
        "until": None,
        "recipe": profile.recipe,
        "model": settle_recipe(runtime, profile, DreamOptions()).model.name,
        "action": "dream",
    }
    os.environ[RUN_VARIABLE] = str(run.id)
    return _notebook(runtime, run, runtime.workspace.notebooks / "dream.ipynb", parameters)


def _job(runtime: Runtime, run: Run, bot: Owner) -> Ending:
    with runtime.store.read() as db:
        job = next((each for each in jobs.of_bot(db, bot.id) if each.name == run.job), None)
    if job is None:
        return Ending("skipped", "The job has been removed.")
    if not (path := runtime.workspace.home / job.path).is_file():
        raise NotFoundError(f"There is no file {job.path}. Put it back, or change the job.")
    os.environ.update(Binding(job.name, bot.name, job.mode).environment())
    if path.suffix.lower() == ".ipynb":
        return _notebook(runtime, run, path, {"home": str(runtime.workspace.home), "bot": bot.name})
    interpreter = [sys.executable, "-u"] if path.suffix.lower() == ".py" else []
    try:
        code = subprocess.run([*interpreter, str(path)], stdin=subprocess.DEVNULL).returncode
    except OSError as error:
        raise InputError(
            f"Cannot start {job.path}: {error.strerror}. It must be executable, with a #! line."
        ) from None
    return Ending("failed", f"{job.path} ended with code {code}.") if code else Ending("complete")


def _notebook(runtime: Runtime, run: Run, path: Path, parameters: Mapping[str, object]) -> Ending:
    sys.modules.update(dict.fromkeys(_UNNEEDED))  # type: ignore[arg-type]
    from dreamlab.schedule.notebooks import execute

    error = execute(path, run_index.file_of(runtime, run, ".ipynb"), parameters)
    return Ending("failed", error) if error else Ending("complete")


def _die_with_the_scheduler(pipe: int) -> None:
    os.read(pipe, 1)
    kill(psutil.Process().children(recursive=True))
    kill_group(os.getpid())
    os._exit(1)


def _short(text: str) -> str:
    """Cut after scrubbing, since half a key would not be found."""
    return without_secrets(text)[:5000].encode(errors="replace").decode()


def _main() -> None:
    # The scheduler's pipes stay with this process, where nothing that it starts can use them.
    pipe, verdict = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_die_with_the_scheduler, args=(pipe,), daemon=True).start()
    try:
        ending = _work(*as_child())
    except (DreamlabError, OSError) as error:
        ending = Ending("failed", str(error))
    told = (_short(text) for text in (ending.detail, ending.unimported))
    os.write(verdict, msgspec.json.encode(Ending(ending.status, *told)))
    # Spares the exit a walk over every object.
    gc.freeze()


if __name__ == "__main__":
    _main()
