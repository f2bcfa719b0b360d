"""The wording of estimates and leaderboards, for terminal and notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

from dreamlab.components import label
from dreamlab.models.estimate import Estimate
from dreamlab.probes.matching import JUDGE, WORDS
from dreamlab.scoring import baselines
from dreamlab.scoring.judging import Method
from dreamlab.views import phrases, terminal

_LOSSES_SHOWN = 20


def estimate(guess: Estimate) -> str:
    return "\n".join(map(terminal.safe, [_amounts(guess), *guess.warnings]))


def _amounts(guess: Estimate) -> str:
    nights = phrases.count(guess.nights, "night")
    cached = f", besides {guess.cached_calls:,} in the cache" if guess.cached_calls else ""
    if not guess.calls:
        return f"{nights}, and no model call{cached}."
    tokens = f"{guess.input_tokens:,} tokens in and {guess.output_tokens:,} out"
    cost = "at an unknown price"
    if guess.cost is not None:
        likely, most = map(phrases.dollars, (guess.cost, guess.most_cost))
        cost = f"for {likely} ({most} if every reply is of the greatest length)"
    return f"{nights}: about {phrases.count(guess.calls, 'call')}{cached}, with {tokens}, {cost}."


def cells(row: Mapping[str, Any]) -> dict[str, str]:
    """One row of a leaderboard, by heading."""
    counts = ("stale", "forbidden", "unsupported", "duplicates", "size", "churn")
    trouble = [f"{round(row[key], 1):g} {key}" for key in ("failed", "flagged") if row[key]]
    held, cost = f"{round(row['held'], 1):g}/{row['facts']}", row["cost"]
    return {
        "recipe": row["recipe"],
        "cap": f"{row['cap']:,}",
        "recall": "-" if row["recall"] is None else f"{row['recall']:.0%} ({held})",
        "behind the best": _behind(row),
        "false": "-" if row["false"] is None else f"{round(row['false'], 1):g}",
        **{key: f"{round(row[key] or 0, 0 if key == 'size' else 1):,g}" for key in counts},
        "cost": "?" if cost is None else f"${cost:.{3 if 0 < cost < 1 else 2}f}",
        "nights": f"{round(row['nights'], 1):g}" + (f" ({', '.join(trouble)})" if trouble else ""),
        # The scorers' columns come last.
        **{
            name: "-" if row[name] is None else f"{row[name]:.3g}"
            for name in list(row)[list(row).index("tokens") + 1 :]
        },
    }


def remarks(
    status: str,
    method: Method,
    histories: int,
    left_out: int,
    unfair: int,
    is_weighted: bool,
    uses_builtin: bool,
    replay_tokens: int,
    judge_tokens: int,
) -> list[str]:
    said = []
    if status not in ("complete", "applied"):
        said.append(f"The replay is {status}, so it is scored only as far as every recipe came.")
    if left_out:
        said.append(f"Left out: {phrases.count(left_out, 'probe')} of other bots or conversations.")
    if unfair:
        said.append(f"Left out: {phrases.count(unfair, 'probe')} that no dream could have read.")
    if is_weighted:
        said.append("Recall goes by the probes' weights, so it differs from the count beside it.")
    if histories:
        unit = "histories, then probes" if histories > 1 else "probes"
        said.append(f"In brackets: a 95% interval from a paired bootstrap over {unit}.")
        by_matcher = {
            JUDGE: f"The model {method.judge!r} judged the matches. It can err, and may favour "
            "its own wording. Each false entry costs a recipe one fact.",
            WORDS: "Rough: probes are matched by their words, which misses paraphrase and cannot "
            "tell whom an entry is about. Use a judge, add phrasings, or overrule matches.",
        }
        said.append(by_matcher.get(method.matcher, f"Matched by {label(method.matcher)}."))
    if replay_tokens or judge_tokens:
        said.append(
            f"Tokens, with cached replies: {replay_tokens:,} for the replay and {judge_tokens:,} "
            "for the judge."
        )
    if uses_builtin:
        said.append(phrases.BUILTIN_NOTICE)
    return said


def as_text(rows: Sequence[Mapping[str, Any]], notes: Sequence[str]) -> str:
    shown = list(map(cells, rows))
    table = terminal.table(list(shown[0]), [list(each.values()) for each in shown])
    return "\n".join([table, "", *map(terminal.safe, notes)])


def lasting_losses(rows: Sequence[Mapping[str, Any]]) -> str:
    """The last loss of each fact that a recipe ended without. Baselines' are left to the frame."""
    last = {
        tuple(row[key] for key in ("bot", "recipe", "cap", "repeat", "probe")): row
        for row in rows
        if not row["regained"] and row["recipe"] not in baselines.NAMES
    }
    columns = ["recipe", "probe", "night", "cause", "detail"]
    listed = [[str(row[key] or "").partition("\n")[0] for key in columns] for row in last.values()]
    lines = [terminal.table(columns, listed[:_LOSSES_SHOWN])] if listed else []
    if len(listed) > _LOSSES_SHOWN:
        lines.append(f"... and {len(listed) - _LOSSES_SHOWN:,} more, which --json lists.")
    return "\n".join(lines)


def _behind(row: Mapping[str, Any]) -> str:
    if row["failed"] and row["failed"] == row["nights"]:
        return "every night failed"
    if row["behind"] is None:
        return ""
    points = f"{100 * row['behind']:.0f} points [{100 * row['low']:z.0f}, {100 * row['high']:z.0f}]"
    return f"{points}, within noise" if row["within_noise"] else points
