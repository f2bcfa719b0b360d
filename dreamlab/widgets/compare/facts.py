"""Every fact on every night, what lies behind each loss, and the entries that are false."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w
from msgspec import json
from pandas import DataFrame

from dreamlab.views import paging
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.base import ResultPanel, Run
from dreamlab.widgets.controls import field, row


class FactsPanel(ResultPanel):
    """`value` is the grid, with a row for each probe and a column for each night."""

    _shows_one_history = True

    @property
    def value(self) -> DataFrame:
        states: dict[int, dict[str, str]] = {n["night"]: {} for n in self._own("nights")}
        for each in self._own("facts"):
            states[each["night"]][each["probe"]] = each["state"]
        return DataFrame(states, index=list(self._counted()))

    def _forget(self) -> None:
        self._label = ""
        # The experiment, the probe and the night.
        self._cell: tuple[int, str, int] | None = None

    @property
    def _shown(self) -> Run:
        runs = self._runs()
        return runs.get(self._label) or next(iter(runs.values()))

    def _own(self, frame: str) -> list[dict[str, Any]]:
        return self._rows(self._shown, frame)

    def _counted(self) -> dict[str, dict[str, Any]]:
        return {each["name"]: each for each in self._of_owner(self.bench.scores.probes)}

    def _of_owner(self, frame: DataFrame) -> list[dict[str, Any]]:
        return paging.records(frame[frame["bot"] == self.bench._subject])

    def _controls(self) -> Sequence[w.Widget]:
        self._which = self._watch(field(w.Dropdown, "Memory of", 300), self._turn_to)
        return [row(self._which), self._notice, self._view]

    def _sync(self) -> None:
        labels = list(self._runs())
        self._set(self._which, options=labels)
        self._set(self._which, value=self._label if self._label in labels else labels[0])

    def _turn_to(self, label: str) -> None:
        self._label, self._cell = label, None

    def _html(self) -> str:
        rulings = self._of_owner(self.bench.experiment.rulings)
        listed = self._render("rulings", page=self._page("rulings", rulings, 8))
        return self._static() + self._opened() + listed

    def _static(self) -> str:
        if not (probes := self._counted()):
            raise NothingToShowError("Add probes to follow facts through the nights.")
        losses = self._own("losses")
        return self._render(
            "facts",
            recipe=self._shown.recipe,
            rough=not self.bench.scores.judge,
            probes=self._page("facts", list(probes), 15),
            nights=self._page("nights", self._own("nights"), 30, start=-1),
            results={(each["probe"], each["night"]): each for each in self._own("facts")},
            losses={(each["probe"], each["night"]): each for each in losses},
            fates={each["probe"]: each for each in losses if not each["regained"]},
            cell=self._cell and self._cell[0] == self.bench.experiment.id and self._cell[1:],
        )

    def _opened(self) -> str:
        experiment, run, probes = self.bench.experiment, self._shown, self._counted()
        if not self._cell or self._cell[0] != experiment.id or self._cell[1] not in probes:
            return ""
        _, name, number = self._cell
        night = experiment.night(run.recipe, number, **run.which) if number else None
        matches = self._of_owner(self.bench.scores.matches)
        found = {each["entry"]: each for each in matches if each["probe"] == name}
        entries = night.outcome.after.entries if night else ()
        lost = (x for x in self._own("losses") if (x["probe"], x["night"] or 0) == (name, number))
        return self._render(
            "loss",
            probe=probes[name],
            night=night,
            loss=next(lost, None),
            matches={each.text: found[each.text] for each in entries if each.text in found},
            entries=self._page("entries", entries, 12),
            cap=run.cap,
            rough=not self.bench.scores.judge,
        )

    def _on_cell(self, value: str) -> None:
        number, _, name = value.partition(":")
        self._cell = self.bench.experiment.id, name, int(number)
        self._pages.pop("entries", None)

    def _on_rule(self, ruling: str) -> None:
        probe, entry, holds = json.decode(ruling)
        self.bench.experiment.overrule(probe, entry, holds, self.bench._subject)
        self.bench.refresh()


class FalseEntriesPanel(ResultPanel):
    """`value` is the frame of final entries that the judge found false."""

    @property
    def value(self) -> DataFrame:
        return self.bench.scores.truth.query("finding != 'supported'").reset_index(drop=True)

    def _html(self) -> str:
        scores = self.bench.scores
        if scores.truth.empty:
            raise NothingToShowError(
                "No entry was checked against what was said. That takes a judge and dream prompts."
            )
        return self._render(
            "false_entries",
            page=self._page("entries", self.value, 10),
            judge=scores.judge,
            checked=len(scores.truth),
            several={key for key in Run._fields if scores.truth[key].nunique() > 1},
        )
