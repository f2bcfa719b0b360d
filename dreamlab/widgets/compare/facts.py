"""Every fact on every night, and what lies behind each loss."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w
from pandas import DataFrame

from dreamlab.scoring.facts import Fact
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.study import StudyPanel
from dreamlab.widgets.controls import field, row


class CardPanel(StudyPanel):
    """The part of a panel that offers the runs of the bot or room in hand."""

    def _cards(self) -> dict[str, Scorecard]:
        own = [
            card for card in self.bench.scores._cards if card.arm.owner_id == self.bench.owner._id
        ]
        return {_label(card): card for card in sorted(own, key=lambda card: -card.arm.cap)}


class FactsPanel(CardPanel):
    """`value` is the grid, with a row for each probe and a column for each night."""

    @property
    def value(self) -> DataFrame:
        card = self._card()
        states = {
            night.number: {fact.probe.name: state for fact, state, _ in results}
            for night, results in zip(card.nights, card.results, strict=True)
        }
        return DataFrame(states, index=[fact.probe.name for fact in card.facts])

    def _forget(self) -> None:
        self._label = ""
        self._cell: tuple[str, int] | None = None

    def _card(self) -> Scorecard:
        cards = self._cards()
        return cards.get(self._label) or next(iter(cards.values()))

    def _controls(self) -> Sequence[w.Widget]:
        self._which = self._watch(field(w.Dropdown, "Memory of", 300), self._turn_to)
        return [row(self._which), self._notice, self._view]

    def _sync(self) -> None:
        labels = list(self._cards())
        self._set(self._which, options=labels)
        self._set(self._which, value=self._label if self._label in labels else labels[0])

    def _turn_to(self, label: str) -> None:
        self._label, self._cell = label, None

    def _html(self) -> str:
        return self._grid() + self._opened()

    def _static(self) -> str:
        return self._grid()

    def _grid(self) -> str:
        if not (card := self._card()).facts:
            raise NothingToShowError("Add probes to follow facts through the nights.")
        nights = self._page(
            "nights", list(zip(card.nights, card.results, strict=True)), 30, start=-1
        )
        return self._render(
            "facts",
            recipe=card.arm.recipe,
            facts=self._page("facts", card.facts, 25),
            nights=nights,
            states={
                (f.probe.name, n.number): state
                for n, results in nights.rows
                for f, state, _ in results
            },
            losses={(fact.probe.name, loss.night): loss for fact, loss in card.losses},
            fates={fact.probe.name: loss for fact, loss in card.losses if not loss.regained},
            cell=self._cell,
        )

    def _fact(self) -> Fact | None:
        return next(
            (f for f in self._card().facts if self._cell and f.probe.name == self._cell[0]), None
        )

    def _opened(self) -> str:
        card, fact = self._card(), self._fact()
        if not (fact and self._cell and 0 <= self._cell[1] <= len(card.nights)):
            return ""
        number, arm = self._cell[1], card.arm
        which: dict[str, Any] = {"bot": self.bench.owner.name, "cap": arm.cap, "repeat": arm.repeat}
        night = self.bench.experiment.night(arm.recipe, number, **which) if number else None
        return self._render(
            "loss",
            probe=fact.probe,
            night=night,
            loss=next(
                (loss for f, loss in card.losses if f is fact and (loss.night or 0) == number), None
            ),
            holds=lambda entry: card.holdings.holds(
                entry.text, fact.probe, night.at if night else None
            ),
            entries=self._page("entries", night.outcome.after.entries if night else (), 12),
            cap=arm.cap,
        )

    def _on_cell(self, value: str) -> None:
        number, _, name = value.partition(":")
        self._cell = name, int(number)
        self._pages.pop("entries", None)

    def _on_rule(self, value: str) -> None:
        holds, _, text = value.partition(":")
        if fact := self._fact():
            self.bench.experiment.overrule(
                fact.probe.name, text, holds == "yes", self.bench.owner.name
            )
            self.bench._rescore()


def _label(card: Scorecard) -> str:
    arm, setup = card.arm, card.source.setup
    parts = [arm.recipe]
    if len(setup.caps) > 1:
        parts.append(f"cap {arm.cap:,}")
    if setup.repeats > 1:
        parts.append(f"repeat {arm.repeat}")
    return ", ".join(parts)
