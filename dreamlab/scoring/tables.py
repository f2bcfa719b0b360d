"""Score cards as tidy frames."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from itertools import combinations
from operator import attrgetter
from statistics import fmean
from typing import Any, get_args

import numpy as np
import pandas as pd

from dreamlab.probes.matching import Match
from dreamlab.scoring import baselines, metrics
from dreamlab.scoring.bootstrap import Hits, paired
from dreamlab.scoring.losses import Cause, Loss
from dreamlab.scoring.scorecards import ProbeResult, Scorecard, Tally, score_of

ARM = ["bot", "recipe", "cap", "repeat"]
_NIGHTLY = [*Tally._fields, "unsupported", "duplicates", "size", "churn"]
_LATER = ["score", "partly", "false", "tokens"]
_DIFFERENCE = ["difference", "low", "high", "within_noise"]

Usage = Mapping[tuple[Any, ...], tuple[int, float | None]]


def nightly(cards: Sequence[Scorecard], usage: Usage, zone: tzinfo) -> pd.DataFrame:
    rows = [
        [
            *_arm(card),
            night.number,
            night.at.astimezone(zone),
            night.status,
            *tally,
            len(unsupported),
            metrics.duplicates(night.outcome.after),
            night.outcome.after.size,
            sum(change.kind != "restamped" for change in night.outcome.diff.changes),
        ]
        for card in cards
        for night, tally, unsupported in zip(
            card.nights, card.tallies, card.unsupported, strict=True
        )
    ]
    frame = pd.DataFrame(rows, columns=[*ARM, "night", "dreamt_at", "status", *_NIGHTLY])
    spent = [usage.get(tuple(row[:5]), (0, 0.0)) for row in rows]
    return frame.assign(
        recall=frame["recall"].astype(float),
        cost=pd.array([cost for _, cost in spent], "float64"),
        tokens=pd.array([tokens for tokens, _ in spent], "int64"),
    )


def states(cards: Sequence[Scorecard]) -> pd.DataFrame:
    rows = []
    for card in cards:
        for night in card.nights:
            for fact, state, entry in card.results(night.outcome.after, night.at, night.number):
                probe, found = fact.probe, card.holdings.best(night.outcome.after, fact.probe)
                about = (_degree(found), found.reason or None) if found else (None, None)
                row = [night.number, probe.name, probe.kind, state, entry and entry.text, *about]
                rows.append([*_arm(card), *row])
    columns = [*ARM, "night", "probe", "kind", "state", "entry", "match", "reason"]
    return pd.DataFrame(rows, columns=columns)


def matches(cards: Sequence[Scorecard]) -> pd.DataFrame:
    by_bot = {card.source.setup.persona.name: card.holdings for card in cards}
    rows = [
        [bot, each.probe, each.text, _degree(each), each.reason or None]
        for bot, holdings in by_bot.items()
        for each in holdings.every()
    ]
    return pd.DataFrame(rows, columns=["bot", "probe", "entry", "match", "reason"])


def truth(cards: Sequence[Scorecard]) -> pd.DataFrame:
    rows = [
        [
            *_arm(card),
            *(entry.text, found.finding, found.reason or None, found.message_id or None),
            card.source.speech.get(found.message_id, "").strip() or None,
        ]
        for card in cards
        for entry, found in card.truths
    ]
    columns = [*ARM, "entry", "finding", "reason", "message_id", "message"]
    return pd.DataFrame(rows, columns=columns).astype({"message_id": "Int64"})


def by_arm(cards: Sequence[Scorecard]) -> dict[int, list[dict[str, object]]]:
    """The final figures of each history's runs."""
    found = defaultdict(list)
    for card in cards:
        found[card.arm.owner_id].append(
            card.arm._asdict()
            | {"score": score_of([card]), "recall": _recall(card.held), "facts": len(card.held)}
            | {"held": sum(held for _, held in card.held)}
            | {"false_entries": card.false if card.judgement.truths else None}
        )
    return found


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
        for _, loss in card.lost:
            counts[card.arm.recipe][loss.cause] += 1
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
    """Of the final score, between every two recipes at one cap, the better one first."""
    by_cap: dict[int, dict[str, list[Scorecard]]] = defaultdict(dict)
    for (recipe, cap), group in _grouped(cards).items():
        if any(card.held for card in group):
            by_cap[cap][recipe] = group
    rows = []
    for cap, groups in by_cap.items():
        ranked = sorted(groups, key=lambda name: -(score_of(groups[name]) or 0))
        for better, worse in combinations(ranked, 2):
            found = paired(*_hits(groups[better], groups[worse]))
            rows.append([cap, better, worse, *found, found.within_noise])
    return pd.DataFrame(rows, columns=["cap", "recipe", "against", *_DIFFERENCE])


