"""Score cards as tidy frames."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import combinations
from typing import Any, get_args

import numpy as np
import pandas as pd

from dreamlab.scoring import baselines, metrics
from dreamlab.scoring.bootstrap import Hits, paired
from dreamlab.scoring.losses import Cause, Loss
from dreamlab.scoring.scorecards import ProbeResult, Scorecard

ARM = ["bot", "recipe", "cap", "repeat"]
_MEASURES = ["held", "facts", "stale", "forbidden"]
_NIGHTLY = [*_MEASURES, "unsupported", "duplicates", "size", "churn"]
_DIFFERENCE = ["difference", "low", "high", "within_noise"]


def nightly(cards: Sequence[Scorecard], costs: pd.DataFrame, zone: tzinfo) -> pd.DataFrame:
    """`costs` has the columns of `ARM`, `night`, `tokens` and `cost`."""
    rows = [
        [
            *_arm(card),
            night.number,
            night.at.astimezone(zone),
            night.status,
            *_counted(results),
            len(unsupported),
            metrics.duplicates(night.outcome.after),
            night.outcome.after.size,
            sum(change.kind != "restamped" for change in night.outcome.diff.changes),
        ]
        for card in cards
        for night, results, unsupported in zip(
            card.nights, card.results, card.unsupported, strict=True
        )
    ]
    frame = pd.DataFrame(rows, columns=[*ARM, "night", "dreamt_at", "status", *_NIGHTLY])
    frame.insert(7, "recall", _share(frame["held"], frame["facts"]))
    # A call that got no reply has no price, which does not make the total unknown.
    costs = costs[costs["tokens"] > 0]
    spent = dict(
        zip(costs[[*ARM, "night"]].itertuples(index=False, name=None), costs["cost"], strict=True)
    )
    return frame.assign(cost=pd.array([spent.get(tuple(row[:5]), 0.0) for row in rows], "float64"))


def states(cards: Sequence[Scorecard]) -> pd.DataFrame:
    rows = [
        [*_arm(card), night.number, fact.probe.name, fact.probe.kind, state, entry and entry.text]
        for card in cards
        for night, results in zip(card.nights, card.results, strict=True)
        for fact, state, entry in results
    ]
    return pd.DataFrame(rows, columns=[*ARM, "night", "probe", "kind", "state", "entry"])


def losses(cards: Sequence[Scorecard]) -> pd.DataFrame:
    rows = [
        [*_arm(card), fact.probe.name, *loss]
        for card in _dreamers(cards)
        for fact, loss in card.losses
    ]
    frame = pd.DataFrame(rows, columns=[*ARM, "probe", *Loss._fields])
    return frame.astype(
        {"night": "Int64", "regained": bool, "cause": pd.CategoricalDtype(list(get_args(Cause)))}
    )


def causes(cards: Sequence[Scorecard]) -> pd.DataFrame:
    """The facts that each recipe's final memories lack, by the last cause, over all its runs."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for card in _dreamers(cards):
        last = {f.probe.name: loss.cause for f, loss in card.losses}
        missing = (fact.probe.name for fact, state, _ in card.final_results if state == "missing")
        for name in missing:
            counts[card.arm.recipe][last[name]] += 1
    seen = [cause for cause in get_args(Cause) if any(each[cause] for each in counts.values())]
    rows = [[recipe, *(each[cause] for cause in seen)] for recipe, each in counts.items()]
    return pd.DataFrame(rows, columns=["recipe", *seen])


def unsupported(cards: Sequence[Scorecard]) -> pd.DataFrame:
    """Each entry once, with the night that wrote it."""
    rows = [
        [*_arm(card), night.number, text]
        for card in cards
        for night, texts in zip(card.nights, card.unsupported, strict=True)
        for text in texts
    ]
    return pd.DataFrame(rows, columns=[*ARM, "night", "entry"]).drop_duplicates(
        [*ARM, "entry"], ignore_index=True
    )


