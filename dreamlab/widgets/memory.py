"""Editing memory by hand."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.memory.by_hand import find_entry
from dreamlab.memory.entries import Memory
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer, Panel


class MemoryPanel(Panel):
    """`value` is the `Memory`."""

    _heading = "{}'s memory"

    @property
    def value(self) -> Memory:
        return self.bench.owner.memory.at()

    def _forget(self) -> None:
        self._editing: int | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._entry = Form(
            text=field(w.Text, "Entry", placeholder="Prefers short answers", continuous_update=True)
        )
        self._save = self._button("Add", self._write, primary=True, saves=[self._entry])
        self._cancel = self._button("Cancel", self._stop_editing)
        cap = field(w.IntText, "Cap, characters", 110)
        self._watch(cap, self._set_cap, lambda: self.bench.owner.memory.cap)
        return [self._view, row(*self._entry, self._save, self._cancel, cap), self._notice]

    def _sync(self) -> None:
        text = next((each.text for each in self.value if each.id == self._editing), "")
        self._entry.show((self.bench.owner.id, self._editing), text=text)
        self._set(self._save, description="Save" if self._editing else "Add")
        show(self._cancel, self._editing)

    def _html(self) -> str:
        memory, cap = self.value, self.bench.owner.memory.cap
        page = self._page("entries", memory.entries, 12)
        return self._render("memory", memory=memory, cap=cap, page=page, editing=self._editing)

    def _write(self) -> None:
        memory, text = self.bench.owner.memory, self._entry.values["text"]
        if self._editing:
            memory.replace(self._editing, text)
        else:
            memory.add(text)
            self._pages["entries"] = -1
        self._stop_editing()
        self.bench.refresh()

    def _stop_editing(self) -> None:
        self._editing = None
        self._entry.clear()

    def _set_cap(self, cap: int) -> None:
        self.bench.owner.configure(memory_cap=cap)
        self.bench.refresh()

    def _on_edit(self, entry: str) -> None:
        self._editing = int(entry)

    def _on_pin(self, entry: str) -> None:
        self.bench.owner.memory.pin(int(entry), not find_entry(self.value, int(entry)).pinned)
        self.bench.refresh()

    def _on_remove(self, entry: str) -> Offer:
        owner, text = self.bench.owner, find_entry(self.value, int(entry)).text
        owner.memory.remove(int(entry))
        version = owner.memory.version
        self.bench.refresh()

        def undo() -> None:
            # A restore brings back the stamp and the sources too, but would undo later changes.
            if owner.memory.version == version:
                owner.restore(version=version - 1)
            else:
                owner.memory.add(text)
            self.bench.refresh()

        return Offer(f"Removed {text[:80]!r}.", "Undo", undo)
