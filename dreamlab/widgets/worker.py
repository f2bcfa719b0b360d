"""Long work on a thread, with its progress and a Cancel button."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import ipywidgets as w

from dreamlab.errors import CancelledError, RefusedError
from dreamlab.widgets.bench import NothingToShowError, Work
from dreamlab.widgets.controls import View, row, show
from dreamlab.widgets.messages import collecting
from dreamlab.widgets.panel import Panel
from dreamlab.widgets.pickers import Models, destination

NOT_AS_SHOWN = (
    "What this would send, or where to, has changed since it was shown. Nothing was sent. "
    "Look again, then press once more."
)


class Worker:
    """One piece of work at a time, for one panel, which shows its error or its returned string.

    Progress and outcome name the bot that the work is for, since another may be picked meanwhile.
    """

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self.cancel = threading.Event()
        self._step = View()
        self._starters: list[w.Button] = []
        self._whose = ""
        self.busy = False
        self.finished: Future[None] = Future()
        self.widget = row(self._step, panel._button("Cancel", self._stop).add_class("dl-always"))
        show(self.widget, False)

    def button(self, label: str, act: Callable[[], object], primary: bool = False) -> w.Button:
        """One that starts work, and is disabled until that ends."""
        self._starters.append(self._panel._button(label, act, primary))
        return self._starters[-1]

    def sender(
        self, label: str, act: Callable[[], object], models: Models, primary: bool = False
    ) -> tuple[w.Button, View]:
        """A button that sends conversations, and beside it where to. It sends nowhere else."""
        beside = destination(self._panel, models)

        def send() -> object:
            if self._panel._is_outdated(beside):
                self._panel.bench.refresh()
                raise RefusedError(NOT_AS_SHOWN)
            return act()

        return self.button(label, send, primary), beside

    def start(self, first_step: str, work: Work[object], *, for_owner: bool = True) -> None:
        if self.busy:
            return
        self.cancel, self.finished = threading.Event(), Future()
        self._whose = self._in_hand() if for_owner else ""
        self._report(first_step)
        self._set_busy(True)
        threading.Thread(target=self._run, args=(work, self.finished), daemon=True).start()

    def _in_hand(self) -> str:
        with suppress(NothingToShowError):
            return f"{self._panel.bench.owner.name}: "
        return ""

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        show(self.widget, busy)
        for button in self._starters:
            button.disabled = busy

    def _stop(self) -> None:
        self.cancel.set()
        self._step.say("Cancelling…", "info busy")

    def _report(self, step: str) -> None:
        if self.cancel.is_set():
            raise CancelledError("It was cancelled.")
        self._step.say(f"{self._whose}{step}…", "info busy")

    def _run(self, work: Work[object], finished: Future[None]) -> None:
        outcome: Future[object] = Future()
        advice: list[str] = []
        try:
            with collecting(advice):
                outcome.set_result(work(self._report, self.cancel))
        except Exception as error:
            outcome.set_exception(error)
        with self._panel.bench._lock:
            self._set_busy(False)
            lead = "" if self._whose == self._in_hand() else self._whose
            self._panel._act(outcome.result, lead, advice)
        finished.set_result(None)
