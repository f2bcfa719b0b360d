"""Where a bot stands, and its switches."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.results import Status
from dreamlab.api.room import Room
from dreamlab.named_model import BUILTIN
from dreamlab.widgets.controls import checkbox, row, show
from dreamlab.widgets.pickers import ModelAndServer, destination, model_picker
from dreamlab.widgets.settling import SettlingPanel


class StatusPanel(SettlingPanel):
    """`value` is the `Status`."""

    _heading = "{}'s model and switches"

    @property
    def value(self) -> Status:
        return self.bench.owner.status()

    def _controls(self) -> Sequence[w.Widget]:
        own, every = checkbox("Dreams by itself"), checkbox("Dreaming is on in the workspace")
        self._watch(own, self._switch_own, lambda: self.bench.owner.settings.dreaming)
        self._watch(every, self._switch_all, lambda: self._lab.dreaming)
        self._picker = row(*model_picker(self, self._set_model, self._model))
        bench = self.bench
        sends = destination(self, lambda: bench._readers(bench._own_recipe), "Its dreams go to")
        return [self._picker, row(own, every, sends), self._notice, self._view]

    def _sync(self) -> None:
        show(self._picker, not isinstance(self.bench.owner, Room))

    def _model(self) -> ModelAndServer:
        own = self.bench._profile
        return own.model, own.api_base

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
