"""Previewing, applying and dreaming."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import ipywidgets as w

from dreamlab.api.dream import Dream
from dreamlab.dreaming.inspection import Inspection
from dreamlab.errors import DreamError, DreamlabError, RefusedError
from dreamlab.recipe import ModelSettings
from dreamlab.records import Progress
from dreamlab.store.dreams import WAITING
from dreamlab.widgets.controls import row
from dreamlab.widgets.panel import explained
from dreamlab.widgets.pickers import destination
from dreamlab.widgets.settling import SettlingPanel
from dreamlab.widgets.worker import NOT_AS_SHOWN, Worker


class DreamPanel(SettlingPanel):
    """`value` is the latest attempt, else a dream that is held, else None."""

    _follows = ("choices", "attempt")
    _heading = "The dream: what it does to {}'s memory"

    @property
    def value(self) -> Dream | None:
        if self.bench.attempt:
            return self.bench.attempt
        held = self.bench._frame("dreams").query("status == 'held'")["id"]
        return self.bench._dream(int(held.iloc[0])) if len(held) else None

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        self._preview = self._button("Preview", partial(self._start, "preview"), primary=True)
        self._apply = self._button("Apply", partial(self._settle, True))
        self._discard = self._button("Discard", partial(self._settle, False))
        self._dream = self._button("Dream now", partial(self._start, "dream"))
        self._sends = destination(self, self._models)
        buttons = row(self._preview, self._apply, self._discard, self._dream, self._sends)
        return [self._shows(self._next_run), buttons, self._worker.widget, self._notice, self._view]

    def _sync(self) -> None:
        busy, dream = self._worker.busy, self.value
        waiting = dream is not None and dream.status in WAITING
        ready = waiting and not self._is_stale()
        urged = ready and not (dream and dream.holds)
        self._set(self._preview, disabled=busy, button_style="" if ready else "primary")
        # A dream from an older memory could only end as stale.
        self._set(self._dream, disabled=busy or bool(self.bench._choices.get("again")))
        self._set(self._apply, disabled=busy or not ready, button_style="primary" if urged else "")
        label = self._apply_label(dream.id) if dream and waiting else "Apply"
        self._set(self._apply, description=label)
        self._set(self._discard, disabled=busy or not waiting)

    def _models(self) -> list[ModelSettings]:
        return self.bench._readers(self.bench._settled)

    def _next_run(self) -> str:
        """What a click would read and spend, since the panels that decide it are out of view."""
        try:
            seen = self.bench._inspection
            again = self.bench._choices.get("again")
            return self._render("next_run", seen=seen, requests=seen.requests, again=again)
        except DreamlabError as error:
            return explained(error)

    def _is_stale(self) -> bool:
        dream = self.value
        return dream is not None and self.bench._cached(f"stale {dream.id}", lambda: dream.stale)

    def _html(self) -> str:
        if not (dream := self.value):
            owner = self.bench.owner
            entries = self._page("memory", owner.memory.entries, 50)
            return self._render("own_memory", name=owner.name, entries=entries)
        calls = self.bench._cached(f"calls {dream.id}", lambda: dream.calls)
        return self._render(
            "attempt",
            dream=self.bench._logged(dream.id),
            name=dream.owner,
            calls=calls,
            call_page=self._page("calls", calls, 5),
            stale=self._is_stale(),
            markers=(),
            left_out=self._left_out(dream.id),
        )

    def _static(self) -> str:
        if not (dream := self.value):
            return ""
        markers = [each.marker for digest in dream.digests for each in digest.transcripts]
        return self._render(
            "attempt",
            dream=self.bench._logged(dream.id),
            name=dream.owner,
            calls=dream.calls,
            markers=markers,
            stale=False,
        )

    def _start(self, action: str) -> None:
        shown, now = self.bench._inspection, self.bench._inspect()
        changed = self._is_outdated(self._sends) or _what_is_read(now) != _what_is_read(shown)
        if changed and any(model.is_named for model in self._models()):
            self.bench.refresh()
            raise RefusedError(NOT_AS_SHOWN)
        dreaming = self.bench._dreaming(self.bench.owner, action)

        def work(progress: Progress, cancel: threading.Event) -> None:
            with suppress(DreamError):  # The view shows the failed dream.
                dreaming(progress, cancel)

        self.bench._guessed = False
        self._pages.clear()
        self._worker.start("Starting", work)

    def _settle(self, apply: bool) -> None:
        if dream := self.value:
            (self._on_apply_dream if apply else self._on_discard_dream)(str(dream.id))


def _what_is_read(seen: Inspection) -> object:
    return [(each.notes, each.proposals, each.transcripts) for each in seen.digests]
