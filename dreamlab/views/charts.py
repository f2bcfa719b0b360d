"""Charts as inline SVG, which needs no script, follows the theme and stretches to any width."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from dreamlab.times import start_of
from dreamlab.views import html

TONES = ("info", "warn", "good", "merged", "bad", "teal", "pink")
# Lines differ in more than colour.
_DASHES = ("", "7 3", "2 3", "10 3 2 3", "4 4", "1 5", "12 5")
_MOST_BINS = 130
_STEP_HOURS = (1, 3, 6, 24, 48, 24 * 7)


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def at(self, value: float) -> float:
        """In percent of the axis's length."""
        share = (value - self.low) / ((self.high - self.low) or 1)
        return round(100 * min(1, max(0, share)), 2)


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    tone: str = ""
    stepped: bool = False


class Bars(NamedTuple):
    """One height for each gap between a chart's edges. Several are stacked."""

    name: str
    heights: Sequence[float]
    tone: str = "info"


class Mark(NamedTuple):
    """A moment on the x axis. With a label it is a line across the chart, else a tick above it."""

    x: float
    tooltip: str
    label: str = ""


def count_axis(high: float, label: Callable[[float], str] = "{:,.0f}".format) -> Axis:
    """From zero to a round number."""
    high = max(high, 1)
    power = 10 ** max(0, math.floor(math.log10(high / 4)))
    step = next(power * each for each in (1, 2, 5, 10) if high / (power * each) <= 5)
    ticks = range(0, math.ceil(high / step) * step + 1, step)
    return Axis(0, ticks[-1], [(tick, label(tick)) for tick in ticks])


SHARES = Axis(0, 1, [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)])


def time_edges(first: datetime, last: datetime, zone: tzinfo) -> list[datetime]:
    """Evenly spaced local times from the midnight before `first` to just past `last`."""
    start = start_of(first.astimezone(zone).date(), zone)
    hours = (last - start) / timedelta(hours=1) / _MOST_BINS
    step = next((each for each in _STEP_HOURS if each >= hours), math.ceil(hours / 168) * 168)
    edges = [start, start + timedelta(hours=step)]
    while edges[-1] <= last:
        edges.append(edges[-1] + timedelta(hours=step))
    return edges


def time_axis(edges: Sequence[datetime]) -> Axis:
    days = [edge for edge in edges[:-1] if edge.hour == 0]
    years = edges[-1] - edges[0] > timedelta(days=300)
    ticks = [
        (day.timestamp(), f"{day.day} {day:%b %Y}" if years else f"{day.day} {day:%b}")
        for day in days[:: math.ceil(len(days) / 7)]
    ]
    return Axis(edges[0].timestamp(), edges[-1].timestamp(), ticks)


def binned(edges: Sequence[float], weighted: Iterable[tuple[float, float]]) -> list[float]:
    totals = [0.0] * (len(edges) - 1)
    for x, weight in weighted:
        totals[min(max(bisect_right(edges, x), 1), len(totals)) - 1] += weight
    return totals


def line_chart(
    title: str, lines: Sequence[Line], x: Axis, y: Axis | None = None, limit: float | None = None
) -> Markup:
    highest = max((height for line in lines for _, height in line.points), default=0)
    y = y or count_axis(max(highest, limit or 0))
    drawn = [
        {
            "name": line.name,
            "tone": line.tone or TONES[number % len(TONES)],
            "dashes": _DASHES[number % len(_DASHES)],
            "path": _path(line, x, y),
            "dots": [(x.at(a), 100 - y.at(b)) for a, b in line.points] if _sparse(line) else [],
        }
        for number, line in enumerate(lines)
    ]
    return _chart(title, x, y, lines=drawn, limit=limit)


def bar_chart(
    title: str,
    edges: Sequence[float],
    stacks: Sequence[Bars],
    x: Axis,
    marks: Sequence[Mark] = (),
    band: tuple[float, float] | None = None,
) -> Markup:
    """With a `band`, the bars outside it are faint."""
    columns = list(zip(*(bars.heights for bars in stacks), strict=True))
    y = count_axis(max(map(sum, columns), default=0))
    boxes = []
    for (left, right), column in zip(pairwise(edges), columns, strict=True):
        top = 0.0
        for bars, height in zip(stacks, column, strict=True):
            top += height
            if height:
                boxes.append(
                    {
                        "x": x.at(left),
                        "width": round((x.at(right) - x.at(left)) * 0.86, 2),
                        "y": 100 - y.at(top),
                        "height": y.at(height),
                        "tone": bars.tone,
                        "faint": band and not (band[0] < right and left < band[1]),
                        "tooltip": f"{height:,.0f} {bars.name}",
                    }
                )
    keys = [bars for bars in stacks if any(bars.heights)] if len(stacks) > 1 else []
    return _chart(title, x, y, boxes=boxes, keys=keys, marks=marks, band=band)


def _sparse(line: Line) -> bool:
    return len(line.points) <= 12 and not line.stepped


def _path(line: Line, x: Axis, y: Axis) -> str:
    places = [(x.at(a), round(100 - y.at(b), 2)) for a, b in line.points]
    step = "H{}V{}" if line.stepped else "L{} {}"
    return "".join(("M{} {}" if n == 0 else step).format(*at) for n, at in enumerate(places))


def _chart(title: str, x: Axis, y: Axis, **parts: object) -> Markup:
    absent = dict.fromkeys(("lines", "boxes", "keys", "marks", "band", "limit"), ())
    return Markup(html.page("chart", title=title, x=x, y=y, **absent | parts))
