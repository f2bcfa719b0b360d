"""Picking the bot or room."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.bot import Bot
from dreamlab.api.owner import MemoryOwner
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.controls import Presence, field, row, show
from dreamlab.widgets.settling import SettlingPanel
from dreamlab.widgets.worker import Worker


class OwnerPanel(SettlingPanel):
    """`value` is the `Bot` or `Room`."""

    @property
    def value(self) -> MemoryOwner:
        return self.bench.owner

    def _controls(self) -> Sequence[w.Widget]:
        self._which = field(w.Dropdown, "Bot or room", 220)
        self._watch(self._which, self._pick, lambda: self.value.id)
        self._alone = False  # It has a Refresh button of its own.
        self._worker, presence = Worker(self), Presence()
        presence.on_msg(lambda *_: self.bench._come_back())
        self._sample = self._worker.button("Load the sample", self._load_sample, primary=True)
        buttons = self._sample.add_class("dl-always"), self._refresh_button()
        top = row(self._which, self._view, *buttons, presence)
        return [top, self._shows(self._hold), self._worker.widget, self._notice]

    def _sync(self) -> None:
        self._owners = {each.id: each for each in self.bench._known()}
        show(self._sample, not self._owners)
        options = [
            (each.name if isinstance(each, Bot) else f"{each.name} (room)", number)
            for number, each in self._owners.items()
        ]
        self._set(self._which, options=options)

    def _failed(self, error: Exception) -> str:
        is_empty = isinstance(error, NothingToShowError)
        return self._render("empty") if is_empty else super()._failed(error)

    def _pick(self, number: int) -> None:
        self.bench._pick(self._owners[number])

    def _load_sample(self) -> None:
        self._worker.start("Loading the sample", self.bench._load_sample, for_owner=False)

    def _html(self) -> str:
        return self._render("owner", status=self.value.status())
