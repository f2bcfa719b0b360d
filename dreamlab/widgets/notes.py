"""Daily notes."""

from collections.abc import Sequence
from datetime import date

import ipywidgets as w

from dreamlab.records import NoteDay
from dreamlab.views import html
from dreamlab.widgets.controls import editor, field, notice, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Panel


class NotesPanel(Panel):
    """`value` is the list of days."""

    _heading = "{}'s notes"

    @property
    def value(self) -> list[NoteDay]:
        return self.bench._bot.notes()

    def _forget(self) -> None:
        self._open: date | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._day = self._watch(field(w.Dropdown, "Day", 130), self._turn_to)
        self._notes = Form(text=editor("Notes", 3))
        save = row(self._button("Save the notes", self._save, saves=[self._notes]))
        return [row(self._day, *self._notes, top=True), self._view, save, self._notice]

    def _sync(self) -> None:
        today, days = self._runtime.today(), {each.day: each.text for each in self.value}
        day = self._open = self._open or today
        self._set(self._day, options=sorted({today, day, *days}, reverse=True))
        self._set(self._day, value=day)
        self._notes.show((self.bench.owner.id, day), text=days.get(day, ""))

    def _html(self) -> str:
        cutoff = self.bench.owner.status().cutoff
        is_past = cutoff and self._day.value < cutoff.astimezone(self._lab.zone).date()
        said = "Dreams are past this day, and will not read it again. Write under today's date."
        return notice(said, "warn") if is_past else ""

    def _static(self) -> str:
        return html.fragment(
            "fields", values={f"notes of {each.day}": each.text for each in self.value}
        )

    def _turn_to(self, day: date) -> None:
        self._open = day

    def _save(self) -> str:
        """What the bot has noted since the text was loaded stays."""
        day, loaded = self._day.value, self._notes.loaded["text"]
        stored = next((each.text for each in self.value if each.day == day), "")
        since = [line for line in stored.splitlines() if line not in loaded.splitlines()]
        self.bench._bot.set_notes(day, "\n".join([self._notes.values["text"].rstrip(), *since]))
        self._notes.clear()
        self.bench.refresh()
        return "Saved."
