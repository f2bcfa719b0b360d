"""Where a bot stands, and its switches."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.results import Status
from dreamlab.api.room import Room
from dreamlab.bots.profiles import configure
from dreamlab.recipe import BUILTIN
from dreamlab.widgets.controls import checkbox, field, row
from dreamlab.widgets.settling import SettlingPanel


class StatusPanel(SettlingPanel):
    """`value` is the `Status`."""

    @property
    def value(self) -> Status:
        return self.bench.owner.status()

    def _controls(self) -> Sequence[w.Widget]:
        self._own = self._watch(checkbox("Dreams by itself"), self._switch_own)
        self._all = self._watch(checkbox("Dreaming is on in the workspace"), self._switch_all)
        self._model = self._watch(field(w.Text, "Model", 250), self._set_model)
        return [row(self._model, self._own, self._all), self._notice, self._view]

    def _sync(self) -> None:
        self._set(self._all, value=self._lab.dreaming)
        self._set(self._own, value=self.bench.owner.settings.dreaming)
        self._set(self._model, value=self.value.model, disabled=isinstance(self.bench.owner, Room))

    def _html(self) -> str:
        owner = self.bench.owner
        compaction = None if isinstance(owner, Room) else self.bench._bot.compaction_status()
        return self._hold() + self._render("status", status=self.value, compaction=compaction)

    def _set_model(self, model: str) -> str | None:
        settings = {"model": model.strip() or BUILTIN}
        advice = configure(self._runtime, self.bench._bot.id, settings)
        self.bench.refresh()
        return advice

    def _switch_own(self, on: bool) -> None:
        self.bench.owner.configure(dreaming=on)
        self.bench.refresh()

    def _switch_all(self, on: bool) -> None:
        self._lab.dreaming = on
        self.bench.refresh()
