"""Memory size, churn and lifetimes."""

from typing import TYPE_CHECKING

from dreamlab.views import trends
from dreamlab.widgets.controls import notice
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame


class TrendsPanel(Panel):
    """`value` holds the frames behind the charts: `versions`, `changes` and `entries`."""

    _heading = "{}'s memory over time"

    @property
    def value(self) -> dict[str, "DataFrame"]:
        frames = {name: self.bench._frame(name) for name in ("versions", "changes", "entries")}
        return frames | {"entries": trends.with_days(frames["entries"], self._runtime.now())}

    def _html(self) -> str:
        versions, changes, entries = self.value.values()
        if versions.empty:
            return notice("The memory has no history to chart yet.")
        now, zone = self._runtime.now(), self._lab.zone
        return self._render(
            "trends",
            size=trends.size(versions, self.bench.owner.memory.cap, now, zone),
            churn=trends.churn(versions, changes, now, zone),
            lifetimes=trends.lifetimes(entries),
        )
