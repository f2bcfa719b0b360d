"""Daily notes."""

from collections.abc import Sequence
from datetime import date

import ipywidgets as w

from dreamlab.records import NoteDay
from dreamlab.views import html
from dreamlab.widgets.controls import editor, field, row
from dreamlab.widgets.panel import Panel


class NotesPanel(Panel):
    """`value` is the list of days."""

    @property
    def value(self) -> list[NoteDay]:
        return self.bench._bot.notes()

    def _forget(self) -> None:
        self._open: date | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._day = self._watch(field(w.Dropdown, "Day", 130), self._turn_to)
        self._text = editor("Notes", 3)
        save = row(self._button("Save the notes", self._save))
        return [self._view, row(self._day, self._text, top=True), save, self._notice]

    def _sync(self) -> None:
        today, days = self._runtime.today(), {each.day: each.text for each in self.value}
        day = self._open or max(days, default=today)
        self._set(self._day, options=sorted({today, day, *days}, reverse=True))
        self._set(self._day, value=day)
        self._set(self._text, value=days.get(day, ""))

    def _static(self) -> str:
        return html.fragment(
            "fields", values={f"notes of {each.day}": each.text for each in self.value}
        )

    def _turn_to(self, day: date) -> None:
        self._open = day
        self._synced.clear()

    def _save(self) -> str:
        """What the bot has noted since the text was loaded stays."""
        day, loaded = self._day.value, str(self._synced.get((self._text, "value"), ""))
        stored = next((each.text for each in self.value if each.day == day), "")
        since = [line for line in stored.splitlines() if line not in loaded.splitlines()]
        self.bench._bot.set_notes(day, "\n".join([self._text.value.rstrip(), *since]))
        self._open = day
        self._synced.clear()
        self.bench.refresh()
        return "Saved."
