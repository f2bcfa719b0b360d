"""The dream log, with the memory before and after each dream."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.api.dream import Dream
from dreamlab.views import phrases
from dreamlab.widgets.controls import notice
from dreamlab.widgets.settling import SettlingPanel

if TYPE_CHECKING:
    from pandas import DataFrame


class LogPanel(SettlingPanel):
    """`value` is the frame of dreams, newest first, without previews that were never applied."""

    _heading = "{}'s dreams"

    @property
    def value(self) -> "DataFrame":
        dreams = self.bench._newest_first("dreams")
        return dreams.query("trigger != 'preview' or status == 'complete'").reset_index(drop=True)

    @property
    def dream(self) -> Dream | None:
        """The one that is open."""
        ids = [self._open] if self._open else self.value["id"].head(1).tolist()
        return self.bench._dream(ids[0]) if ids else None

    def _controls(self) -> Sequence[w.Widget]:
        return [self._view, self._notice]

    def _forget(self) -> None:
        self._open: int | None = None

    def _html(self) -> str:
        page = self._page("log", self.value, 6)
        records = {each["id"]: self.bench._logged(each["id"]) for each in page.rows}
        if not (opened := self.dream):
            return notice("There has been no dream yet.")
        calls = opened.calls
        return self._render(
            "log",
            page=page,
            records=records,
            opened=opened,
            logged=self.bench._logged(opened.id),
            left_out=self._left_out(opened.id),
            apply_label=self._apply_label(opened.id),
            calls=calls,
            call_page=self._page("calls", calls, 5),
            before=self._page("before", opened.before.entries, 50),
            after=self._page("after", opened.after.entries, 50),
        )

    def _on_open(self, dream_id: str) -> None:
        self._open = int(dream_id)
        self._pages = {"log": self._pages.get("log", 0)}

    def _on_restore(self, dream_id: str) -> str:
        undone = self.bench.owner.restore(int(dream_id))
        pins = phrases.kept_pins(self.bench.owner.memory)
        self.bench.refresh()
        return f"The memory from before dream {dream_id} is back: {phrases.changes(undone)}.{pins}"
