"""A replay's scores as matplotlib figures, sized for one column of a paper."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from pandas import DataFrame

from dreamlab.digest.shortening import cut_end
from dreamlab.scoring.baselines import EMPTY, NAMES, RECENT
from dreamlab.views.terminal import safe
from dreamlab.views.verdict import CAUSES

# Okabe and Ito's, which people with colour blindness can tell apart. Markers differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*"
_GREY = "#888888"
_LABEL_CHARACTERS = 36

Styles = Mapping[str, dict[str, Any]]


class Figures(dict[str, Figure]):
    """By name. A notebook shows them all."""

    def _repr_html_(self) -> str:
        images = []
        for name, figure in self.items():
            figure.savefig(png := io.BytesIO(), format="png", dpi=150)
            source = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
            images.append(f'<img alt="{name.replace("_", " ")}" width="480" src="{source}">')
        return "".join(images)


def figures(leaderboard: DataFrame, nights: DataFrame, causes: DataFrame) -> Figures:
    board = leaderboard[leaderboard["recipe"] != EMPTY]
    looks = zip(cycle(_COLOURS), cycle(_MARKERS))
    styles = {
        name: {"color": _GREY if name in NAMES else colour, "marker": marker}
        | {"linestyle": "--" if name in NAMES else "-", "markersize": 4, "clip_on": False}
        | {"zorder": 2 if name in NAMES else 3}
        for name, (colour, marker) in zip(
            board.sort_values("baseline", kind="stable")["recipe"].unique(), looks, strict=False
        )
    }
    return Figures(
        recall_by_night=_by_night(nights, styles),
        recall_by_cap=_by_cap(board, styles),
        recall_by_cost=_by_cost(board, styles),
        losses_by_cause=_by_cause(causes, [name for name in styles if name != RECENT]),
    )


def _by_night(nights: DataFrame, styles: Styles) -> Figure:
    """At the largest cap. Histories share no dates, so each counts from its own first night."""
    nights = nights[nights["cap"] == nights["cap"].max()]
    at = nights["dreamt_at"].map(lambda moment: moment.timestamp()).astype(float)
    nights = nights.assign(day=((at - at.groupby(nights["bot"]).transform("min")) / 86_400).round())
    figure, axes = _blank()
    for recipe, style in styles.items():
        own = nights[nights["recipe"] == recipe]
        # Each run's last score stands until its next night.
        runs = own.pivot_table("recall", "day", ["bot", "repeat"], aggfunc="last").ffill()
        every = max(1, len(runs) // 12)
        axes.plot(runs.index, runs.mean(axis=1), drawstyle="steps-post", markevery=every, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    is_mean = len(nights[["bot", "repeat"]].drop_duplicates()) > 1
    recall = "Recall, mean of the runs" if is_mean else "Recall"
    return _finished(figure, axes, "Days since the first night", recall, list(styles))


def _by_cap(board: DataFrame, styles: Styles) -> Figure:
    figure, axes = _blank()
    for recipe, style in styles.items():
        own = board[board["recipe"] == recipe].sort_values("cap")
        axes.plot(own["cap"], own["recall"], **style)
    axes.set_xlim(0, board["cap"].max() * 1.05)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return _finished(figure, axes, "Memory cap (characters)", "Final recall", list(styles))


def _by_cost(board: DataFrame, styles: Styles) -> Figure:
    """A point for each recipe and cap. In tokens, unless every price is known."""
    is_priced = board["cost"].notna().all() and board["cost"].any()
    spent, unit = ("cost", "US dollars") if is_priced else ("tokens", "tokens")
    figure, axes = _blank()
    for recipe, style in styles.items():
        own = board[board["recipe"] == recipe]
        points: dict[str, Any] = style | {"linestyle": "", "markersize": 6}
        axes.plot(own[spent], own["recall"], **points)
    axes.set_xlim(0, board[spent].max() * 1.08 or 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=not is_priced))
    if not is_priced:
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return _finished(figure, axes, f"Cost of all nights ({unit})", "Final recall", list(styles))


def _by_cause(causes: DataFrame, recipes: Sequence[str]) -> Figure:
    counts = causes.set_index("recipe").reindex(list(recipes), fill_value=0)
    figure, axes = _blank(height=1.7 + 0.35 * len(counts))
    places, colours = range(len(counts)), dict(zip(CAUSES, _COLOURS, strict=False))
    starts = counts.cumsum(axis=1) - counts
    for cause in counts.columns:
        colour, label = colours[cause], CAUSES[cause]
        axes.barh(places, counts[cause], 0.65, starts[cause], color=colour, ec="white", label=label)
    axes.set_yticks(places, list(map(_label, counts.index)))
    axes.set(
        xlabel="Facts that the final memories lack, in all runs", ylim=(len(counts) - 0.5, -0.5)
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(counts.columns):
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _blank(height: float = 3.6) -> tuple[Figure, Axes]:
    """Without pyplot, which would keep every figure and want a display."""
    figure = Figure(figsize=(5, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _finished(figure: Figure, axes: Axes, x: str, y: str, recipes: Sequence[str]) -> Figure:
    axes.set(xlabel=x, ylabel=y, ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.25)
    labels = list(map(_label, recipes))
    columns = 2 if max(map(len, labels)) <= _LABEL_CHARACTERS // 1.5 else 1
    figure.set_figheight(3 + 0.25 * -(-len(labels) // columns))
    figure.legend(axes.lines, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _label(name: str) -> str:
    """Between two dollar signs, matplotlib would read a formula."""
    return cut_end(" ".join(safe(name).split()), _LABEL_CHARACTERS).replace("$", r"\$")
