"""Starting what is due, within the limits, and seeing each run to its end."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta

from dreamlab.api.lab import Lab
from dreamlab.dreaming import notify
from dreamlab.errors import DreamlabError, StoreError
from dreamlab.schedule import agenda, reports
from dreamlab.schedule.agenda import Ending
from dreamlab.schedule.process import RunProcess
from dreamlab.store import migrations, runs
from dreamlab.store.dream_locks import mark_interrupted
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.views.run_index import file_of
from dreamlab.workspace import Workspace

_WATCH_SECONDS = 0.1
# Short, since Windows handles a Ctrl-C only once a wait is over.
_IDLE_SECONDS = 1
_LOOK_SECONDS = 15
# Looking at an activity bot's logs costs a process.
_LOGS_SECONDS = 300
_HEARTBEAT = timedelta(minutes=4)
_ORPHANED = Ending("interrupted", "Its scheduler was killed, or could not write to the store.")

log = logging.getLogger("dreamlab")

Tell = Callable[[Run], object]


def _tell_nobody(_run: Run) -> None:
    pass


def tick(lab: Lab, *, stop: threading.Event | None = None, tell: Tell = _tell_nobody) -> list[Run]:
    """Do each thing that is due in `lab`, once, and return the runs.

    `tell` gets each run as it ends. Setting `stop` interrupts them.

    Example: runs = dreamlab.schedule.tick(lab, tell=print)
    """
    ended: list[Run] = []
    stop = stop or threading.Event()

    def keep(run: Run) -> None:
        ended.append(run)
        tell(run)

    with closing(_Scheduler(lab, keep, once=True)) as work:
        while not stop.is_set() and work.start_what_is_due():
            work.watch(stop, _LOOK_SECONDS)
    return ended


def serve(lab: Lab, *, stop: threading.Event, tell: Tell = _tell_nobody) -> None:
    """Do what comes due in `lab` until `stop` is set. `tell` gets each run as it ends.

    Trouble that may pass, such as a full disk, is logged and outlived.

    Example: dreamlab.schedule.serve(lab, stop=threading.Event())
    """
    with closing(_Scheduler(lab, tell, once=False)) as work:
        work.start_what_is_due()
        last_trouble = ""
        while not stop.is_set():
            try:
                work.watch(stop, _LOOK_SECONDS)
                if not stop.is_set():
                    work.start_what_is_due()
                last_trouble = ""
            except (DreamlabError, OSError) as error:
                if str(error) != last_trouble:
                    log.error("%s", error)
                last_trouble = str(error)
                stop.wait(_LOOK_SECONDS)


class _Scheduler:
    def __init__(self, lab: Lab, tell: Tell, once: bool) -> None:
        self._runtime = Runtime.open(Workspace(lab.home), lab.clock)
        self._tell = tell
        self._once = once
        self._active: dict[RunProcess, ExitStack] = {}
        # Until when, on the monotonic clock, each thing that was started is left alone.
        self._rests: dict[agenda.Key, float] = {}
        self._runtime.workspace.install_shipped_files()

    def start_what_is_due(self) -> bool:
        """Returns whether any of this scheduler's runs is going on."""
        # Anew, to follow a change of the time zone.
        workspace = Workspace(self._runtime.workspace.home)
        self._runtime = runtime = replace(self._runtime, workspace=workspace)
        settings = workspace.settings.schedule
        resting = {key for key, until in self._rests.items() if time.monotonic() < until}
        claimed: list[tuple[Run, ExitStack]] = []
        with ExitStack() as on_error:
            with runtime.store.write() as db:
                if migrations.pending(db, runtime.store.file):
                    raise StoreError("The store is now of an older format. Start dreamlab again.")
                mark_interrupted(runtime, db)
                ended = [self._end(db, run, _ORPHANED) for run in agenda.abandoned(runtime, db)]
                vacancies = settings.parallel - len(runs.running(db))
                due = agenda.due(runtime, db, resting)
                chosen = [each for each in due if each.idle]
                chosen += [each for each in due if not each.idle][: max(0, vacancies)]
                for run in agenda.claim(runtime, db, chosen):
                    if run.finished_at:
                        ended.append(run)
                    else:
                        held = on_error.enter_context(ExitStack())
                        held.enter_context(agenda.run_lock(runtime, run))
                        claimed.append((run, held))
                seen = runs.scheduler_seen(db)
                if not (seen and timedelta() <= runtime.now() - seen < _HEARTBEAT):
                    runs.see_scheduler(db, runtime.now())
            for run, held in claimed:
                self._start(run, held, settings.timeout_minutes)
        for run in ended:
            self._announce(run)
        reports.tidy(runtime)
        return bool(self._active)

    def watch(self, stop: threading.Event, seconds: float) -> None:
        """Until a run ends, or for this long."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            pause = _WATCH_SECONDS if self._active else _IDLE_SECONDS
            if stop.wait(min(pause, deadline - time.monotonic())):
                return
            endings = {process: ending for process in self._active if (ending := process.poll())}
            for process, ending in endings.items():
                self._finish(process, ending)
            if endings:
                return

    def close(self) -> None:
        """Every process is ended first, in case the store cannot be written."""
        stopped = Ending("interrupted", "The scheduler was stopped.")
        endings = {process: process.poll() or process.stop(stopped) for process in self._active}
        with ExitStack() as each:
            for process, ending in endings.items():
                each.callback(self._finish, process, ending)

    def _start(self, run: Run, held: ExitStack, minutes: float) -> None:
        if self._once:
            self._rests[run.owner_id, run.job] = math.inf
        elif not run.slot:
            self._rests[run.owner_id, run.job] = time.monotonic() + _LOGS_SECONDS
        process = RunProcess(self._runtime, run, minutes)
        self._active[process] = held.pop_all()

    def _finish(self, process: RunProcess, ending: Ending) -> None:
        with self._active.pop(process) as held, closing(process), self._runtime.store.write() as db:
            run = self._end(db, process.run, ending, process.output())
            # Before the commit, after which another scheduler may claim the next attempt.
            held.close()
        reports.tidy(self._runtime)
        self._announce(run)

    def _announce(self, run: Run) -> None:
        notify.of_run(self._runtime, run, file_of(self._runtime, run, ".html"))
        self._tell(run)

    def _end(self, db: Session, run: Run, ending: Ending, printed: str = "") -> Run:
        run = agenda.close(self._runtime, db, run, ending)
        try:
            reports.write(self._runtime, db, run, printed)
        # A notebook's outputs can be of any shape, and one report must not stop the other runs.
        except (OSError, ValueError, LookupError, TypeError) as error:
            log.error("The report of run %d could not be written: %s", run.id, error)
        return run
