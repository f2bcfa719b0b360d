"""Picking the bot or room."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.bot import Bot
from dreamlab.api.owner import MemoryOwner
from dreamlab.files import write_atomically
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.settling import SettlingPanel
from dreamlab.widgets.worker import Worker


class OwnerPanel(SettlingPanel):
    """`value` is the `Bot` or `Room`."""

    @property
    def value(self) -> MemoryOwner:
        return self.bench.owner

    def _controls(self) -> Sequence[w.Widget]:
        self._which = self._watch(field(w.Dropdown, "Bot or room", 220), self._pick)
        self._alone = False  # It has a Refresh button of its own.
        self._below, self._worker = self._clickable(), Worker(self)
        self._sample = self._worker.button("Load the sample", self._load_sample, primary=True)
        top = row(
            self._which, self._view, self._sample.add_class("dl-always"), self._refresh_button()
        )
        return [top, self._below, self._worker.widget, self._notice]

    def _sync(self) -> None:
        self._below.html = ""
        self._owners = {each.id: each for each in (*self._lab.bots(), *self._lab.rooms())}
        show(self._sample, not self._owners)
        options = [
            (each.name if isinstance(each, Bot) else f"{each.name} (room)", number)
            for number, each in self._owners.items()
        ]
        self._set(self._which, options=options)
        self._set(self._which, value=self.value.id)
        entries = self._page("memory", self.value.memory.entries, 50)
        self._below.html = self._hold() + self._render("own_memory", entries=entries)

    def _pick(self, number: int) -> None:
        self.bench.owner = self._owners[number]
        self.bench._last_picked.parent.mkdir(exist_ok=True)
        write_atomically(self.bench._last_picked, str(number))

    def _load_sample(self) -> None:
        self._worker.start("Loading the sample", self.bench._load_sample, for_owner=False)

    def _html(self) -> str:
        return self._render("owner", status=self.value.status())
