"""Picking a window."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import ipywidgets as w

from dreamlab.api.arguments import dream_options
from dreamlab.dreaming.inspection import speech_times, window_of
from dreamlab.errors import InputError
from dreamlab.store import dreams
from dreamlab.times import BEGINNING, When
from dreamlab.views import charts, phrases
from dreamlab.widgets.controls import View, field, row, set_class
from dreamlab.widgets.panel import Panel, explained

# Older dreams are within reach through the list of attempts.
_LISTED_DREAMS = 100

Ends = tuple[datetime | None, datetime]


class WindowPanel(Panel):
    """`value` is the window's start (None: the beginning) and its end."""

    _follows = ("choices",)
    _heading = "The window of {}'s next dream"

    @property
    def value(self) -> Ends:
        runtime, owner = self._runtime, self.bench.owner
        window = self.bench._cached(
            "window",
            lambda: window_of(runtime, owner.id, dream_options(runtime, self.bench._choices)),
        )
        start = None if window.start in (None, BEGINNING) else window.start
        return start and runtime.local(start), runtime.local(window.end)

    def _controls(self) -> Sequence[w.Widget]:
        choose = self.bench.choose
        slider = w.IntRangeSlider(readout=False, continuous_update=False).add_class("dl-range")
        self._slider = self._watch(slider, self._slide)
        self._since = field(w.Text, "From", 170, placeholder="the beginning")
        self._until = field(w.Text, "Until", 170, placeholder="now")
        self._since.tooltip = self._until.tooltip = "Such as 2026-12-01 09:30, yesterday or 7d"
        self._watch(self._since, lambda text: self._move(text.strip() or "all", self._kept()[1]))
        self._watch(self._until, lambda text: self._move(self._kept()[0], text.strip() or None))
        self._past = field(w.Dropdown, "A past dream's window")
        self._watch(self._past, lambda dream: choose(again=dream or None))
        self._presets = {
            None: self._button("Since the last dream", partial(self._move, None, None)),
            "all": self._button("All", partial(self._move, "all", None)),
        }
        fields = row(self._since, self._until, *self._presets.values(), self._past)
        self._fault = View()
        return [self._view, slider, fields, self._fault, self._notice]

    def _sync(self) -> None:
        self._fault.say()
        choices = self.bench._choices
        again = choices.get("again") or 0
        past = reversed(self._past_dreams()[-_LISTED_DREAMS:])
        labels = {0: "none", again: f"Dream {again}" if again else "none"}
        labels |= {number: f"Dream {number}, {end:%Y-%m-%d}" for number, end in past}
        self._set(self._past, options=[(label, dream) for dream, label in labels.items()])
        self._set(self._past, value=again)
        for since, button in self._presets.items():
            pressed = choices.get("since") == since and not (choices.get("until") or again)
            set_class(button, "dl-pressed", pressed)
        edges = self._edges()
        self._set(self._slider, max=len(edges) - 1)
        try:
            start, end = self.value
        except InputError as error:
            self._fault.html = explained(error)
            self._set(self._since, value=self._as_typed(choices.get("since")))
            self._set(self._until, value=self._as_typed(choices.get("until")))
            return
        self._set(self._since, value=self._as_typed(start))
        self._set(self._until, value=self._as_typed(end))
        low = max(0, bisect_right(edges, start) - 1) if start else 0
        self._set(self._slider, value=(low, min(bisect_left(edges, end), len(edges) - 1)))

    def _html(self) -> str:
        edges, ends = self._edges(), self._ends()
        band = ends and ((ends[0] or edges[0]).timestamp(), ends[1].timestamp())
        places = [edge.timestamp() for edge in edges]
        heights = self.bench._cached("activity", lambda: charts.binned(places, self._times()))
        step = phrases.span(edges[1] - edges[0]).removeprefix("1 ")
        chart = charts.bar_chart(
            f"Messages per {step}",
            places,
            [charts.Bars("messages", heights)],
            charts.time_axis(edges),
            self.bench._cached("marks", self._marks),
            band,
        )
        return self._render("window", chart=chart, again=self.bench._choices.get("again"))

    def _marks(self) -> list[charts.Mark]:
        """One for each bar, however many dreams ended there."""
        edges = self._edges()
        latest = {bisect_right(edges, end): (number, end) for number, end in self._past_dreams()}
        marks = [
            charts.Mark(end.timestamp(), f"Dream {number}, {end:%Y-%m-%d %H:%M}")
            for number, end in latest.values()
        ]
        if cutoff := self.bench.owner.status().cutoff:
            marks.append(charts.Mark(cutoff.timestamp(), "Dreams have read up to here", "cutoff"))
        return marks

    def _past_dreams(self) -> list[tuple[int, datetime]]:
        owner_id = self.bench.owner.id

        def listed() -> list[tuple[int, datetime]]:
            with self._runtime.store.read() as db:
                ends = dreams.window_ends(db, owner_id)
            return [(number, self._runtime.local(end)) for number, end in ends]

        return self.bench._cached("past dreams", listed)

    def _times(self) -> list[tuple[int, int]]:
        runtime, owner_id = self._runtime, self.bench.owner.id
        return self.bench._cached("times", lambda: speech_times(runtime, owner_id))

    def _edges(self) -> list[datetime]:
        now, times = self._runtime.now(), self._times()
        first = min(datetime.fromtimestamp(times[0][0], UTC), now) if times else now
        return self.bench._cached("edges", lambda: charts.time_edges(first, now, self._lab.zone))

    def _ends(self) -> Ends | None:
        """None while what was typed is no window."""
        try:
            return self.value
        except InputError:
            return None

    def _as_typed(self, when: When | None) -> str:
        return (
            phrases.moment(when, self._lab.zone) if isinstance(when, datetime) else str(when or "")
        )

    def _kept(self) -> tuple[When, When | None]:
        """Both ends exactly, for the one that is not touched: its field shows only the minute."""
        choices = self.bench._choices
        since, until = choices.get("since"), choices.get("until")
        if not (ends := self._ends()):
            return since or "all", until
        return since or ends[0] or "all", ends[1] if choices.get("again") else until

    def _move(self, since: When | None, until: When | None) -> None:
        self.bench.choose(since=since, until=until)

    def _slide(self, places: tuple[int, int]) -> None:
        edges = self._edges()
        low = min(places[0], len(edges) - 2)
        high = max(places[1], low + 1)
        (start, end), kept = self._ends() or (None, None), self._kept()
        same_start = edges[low] <= start < edges[low + 1] if start else end and not low
        same_end = end and edges[high - 1] < end <= edges[high]
        until = None if high == len(edges) - 1 else edges[high]
        self._move(kept[0] if same_start else edges[low], kept[1] if same_end else until)
