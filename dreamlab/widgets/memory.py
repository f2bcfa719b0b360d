"""Editing memory by hand."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.memory.by_hand import find_entry
from dreamlab.memory.entries import Memory
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.panel import Panel


class MemoryPanel(Panel):
    """`value` is the `Memory`."""

    @property
    def value(self) -> Memory:
        return self.bench.owner.memory.at()

    def _forget(self) -> None:
        self._editing: int | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._text = field(
            w.Text, "Entry", placeholder="Prefers short answers", continuous_update=True
        )
        self._save = self._button("Add", self._write, primary=True)
        self._submits(self._text, self._save)
        self._cancel = self._button("Cancel", self._stop_editing)
        self._cap = self._watch(field(w.IntText, "Cap, characters", 110), self._set_cap)
        return [self._view, row(self._text, self._save, self._cancel, self._cap), self._notice]

    def _sync(self) -> None:
        self._set(self._save, description="Save" if self._editing else "Add")
        show(self._cancel, self._editing)
        self._set(self._cap, value=self.bench.owner.memory.cap)

    def _html(self) -> str:
        memory, cap = self.value, self.bench.owner.memory.cap
        page = self._page("entries", memory.entries, 12)
        return self._render("memory", memory=memory, cap=cap, page=page, editing=self._editing)

    def _write(self) -> None:
        memory = self.bench.owner.memory
        if self._editing:
            memory.replace(self._editing, self._text.value)
        else:
            memory.add(self._text.value)
            self._pages["entries"] = -1
        self._stop_editing()
        self.bench.refresh()

    def _stop_editing(self) -> None:
        self._editing, self._text.value = None, ""

    def _set_cap(self, cap: int) -> None:
        self.bench.owner.configure(memory_cap=cap)
        self.bench.refresh()

    def _on_edit(self, entry: str) -> None:
        self._editing, self._text.value = int(entry), find_entry(self.value, int(entry)).text

    def _on_pin(self, entry: str) -> None:
        self.bench.owner.memory.pin(int(entry), not find_entry(self.value, int(entry)).pinned)
        self.bench.refresh()

    def _on_remove(self, entry: str) -> str:
        self.bench.owner.memory.remove(int(entry))
        self.bench.refresh()
        return "Removed. history.ipynb can bring back any version."
