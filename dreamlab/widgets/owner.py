"""Picking the bot or room."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.bot import Bot
from dreamlab.api.owner import MemoryOwner
from dreamlab.widgets.controls import View, field, row
from dreamlab.widgets.settling import SettlingPanel


class OwnerPanel(SettlingPanel):
    """`value` is the `Bot` or `Room`."""

    @property
    def value(self) -> MemoryOwner:
        return self.bench.owner

    def _controls(self) -> Sequence[w.Widget]:
        self._which = self._watch(field(w.Dropdown, "Bot or room", 220), self._pick)
        self._alone = False  # It has a Refresh button of its own.
        self._held = View()
        self._held.on_msg(self._clicked)
        return [row(self._which, self._view, self._refresh_button()), self._held, self._notice]

    def _sync(self) -> None:
        self._held.html = ""
        self._owners = {each.id: each for each in (*self._lab.bots(), *self._lab.rooms())}
        options = [
            (each.name if isinstance(each, Bot) else f"{each.name} (room)", number)
            for number, each in self._owners.items()
        ]
        self._set(self._which, options=options)
        self._set(self._which, value=self.value.id)
        self._held.html = self._hold()

    def _pick(self, number: int) -> None:
        self.bench.owner = self._owners[number]

    def _html(self) -> str:
        return self._render("owner", status=self.value.status())
