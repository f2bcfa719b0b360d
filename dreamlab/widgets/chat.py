"""Talking to a bot, to try its memory."""

import threading
from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.conversation import Conversation
from dreamlab.errors import InputError
from dreamlab.named_model import BUILTIN
from dreamlab.records import Message, Progress
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Panel
from dreamlab.widgets.worker import Worker


class ChatPanel(Panel):
    """`value` is the conversation's messages. It is a real one, which dreams will read."""

    _heading = "A chat with {}"
    _name = "workbench"

    @property
    def conversation(self) -> Conversation:
        return self.bench._bot.conversation(self._name)

    @property
    def value(self) -> list[Message]:
        return self.conversation.messages()

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        name = self._watch(field(w.Text, "Conversation", 130, value=self._name), self._rename)
        self._text = field(
            w.Text, "Say", placeholder="What do you know about me?", continuous_update=True
        )
        send, beside = self._worker.sender(
            "Send", self._send, lambda: [self.bench._own_recipe.model], primary=True
        )
        self._submits(self._text, send)
        self._draft = Form(text=self._text)
        controls = row(name, self._text, send, beside)
        return [self._view, controls, self._worker.widget, self._notice]

    def _sync(self) -> None:
        self._draft.show(self.bench._bot.id)

    def _html(self) -> str:
        return self._render(
            "chat",
            page=self._page("messages", self.value, 30, start=-1),
            context=self.conversation.context(),
            mute=self.bench.owner.status().model == BUILTIN,
        )

    def _static(self) -> str:
        return ""

    def _rename(self, name: str) -> None:
        self._name = name.strip() or ChatPanel._name
        self._pages.clear()

    def _send(self) -> None:
        conversation, text = self.conversation, self._text.value.strip()
        if not text:
            raise InputError("Type a message first.")

        bot_id, sent = self.bench.owner.id, self._draft.edits
        # After a failure the message is there already, and sending it again only asks again.
        last = conversation.messages()[-1:]
        unanswered = [(each.role, each.text) for each in last] == [("user", text)]

        def work(progress: Progress, cancel: threading.Event) -> None:
            try:
                conversation.reply(None if unanswered else text, progress=progress, cancel=cancel)
                with self.bench._lock:
                    self._draft.drop(bot_id, sent)
            finally:
                self._pages.clear()
                self.bench.refresh()

        self._worker.start("Sending", work)