def leaderboard(
    cards: Sequence[Scorecard], nights: pd.DataFrame, between: pd.DataFrame
) -> pd.DataFrame:
    """Final memories: summed over histories and averaged over repeats. `size` is their mean."""
    rows = []
    for (recipe, cap), group in _grouped(cards).items():
        every = nights[(nights["recipe"] == recipe) & (nights["cap"] == cap)]
        last = every.groupby(ARM).tail(1)
        repeats = max(card.arm.repeat for card in group)
        held, facts, stale, forbidden = (
            np.sum([_counted(card.final_results) for card in group], 0) / repeats
        )
        rows.append(
            {
                "recipe": recipe,
                "cap": cap,
                "recall": _recall([each for card in group for each in card.held]),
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
                "flagged": every["status"].isin(["flagged", "held"]).sum() / repeats,
                "baseline": recipe in baselines.NAMES,
                "score": score_of(group),
                "partly": sum(card.partly for card in group) / repeats,
                "false": sum(card.false for card in group) / repeats
                if any(card.judgement.truths for card in group) and recipe not in baselines.NAMES
                else None,
                "tokens": every["tokens"].sum() / repeats,
            }
        )
    board = pd.DataFrame(rows).astype(dict.fromkeys(("recall", "score", "false"), float))
    board = board.sort_values(["cap", "score"], ascending=False, kind="stable", ignore_index=True)
    leaders = board.drop_duplicates("cap")[["cap", "recipe"]]
    behind = (
        between.merge(leaders)
        .drop(columns="recipe")
        .rename(columns={"against": "recipe", "difference": "behind"})
    )
    behind = behind.astype({"cap": int, "recipe": str, "within_noise": "boolean"})
    board = board.merge(behind, how="left")
    # The columns of the first release keep their places.
    board = board[[*board.columns.drop(_LATER), *_LATER]]
    measured = _measures(cards).rename(columns=lambda name: f"{name}_" if name in board else name)
    return board.join(measured, on=["recipe", "cap"]) if len(measured) else board


def _measures(cards: Sequence[Scorecard]) -> pd.DataFrame:
    """What the scorers gave, averaged over histories and repeats."""
    found = {card.arm.owner_id: card.judgement.measures for card in cards}.values()
    rows = [
        (a.recipe, a.cap, *pair) for each in found for a, named in each for pair in named.items()
    ]
    frame = pd.DataFrame(rows, columns=["recipe", "cap", "name", "value"])
    return frame.pivot_table("value", ["recipe", "cap"], "name")


def _hits(
    first: Sequence[Scorecard], second: Sequence[Scorecard]
) -> tuple[list[tuple[Hits, Hits]], list[float]]:
    """For each history that has a fact to hold: both recipes' hits, and the weight of its facts.

    Each false entry is one more column, which only its own recipe loses.
    """
    unit = fmean(weight for card in first for weight, _ in card.held)
    by_owner: dict[int, tuple[list[Scorecard], list[Scorecard]]] = defaultdict(lambda: ([], []))
    for side, group in enumerate((first, second)):
        for card in filter(attrgetter("held"), group):
            by_owner[card.arm.owner_id][side].append(card)

    def hits(own: Sequence[Scorecard], before: int, width: int) -> Hits:
        rows = [
            [weight * held for weight, held in card.held]
            + [-card.mean_weight * (0 <= n - before < card.false) for n in range(width)]
            for card in own
        ]
        scaled: Hits = np.array(rows, float) / unit
        return scaled

    pairs, totals = [], []
    for ours, theirs in by_owner.values():
        most = [max(card.false for card in side) for side in (ours, theirs)]
        pairs.append((hits(ours, 0, sum(most)), hits(theirs, most[0], sum(most))))
        totals.append(sum(weight for weight, _ in ours[0].held) / unit)
    return pairs, totals


def _degree(found: Match) -> str:
    return "partly" if found.partly else "wholly"


def _dreamers(cards: Iterable[Scorecard]) -> list[Scorecard]:
    """The baselines that only keep messages, or nothing, have no dreams to blame."""
    return [card for card in cards if card.arm.recipe not in (baselines.EMPTY, baselines.RECENT)]


def _grouped(cards: Iterable[Scorecard]) -> dict[tuple[str, int], list[Scorecard]]:
    groups = defaultdict(list)
    for card in cards:
        groups[card.arm.recipe, card.arm.cap].append(card)
    return groups


def _recall(held: Sequence[tuple[float, bool]]) -> float | None:
    total = sum(weight for weight, _ in held)
    return sum(weight for weight, is_held in held if is_held) / total if total else None


def _counted(results: Iterable[ProbeResult]) -> list[int]:
    seen = Counter(state for _, state, _ in results)
    return [seen["held"], seen["held"] + seen["missing"], seen["stale"], seen["forbidden"]]


def _arm(card: Scorecard) -> tuple[str, str, int, int]:
    return card.source.setup.persona.name, card.arm.recipe, card.arm.cap, card.arm.repeat
