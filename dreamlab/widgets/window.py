"""Picking a window."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime

import ipywidgets as w

from dreamlab.dreaming.inspection import speech_times
from dreamlab.times import BEGINNING, When
from dreamlab.views import charts, paging, phrases
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.panel import Panel

# Older dreams are within reach through the list of attempts.
_LISTED_DREAMS = 100
_MARKED_DREAMS = 200


class WindowPanel(Panel):
    """`value` is the window's start (None: the beginning) and its end."""

    _follows = ("choices",)

    @property
    def value(self) -> tuple[datetime | None, datetime]:
        window, local = self.bench._inspection.plan.window, self._lab._runtime.local
        start = None if window.start in (None, BEGINNING) else window.start
        return start and local(start), local(window.end)

    def _controls(self) -> Sequence[w.Widget]:
        choose = self.bench.choose
        slider = w.IntRangeSlider(readout=False, continuous_update=False).add_class("dl-range")
        self._slider = self._watch(slider, self._slide)
        self._since = field(w.Text, "From", 190, placeholder="2026-12-01 09:30, or 7d")
        self._until = field(w.Text, "Until", 190, placeholder="now")
        self._watch(self._since, lambda text: choose(since=text or "all", until=self._typed_end()))
        self._watch(self._until, lambda text: choose(since=self._since.value or "all", until=text))
        self._past = field(w.Dropdown, "A past dream's window", 200)
        self._watch(self._past, lambda dream: choose(again=dream or None))
        presets = (
            self._button("Since the last dream", lambda: choose(since=None, until=None)),
            self._button("All", lambda: choose(since="all", until=None)),
        )
        return [
            self._view,
            slider,
            row(self._since, self._until, *presets, self._past),
            self._notice,
        ]

    def _sync(self) -> None:
        past = paging.records(
            self.bench._frame("dreams").query("status == 'complete'").tail(_LISTED_DREAMS)
        )
        again = self.bench._choices.get("again") or 0
        labels = {
            each["id"]: f"Dream {each['id']}, {each['window_end']:%Y-%m-%d}"
            for each in reversed(past)
        }
        labels = {0: "", again: f"Dream {again}" if again else ""} | labels
        self._set(self._past, options=[(label, dream) for dream, label in labels.items()])
        self._set(self._past, value=again)
        (start, end), edges = self.value, self._edges()
        self._set(self._since, value=phrases.moment(start, self._lab.zone, ""))
        self._set(self._until, value=phrases.moment(end, self._lab.zone))
        low = max(0, bisect_right(edges, start) - 1) if start else 0
        self._set(self._slider, max=len(edges) - 1)
        self._set(self._slider, value=(low, min(bisect_left(edges, end), len(edges) - 1)))

    def _html(self) -> str:
        (start, end), edges = self.value, self._edges()
        places = [edge.timestamp() for edge in edges]
        dreams = self.bench._frame("dreams").query("status == 'complete'").tail(_MARKED_DREAMS)
        marks = [
            charts.Mark(at.timestamp(), f"Dream {number}, {at:%Y-%m-%d %H:%M}")
            for number, at in zip(dreams["id"], dreams["window_end"], strict=True)
        ]
        if cutoff := self.bench.owner._record().cursor.cutoff:
            marks.append(charts.Mark(cutoff.timestamp(), "Dreams have read up to here", "cutoff"))
        heights = self.bench._cached("activity", lambda: charts.binned(places, self._times()))
        chart = charts.bar_chart(
            "Messages",
            places,
            [charts.Bars("messages", heights)],
            charts.time_axis(edges),
            marks,
            ((start or edges[0]).timestamp(), end.timestamp()),
        )
        return self._render("window", chart=chart, again=self.bench._choices.get("again"))

    def _times(self) -> list[tuple[int, int]]:
        runtime, owner_id = self._lab._runtime, self.bench.owner._id
        return self.bench._cached("times", lambda: speech_times(runtime, owner_id))

    def _edges(self) -> list[datetime]:
        now, times = self._lab._runtime.now(), self._times()
        first = min(datetime.fromtimestamp(times[0][0], UTC), now) if times else now
        return self.bench._cached("edges", lambda: charts.time_edges(first, now, self._lab.zone))

    def _typed_end(self) -> When | None:
        """An end that was never chosen stays "now", which the field shows only to the minute."""
        return (
            self._until.value
            if self.bench._choices.get("again")
            else self.bench._choices.get("until")
        )

    def _slide(self, places: tuple[int, int]) -> None:
        edges = self._edges()
        low = min(places[0], len(edges) - 2)
        high = max(places[1], low + 1)
        # A handle that was not moved keeps its exact time.
        start, end = self.value if self._is_sound() else (None, None)
        same_start = start and edges[low] <= start < edges[low + 1]
        same_end = end and edges[high - 1] < end <= edges[high]
        self.bench.choose(
            since=start if same_start else edges[low], until=end if same_end else edges[high]
        )

    def _is_sound(self) -> bool:
        return "inspection" in self.bench._cache
