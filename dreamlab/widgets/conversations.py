"""Picking one of a bot's conversations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.api.conversation import Conversation
from dreamlab.api.room import Room
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame


class ConversationPicker(Panel):
    """The part of a panel that lists conversations, longest first, and opens one."""

    _heading = "{}'s conversations"
    _search = ""

    @property
    def conversations(self) -> "DataFrame":
        frame = self.bench._frame("conversations")
        words = (
            frame["conversation"].astype(str)
            + " "
            + frame["title"].astype(object).fillna("").astype(str)
        )
        found = frame[words.str.contains(self._search, case=False, regex=False)]
        return found.sort_values("messages", ascending=False, kind="stable", ignore_index=True)

    @property
    def conversation(self) -> Conversation:
        """The open one. Of a room, the side of its main bot, or of its first."""
        name, owner = self._name(), self.bench.owner
        if not isinstance(owner, Room):
            return self.bench._bot.conversation(name)
        if not (member := owner.main_bot or next(iter(owner.bots), None)):
            raise NothingToShowError("This room has no bot in it.")
        return owner.conversation(member)

    def _forget(self) -> None:
        self._open: str | None = None

    def _name(self) -> str:
        names = self.bench._frame("conversations")["conversation"].tolist()
        if not names:
            raise NothingToShowError("There is no conversation yet.")
        if self._open and self._open in names:
            return self._open
        return str(next(iter(self.conversations["conversation"]), names[0]))

    def _controls(self) -> Sequence[w.Widget]:
        return [row(self._watch(field(w.Text, "Find a conversation", 300), self._find))]

    def _find(self, text: str) -> None:
        self._search = text.strip()
        self._pages.clear()

    def _listing(self) -> str:
        page = self._page("conversations", self.conversations, 5)
        return self._render("conversations", page=page, opened=self._name())

    def _on_open(self, name: str) -> None:
        self._open = name
        self._pages = {"conversations": self._pages.get("conversations", 0)}


class ConversationsPanel(ConversationPicker):
    """`value` is the frame of conversations, and `conversation` the open one."""

    @property
    def value(self) -> "DataFrame":
        return self.conversations

    def _controls(self) -> Sequence[w.Widget]:
        return [*super()._controls(), self._notice, self._view]

    def _html(self) -> str:
        page = self._page("messages", self.conversation.messages(), 30)
        return self._listing() + self._render("transcript", page=page, name=self._name())

    def _static(self) -> str:
        return self._listing()
