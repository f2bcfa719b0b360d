"""Every entry that there has been, with the messages that it came from and each rewrite."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.store import queries
from dreamlab.views import trends
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame


class EntriesPanel(Panel):
    """`value` is the frame of entries. `sources` and `rewrites` are frames of the open one."""

    _heading = "Every entry that {}'s memory has had"
    _search = ""

    @property
    def value(self) -> "DataFrame":
        return self.bench._cached(f"entries with {self._search}", self._found).copy()

    def _found(self) -> "DataFrame":
        entries = trends.with_days(self.bench._frame("entries"), self._runtime.now())
        found = entries["text"].astype(str).str.contains(self._search, case=False, regex=False)
        return entries[found].sort_values(
            ["current", "entry"], ascending=[False, True], ignore_index=True
        )

    @property
    def sources(self) -> "DataFrame":
        entries = self.value
        cited = entries.loc[entries["entry"] == self._entry(), "sources"]
        ids = [int(source) for sources in cited for source in sources]
        return queries.messages_by_id(self._runtime.store, self._lab.zone, ids)

    @property
    def rewrites(self) -> "DataFrame":
        """With the past of every entry that was merged into it."""
        changes, opened = self.bench._frame("changes"), self._entry()
        lineage, wanted = {opened}, []
        for entry, before in zip(
            changes["entry"][::-1], changes["before_entries"][::-1], strict=True
        ):
            wanted.append(entry in lineage or opened in before)
            if entry in lineage:
                lineage.update(before)
        return changes.loc[wanted[::-1]].reset_index(drop=True)

    def _forget(self) -> None:
        self._open: int | None = None

    def _entry(self) -> int | None:
        listed = self.value["entry"].tolist()
        return self._open if self._open in listed else next(iter(listed), None)

    def _controls(self) -> Sequence[w.Widget]:
        search = self._watch(field(w.Text, "Find an entry", 300), self._find)
        return [row(search), self._notice, self._view]

    def _find(self, text: str) -> None:
        self._search = text.strip()
        self._pages.clear()

    def _html(self) -> str:
        return self._render(
            "entries",
            page=self._page("entries", self.value, 8),
            entry=self._entry(),
            first=self.bench._frame("entries")["added_at"].min(),
            now=self._runtime.now(),
            sources=self._page("sources", self.sources, 20),
            rewrites=self._page("rewrites", self.rewrites, 8),
        )

    def _on_open(self, entry: str) -> None:
        self._open = int(entry)
        self._pages = {"entries": self._pages.get("entries", 0)}
