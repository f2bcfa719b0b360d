"""Charts of recall, from the frames of a replay's scores."""

from datetime import tzinfo
from typing import TYPE_CHECKING

from markupsafe import Markup

from dreamlab.scoring.baselines import EMPTY
from dreamlab.views import charts

if TYPE_CHECKING:
    from pandas import DataFrame


def by_night(nights: "DataFrame", zone: tzinfo) -> Markup | None:
    """At the largest cap. Several histories share no dates, so each is stretched to 100%."""
    nights = nights[(nights["cap"] == nights["cap"].max()) & (nights["recipe"] != EMPTY)]
    if not nights["facts"].any():
        return None
    at = nights["dreamt_at"].map(lambda moment: moment.timestamp())
    if nights["bot"].nunique() == 1:
        times = nights["dreamt_at"]
        axis = charts.time_axis(charts.time_edges(times.min().to_pydatetime(), times.max(), zone))
        title = "Recall by night"
    else:
        first, last = (at.groupby(nights["bot"]).transform(end) for end in ("min", "max"))
        at = ((at - first) / (last - first)).fillna(1).round(2)
        axis, title = charts.SHARES, "Recall by night, through each history"
    lines = []
    for recipe, own in nights.assign(at=at).groupby("recipe", sort=False):
        # Each run's last score stands until its next night.
        totals = [
            own.pivot_table(column, "at", ["bot", "repeat"], aggfunc="last").ffill().sum(axis=1)
            for column in ("held", "facts")
        ]
        recall = (totals[0] / totals[1]).dropna()
        lines.append(
            charts.Line(str(recipe), list(zip(recall.index, recall, strict=True)), stepped=True)
        )
    return charts.line_chart(title, lines, axis, charts.SHARES)


def by_cap(leaderboard: "DataFrame", order: list[str]) -> Markup | None:
    """`order` keeps each recipe's colour the same as in the other chart."""
    board = leaderboard.dropna(subset="recall").sort_values("cap")
    if board["cap"].nunique() < 2:
        return None
    groups = {name: board[board["recipe"] == name] for name in order if name != EMPTY}
    lines = [
        charts.Line(name, list(zip(own["cap"], own["recall"], strict=True)))
        for name, own in groups.items()
    ]
    axis = charts.count_axis(board["cap"].max())
    return charts.line_chart("Final recall against the memory cap", lines, axis, charts.SHARES)


def by_spend(candidates: "DataFrame") -> Markup:
    """A search's validation scores, against cents where the price is known and else tokens."""
    scored = candidates.dropna(subset="validation")
    if scored["cost"].any():
        spent, unit = 100 * scored["cost"].fillna(0), "dollars"
        axis = charts.count_axis(spent.max(), lambda cents: f"${cents / 100:,.2f}")
    else:
        spent, unit = scored["tokens"], "tokens"
        axis = charts.count_axis(spent.max())
    lines = [
        charts.Line(name, list(zip(spent, scores, strict=True)), stepped=stepped)
        for name, scores, stepped in (
            ("best so far", scored["validation"].cummax(), True),
            ("each candidate", scored["validation"], False),
        )
    ]
    return charts.line_chart(f"Validation score against {unit} spent", lines, axis, charts.SHARES)
