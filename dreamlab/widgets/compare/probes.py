"""Writing probes."""

from collections.abc import Sequence
from typing import get_args

import ipywidgets as w
from pandas import DataFrame

from dreamlab.errors import RefusedError
from dreamlab.probes.files import read_probes, write_probes
from dreamlab.probes.probe import COLUMNS, Kind, Probe
from dreamlab.widgets.compare.study import StudyPanel
from dreamlab.widgets.controls import field, row, show


class ProbesPanel(StudyPanel):
    """`value` is the frame of probes for the bot or room in hand."""

    @property
    def value(self) -> DataFrame:
        return DataFrame([probe.as_row() for _, probe in self._own()], columns=COLUMNS)

    def _forget(self) -> None:
        self._editing: int | None = None

    def _own(self) -> list[tuple[int, Probe]]:
        name = self.bench.owner.name
        return [(n, probe) for n, probe in enumerate(self.bench.probes) if probe.is_for(name)]

    def _controls(self) -> Sequence[w.Widget]:
        live = {"continuous_update": True}
        self._fields = {
            "text": field(
                w.Text,
                "Its words; other phrasings after |",
                placeholder="uses uv | prefers uv",
                **live,
            ),
            "kind": field(w.Dropdown, "Kind", 100, options=get_args(Kind)),
            "since": field(w.Text, "Counts from", 125, placeholder="when first said", **live),
            "until": field(w.Text, "Stale from", 110, placeholder="2026-12-01", **live),
        }
        self._save = self._button("Add", self._write)
        self._cancel = self._button("Cancel", self._clear)
        return [self._view, row(*self._fields.values(), self._save, self._cancel), self._notice]

    def _sync(self) -> None:
        self._set(self._save, description="Add" if self._editing is None else "Save")
        show(self._cancel, self._editing is not None)

    def _html(self) -> str:
        return self._render(
            "probes", page=self._page("probes", self._own(), 6), editing=self._editing
        )

    def _static(self) -> str:
        return ""

    def _write(self) -> None:
        rows = [probe.as_row() for probe in self.bench.probes]
        typed = {key: control.value for key, control in self._fields.items()}
        if self._editing is None:
            rows.append(typed | {"bot": self.bench.owner.name})
            self._pages["probes"] = -1
        else:
            rows[self._editing] |= typed
        self._store(rows)

    def _store(self, rows: list[dict[str, str]]) -> None:
        """Only in the workspace's own file: another may hold more than probes."""
        if self.bench._given_probes:
            raise RefusedError(
                f"These probes are from {self.bench._given_probes}. Edit that file, then Refresh."
            )
        write_probes(self.bench._probes_file, read_probes(rows, self._lab.zone))
        self._clear()
        self.bench._rescore()

    def _clear(self) -> None:
        self._editing = None
        for key, control in self._fields.items():
            control.value = "fact" if key == "kind" else ""

    def _on_edit(self, place: str) -> None:
        self._editing = int(place)
        cells = self.bench.probes[self._editing].as_row()
        for key, control in self._fields.items():
            control.value = cells[key]

    def _on_remove(self, place: str) -> None:
        self._store([p.as_row() for n, p in enumerate(self.bench.probes) if n != int(place)])
