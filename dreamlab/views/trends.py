"""Charts of how a memory has changed, from its frames."""

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from markupsafe import Markup

from dreamlab.views import charts, phrases

if TYPE_CHECKING:
    from pandas import DataFrame

_LIFETIME_BINS = 20


def size(versions: "DataFrame", cap: int, now: datetime, zone: tzinfo) -> Markup:
    points = [
        (at.timestamp(), n) for at, n in zip(versions["created_at"], versions["size"], strict=True)
    ]
    line = charts.Line(
        "size", [(points[0][0], 0), *points, (now.timestamp(), points[-1][1])], stepped=True
    )
    axis = charts.time_axis(_edges(versions, now, zone))
    return charts.line_chart("Memory size, in characters", [line], axis, limit=cap)


def churn(versions: "DataFrame", changes: "DataFrame", now: datetime, zone: tzinfo) -> Markup:
    edges = _edges(versions, now, zone)
    places = [edge.timestamp() for edge in edges]
    stacks = []
    for kind in phrases.SIGNS:
        times = changes.loc[changes["change"] == kind, "created_at"]
        stacks.append(
            charts.Bars(kind, charts.binned(places, ((at.timestamp(), 1) for at in times)), kind)
        )
    return charts.bar_chart("Churn: entries changed", places, stacks, charts.time_axis(edges))


def lifetimes(entries: "DataFrame") -> Markup:
    """Of a frame with a `days` column."""
    axis = charts.count_axis(entries["days"].max() if len(entries) else 0)
    edges = [axis.high * step / _LIFETIME_BINS for step in range(_LIFETIME_BINS + 1)]
    stacks = [
        charts.Bars(
            name, charts.binned(edges, ((days, 1) for days in entries.loc[held, "days"])), tone
        )
        for name, tone, held in (
            ("in memory", "info", entries["current"]),
            ("gone", "", ~entries["current"]),
        )
    ]
    return charts.bar_chart("Entries by lifetime, in days", edges, stacks, axis)


def with_days(entries: "DataFrame", now: datetime) -> "DataFrame":
    """With how long each entry has lived."""
    ended = entries["removed_at"].fillna(now)
    return entries.assign(days=(ended - entries["added_at"]).dt.total_seconds() / 86_400)


def _edges(versions: "DataFrame", now: datetime, zone: tzinfo) -> list[datetime]:
    times = versions["created_at"]
    return charts.time_edges(times.min().to_pydatetime(), max(now, times.max()), zone)
