"""Any two memories of a replay, on any night."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import ipywidgets as w

from dreamlab.api.results import Diff, shown
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Memory
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.views import phrases
from dreamlab.widgets.compare.facts import CardPanel
from dreamlab.widgets.controls import field, row


class MemoriesPanel(CardPanel):
    """`value` is the `Diff` from the first memory to the second, each after a night of its own."""

    @property
    def value(self) -> Diff:
        first, second = (_memory(*self._side(side)) for side in "AB")
        return shown(Diff, diff(first, second, same_lineage=False))

    def _forget(self) -> None:
        self._labels: dict[str, str] = {}
        self._numbers: dict[str, int] = {}

    def _label(self, side: str) -> str:
        labels = list(self._cards())
        picked = self._labels.get(side)
        return picked if picked and picked in labels else labels["AB".index(side)]

    def _side(self, side: str) -> tuple[Scorecard, int]:
        card = self._cards()[self._label(side)]
        return card, min(self._numbers.get(side, len(card.nights)), len(card.nights))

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
            card, number = self._side(side)
            self._set(which, options=list(self._cards()))
            self._set(which, value=self._label(side))
            self._set(night, max=len(card.nights), value=number)

    def _turn_to(self, side: str, label: str) -> None:
        self._labels[side] = label

    def _move(self, side: str, number: int) -> None:
        """B follows A to the same time, and can then be moved on its own."""
        self._numbers[side] = number
        if side == "A":
            at = _time(*self._side("A"))
            self._numbers["B"] = sum(
                bool(at and night.at <= at) for night in self._side("B")[0].nights
            )

    def _html(self) -> str:
        sides = {side: self._side(side) for side in "AB"}
        headings = [
            f"{self._label(side)}, {phrases.moment(_time(*pair), self._lab.zone, 'at the start')}"
            for side, pair in sides.items()
        ]
        return self._render("memories", headings=headings, diff=self.value)


def _memory(card: Scorecard, number: int) -> Memory:
    return card.nights[number - 1].outcome.after if number else card.source.setup.start


def _time(card: Scorecard, number: int) -> datetime | None:
    return card.nights[number - 1].at if number else None
