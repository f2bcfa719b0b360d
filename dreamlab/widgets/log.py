"""The dream log, with the memory before and after each dream."""

from typing import TYPE_CHECKING

from dreamlab.api.dream import Dream
from dreamlab.views import phrases
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame


class LogPanel(Panel):
    """`value` is the frame of dreams, newest first, without previews that were never applied."""

    @property
    def value(self) -> "DataFrame":
        dreams = self.bench._frame("dreams").query("trigger != 'preview' or status == 'complete'")
        return dreams.iloc[::-1].reset_index(drop=True)

    @property
    def dream(self) -> Dream | None:
        """The one that is open."""
        ids = [self._open] if self._open else self.value["id"].head(1).tolist()
        return self._lab.dream(ids[0]) if ids else None

    def _forget(self) -> None:
        self._open: int | None = None

    def _html(self) -> str:
        page = self._page("log", self.value, 6)
        records = {each["id"]: self._lab.dream(each["id"])._record for each in page.rows}
        return self._render("log", page=page, records=records, opened=self.dream)

    def _on_open(self, dream_id: str) -> None:
        self._open = int(dream_id)

    def _on_restore(self, dream_id: str) -> str:
        undone = self.bench.owner.restore(int(dream_id))
        self.bench.refresh()
        return f"The memory from before dream {dream_id} is back: {phrases.changes(undone)}."
