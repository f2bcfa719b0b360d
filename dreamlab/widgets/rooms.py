"""Rooms and their members."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.api.room import Room
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer, Panel

if TYPE_CHECKING:
    from pandas import DataFrame


class RoomsPanel(Panel):
    """`value` is the frame of rooms."""

    @property
    def value(self) -> "DataFrame":
        return self._lab.frames.rooms()

    def _controls(self) -> Sequence[w.Widget]:
        self._name = field(
            w.Text, "A new room", 220, placeholder="its name", continuous_update=True
        )
        create = self._button("Create", self._create, saves=[Form(name=self._name)])
        return [self._view, row(self._name, create), self._notice]

    def _html(self) -> str:
        rooms, bots = self._page("rooms", self._lab.rooms(), 6), self._lab.bots()
        return self._render("rooms", page=rooms, bots=self._page("bots", bots, 12))

    def _create(self) -> None:
        self._lab.add_room(self._name.value.strip())
        self._name.value = ""
        self.bench.refresh()

    def _pair(self, value: str) -> tuple[Room, str]:
        """Names are printable, so a tab can part them."""
        room, _, bot = value.partition("\t")
        return self._lab.room(room), bot

    def _on_member(self, value: str) -> None:
        room, bot = self._pair(value)
        (room.leave if bot in room.bots else room.join)(bot)
        self.bench.refresh()

    def _on_main(self, value: str) -> None:
        room, bot = self._pair(value)
        room.main_bot = None if room.main_bot == bot else bot
        self.bench.refresh()

    def _on_delete(self, name: str) -> Offer:
        room = self._lab.room(name)

        def delete() -> None:
            room.delete()
            self.bench.refresh()

        return Offer(f"Delete {name}?", "Delete its messages and memory for good", delete, "warn")
