"""Where a bot stands, and its switches."""

from collections.abc import Sequence

import ipywidgets as w
import msgspec

from dreamlab.api.results import Status
from dreamlab.widgets.controls import checkbox, row
from dreamlab.widgets.panel import Panel


class StatusPanel(Panel):
    """`value` is the `Status`."""

    @property
    def value(self) -> Status:
        return self.bench.owner.status()

    def _controls(self) -> Sequence[w.Widget]:
        self._own = self._watch(checkbox("Automatic dreams for this bot or room"), self._switch_own)
        self._all = self._watch(checkbox("Automatic dreams in the workspace"), self._switch_all)
        return [row(self._own, self._all), self._notice, self._view]

    def _sync(self) -> None:
        self._set(self._all, value=self._lab._runtime.workspace.settings.dreaming)
        self._set(self._own, value=self.bench.owner.settings.dreaming)

    def _html(self) -> str:
        return self._render("status", values=msgspec.structs.asdict(self.value))

    def _switch_own(self, on: bool) -> None:
        self.bench.owner.configure(dreaming=on)
        self.bench.refresh()

    def _switch_all(self, on: bool) -> None:
        self._lab._runtime.workspace.change_settings(dreaming=on)
        self.bench.refresh()
