"""Long work on a thread, with its progress and a Cancel button."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from dreamlab.errors import BusyError, CancelledError
from dreamlab.records import Progress
from dreamlab.widgets.controls import View, row, show
from dreamlab.widgets.panel import Panel

Work = Callable[[Progress, threading.Event], object]


class Worker:
    """One piece of work at a time, for one panel, which shows its error or its returned string."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._cancel = threading.Event()
        self._step = View()
        self.busy = False
        self.finished: Future[None] = Future()
        self.widget = row(self._step, panel._button("Cancel", self._stop))
        show(self.widget, False)

    def start(self, first_step: str, work: Work) -> None:
        if self.busy:
            raise BusyError("Wait for the last run to end, or cancel it.")
        self.busy, self._cancel, self.finished = True, threading.Event(), Future()
        self._report(first_step)
        show(self.widget, True)
        threading.Thread(target=self._run, args=(work, self.finished), daemon=True).start()

    def _stop(self) -> None:
        self._cancel.set()
        self._step.say("Cancelling…", "info busy")

    def _report(self, step: str) -> None:
        if self._cancel.is_set():
            raise CancelledError("It was cancelled.")
        self._step.say(f"{step}…", "info busy")

    def _run(self, work: Work, finished: Future[None]) -> None:
        outcome: Future[object] = Future()
        try:
            outcome.set_result(work(self._report, self._cancel))
        except Exception as error:
            outcome.set_exception(error)
        with self._panel.bench._lock:
            self.busy = False
            show(self.widget, False)
            self._panel._act(outcome.result)
        finished.set_result(None)
