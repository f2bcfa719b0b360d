"""Any two memories of a replay, on any night."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import ipywidgets as w

from dreamlab.api.results import Diff, shown
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Memory
from dreamlab.views import phrases
from dreamlab.widgets.compare.base import ResultPanel, Run
from dreamlab.widgets.controls import field, row


class MemoriesPanel(ResultPanel):
    """`value` is the `Diff` from the first memory to the second, each after a night of its own."""

    _shows_one_history = True

    @property
    def value(self) -> Diff:
        return shown(Diff, diff(self._memory("A"), self._memory("B"), same_lineage=False))

    def _memory(self, side: str) -> Memory:
        run, number = self._side(side)
        return self.bench.experiment.memory(run.recipe, number, **run.which)

    def _forget(self) -> None:
        self._labels: dict[str, str] = {}
        # Times, since recipes number their nights differently. None is before the first.
        self._until: dict[str, datetime | None] = {}

    def _label(self, side: str) -> str:
        labels = list(self._runs())
        picked = self._labels.get(side)
        return picked if picked and picked in labels else labels["AB".index(side) % len(labels)]

    def _side(self, side: str) -> tuple[Run, int]:
        times = self._times(run := self._runs()[self._label(side)])
        if side not in self._until:
            return run, len(times)
        until = self._until[side]
        return run, sum(bool(until and time <= until) for time in times)

    def _time(self, run: Run, number: int) -> datetime | None:
        return self._times(run)[number - 1] if number else None

    def _controls(self) -> Sequence[w.Widget]:
        self._pickers = {}
        for side in "AB":
            which = self._watch(field(w.Dropdown, f"Memory {side}"), partial(self._turn_to, side))
            night = self._watch(
                field(w.BoundedIntText, f"After {side}'s night", 100), partial(self._move, side)
            )
            self._pickers[side] = which, night
        return [row(*self._pickers["A"], *self._pickers["B"]), self._notice, self._view]

    def _sync(self) -> None:
        for side, (which, night) in self._pickers.items():
            run, number = self._side(side)
            self._set(which, options=list(self._runs()))
            self._set(which, value=self._label(side))
            self._set(night, max=len(self._times(run)), value=number)

    def _turn_to(self, side: str, label: str) -> None:
        self._labels[side] = label

    def _move(self, side: str, number: int) -> None:
        """B follows A to the same time, and can then be moved on its own."""
        self._until[side] = self._until["B"] = self._time(self._side(side)[0], number)

    def _html(self) -> str:
        times = {side: self._time(*self._side(side)) for side in "AB"}
        headings = {
            side: f"{self._label(side)}, {phrases.moment(time, self._lab.zone, 'at the start')}"
            for side, time in times.items()
        }
        pages = {side: self._page(side, self._memory(side).entries, 50) for side in "AB"}
        return self._render("memories", headings=headings, pages=pages, diff=self.value)