def differences(cards: Sequence[Scorecard]) -> pd.DataFrame:
    """Of final recall, between every two recipes at one cap, the better one first."""
    rows = []
    for cap, hits in _hits(cards).items():
        ranked = sorted(hits, key=lambda name: -sum(map(np.sum, hits[name])) / len(hits[name][0]))
        for better, worse in combinations(ranked, 2):
            found = paired(list(zip(hits[better], hits[worse], strict=True)))
            rows.append([cap, better, worse, *found, found.within_noise])
    return pd.DataFrame(rows, columns=["cap", "recipe", "against", *_DIFFERENCE])


def leaderboard(
    cards: Sequence[Scorecard], nights: pd.DataFrame, between: pd.DataFrame
) -> pd.DataFrame:
    """Final memories: summed over histories and averaged over repeats. `size` is their mean."""
    rows = []
    by_arm = dict(iter(nights.groupby(ARM)))
    for (recipe, cap), group in _grouped(cards).items():
        own = [by_arm[key] for card in group if (key := _arm(card)) in by_arm]
        every = pd.concat(own) if own else nights.head(0)
        last = every.groupby(ARM).tail(1)
        repeats = max(card.arm.repeat for card in group)
        held, facts, stale, forbidden = (
            np.sum([_counted(card.final_results) for card in group], 0) / repeats
        )
        rows.append(
            {
                "recipe": recipe,
                "cap": cap,
                "recall": held / facts if facts else np.nan,
                "mean_recall": every["held"].sum() / asked
                if (asked := every["facts"].sum())
                else np.nan,
                "held": held,
                "facts": int(facts),
                "stale": stale,
                "forbidden": forbidden,
                **{name: last[name].sum() / repeats for name in ("unsupported", "duplicates")},
                "size": last["size"].mean(),
                "churn": every["churn"].sum() / repeats,
                "cost": every["cost"].sum(skipna=False) / repeats,
                "nights": len(every) / repeats,
                "failed": (every["status"] == "failed").sum() / repeats,
                "flagged": (every["status"] == "flagged").sum() / repeats,
                "baseline": recipe in baselines.NAMES,
            }
        )
    board = pd.DataFrame(rows).sort_values(
        ["cap", "recall"], ascending=False, kind="stable", ignore_index=True
    )
    leaders = board.drop_duplicates("cap")[["cap", "recipe"]]
    behind = (
        between.merge(leaders)
        .drop(columns="recipe")
        .rename(columns={"against": "recipe", "difference": "behind"})
    )
    return board.merge(
        behind.astype({"cap": int, "recipe": str, "within_noise": "boolean"}), how="left"
    )


def _hits(cards: Sequence[Scorecard]) -> dict[int, dict[str, list[Hits]]]:
    """By cap and recipe, for each history that has a fact to hold."""
    found: dict[int, dict[str, list[Hits]]] = defaultdict(dict)
    for (recipe, cap), group in _grouped(cards).items():
        repeats: dict[int, list[list[bool]]] = defaultdict(list)
        for card in group:
            if held := list(_held(card.final_results)):
                repeats[card.arm.owner_id].append(held)
        if repeats:
            found[cap][recipe] = [np.array(each, float) for each in repeats.values()]
    return found


def _dreamers(cards: Iterable[Scorecard]) -> list[Scorecard]:
    """The baselines that only keep messages, or nothing, have no dreams to blame."""
    return [card for card in cards if card.arm.recipe not in (baselines.EMPTY, baselines.RECENT)]


def _grouped(cards: Iterable[Scorecard]) -> dict[tuple[str, int], list[Scorecard]]:
    groups = defaultdict(list)
    for card in cards:
        groups[card.arm.recipe, card.arm.cap].append(card)
    return groups


def _held(results: Iterable[ProbeResult]) -> Iterator[bool]:
    return (state == "held" for _, state, _ in results if state in ("held", "missing"))


def _counted(results: Iterable[ProbeResult]) -> list[int]:
    seen = Counter(state for _, state, _ in results)
    return [seen["held"], seen["held"] + seen["missing"], seen["stale"], seen["forbidden"]]


def _share(part: "pd.Series[Any]", whole: "pd.Series[Any]") -> "pd.Series[float]":
    return (part / whole.where(whole > 0)).astype(float)


def _arm(card: Scorecard) -> tuple[str, str, int, int]:
    return card.source.setup.persona.name, card.arm.recipe, card.arm.cap, card.arm.repeat
