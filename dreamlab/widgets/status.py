"""Where a bot stands, and its switches."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.results import Status
from dreamlab.api.room import Room
from dreamlab.recipe import BUILTIN
from dreamlab.widgets.controls import checkbox, row, show
from dreamlab.widgets.models import Destination, ModelPicker
from dreamlab.widgets.settling import SettlingPanel


class StatusPanel(SettlingPanel):
    """`value` is the `Status`."""

    _heading = "{}'s model and switches"

    @property
    def value(self) -> Status:
        return self.bench.owner.status()

    def _controls(self) -> Sequence[w.Widget]:
        self._own = self._watch(checkbox("Dreams by itself"), self._switch_own)
        self._all = self._watch(checkbox("Dreaming is on in the workspace"), self._switch_all)
        self._model = ModelPicker(self, self._set_model)
        self._sends, self._picker = Destination(), row(*self._model.fields)
        return [self._picker, row(self._own, self._all, self._sends), self._notice, self._view]

    def _sync(self) -> None:
        self._set(self._all, value=self._lab.dreaming)
        self._set(self._own, value=self.bench.owner.settings.dreaming)
        own = self.bench._profile
        self._model.show(own.model, own.api_base)
        show(self._picker, not isinstance(self.bench.owner, Room))
        self._sends.show(self.bench._own_model, "Its dreams go to")

    def _html(self) -> str:
        owner = self.bench.owner
        compaction = None if isinstance(owner, Room) else self.bench._bot.compaction_status()
        return self._hold() + self._render("status", status=self.value, compaction=compaction)

    def _set_model(self, model: str | None, api_base: str | None) -> None:
        self.bench._bot.configure(model=model or BUILTIN, api_base=api_base)
        self.bench.refresh()

    def _switch_own(self, on: bool) -> None:
        self.bench.owner.configure(dreaming=on)
        self.bench.refresh()

    def _switch_all(self, on: bool) -> None:
        self._lab.dreaming = on
        self.bench.refresh()
