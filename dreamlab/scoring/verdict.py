"""Which of the user's recipes is better, and how sure that is."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.recipe import Recipe
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring.scorecards import Scorecard

Row = Mapping[str, Any]

# A recipe that failed more of its nights than this is not ranked.
MOST_FAILED = 0.2
# The smallest difference that is worth more probes.
_WORTH_SETTLING = 0.02


class RecipeResult(Struct, frozen=True):
    """One recipe's figures, for one run through all the histories."""

    recipe: str
    score: float
    recall: float
    false: float | None
    cost: float | None
    tokens_a_night: float


class Comparison(Struct, frozen=True):
    """The best recipe against the next. Without a `winner`, `warnings` or the interval say why."""

    # Best first, at the largest cap.
    ranking: tuple[RecipeResult, ...] = ()
    winner: str | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    within_noise: bool | None = None
    # Roughly how many more of either would settle a difference that is within noise.
    more_probes: int | None = None
    more_histories: int | None = None
    # Why the next best recipe lacks facts, and for how many: the three main causes.
    causes: tuple[tuple[str, int], ...] = ()
    warnings: tuple[str, ...] = ()


def compare(
    cards: Sequence[Scorecard], board: Sequence[Row], between: Sequence[Row], warnings: list[str]
) -> Comparison:
    """`board` and `between` are the rows of the leaderboard and of the differences."""
    cap = max(row["cap"] for row in board)
    own = [row for row in board if row["cap"] == cap and not row["baseline"]]
    failing = [row for row in own if row["failed"] > MOST_FAILED * row["nights"]]
    warnings = [*warnings, *(_failures(row, cards) for row in failing)]
    warnings += (f"{row['recipe']} holds forbidden text." for row in own if row["forbidden"])
    ranking = tuple(
        RecipeResult(
            **{key: row[key] for key in ("recipe", "score", "recall", "false", "cost")},
            tokens_a_night=row["tokens"] / max(1, row["nights"]),
        )
        for row in own
        if row not in failing and row["score"] is not None
    )
    found = Comparison(ranking, warnings=tuple(warnings))
    if len(ranking) < 2:
        return found
    best, next_best = ranking[0].recipe, ranking[1].recipe
    pair = next(
        r for r in between if r["cap"] == cap and {r["recipe"], r["against"]} == {best, next_best}
    )
    losers = [card for card in cards if (card.arm.recipe, card.arm.cap) == (next_best, cap)]
    causes = Counter(loss.cause for card in losers for _, loss in card.lost)
    found = replace(
        found,
        winner=None if pair["within_noise"] else best,
        causes=tuple(causes.most_common(3)),
        **{key: pair[key] for key in ("difference", "low", "high", "within_noise")},
    )
    if found.winner:
        return found
    # An interval narrows with the square root of the sample. A short history's is lopsided, and
    # it is the lower end that has to clear zero.
    reach = max((pair["high"] - pair["low"]) / 2, pair["difference"] - pair["low"])
    spread = reach / max(pair["difference"], _WORTH_SETTLING)
    more = max(spread**2 - 1, 0.25)
    histories = len({card.arm.owner_id for card in losers if card.held})
    probes = more * own[0]["facts"]
    rounded = int(round(probes, 1 - int(math.log10(max(probes, 1)))))
    return replace(found, more_probes=max(1, rounded), more_histories=math.ceil(more * histories))


def _failures(row: Row, cards: Sequence[Scorecard]) -> str:
    own = (card for card in cards if card.arm.recipe == row["recipe"])
    error = next(night.error for card in own for night in card.nights if night.error)
    return (
        f"{row['recipe']} is not ranked: {round(row['failed'], 1):g} of its "
        f"{round(row['nights'], 1):g} nights failed. {error.splitlines()[0]}"
    )


def cannot_differ(inputs: Sequence[ReplayInput]) -> Iterator[str]:
    """A warning for each two recipes that differ in nothing that this replay uses."""
    setup = inputs[0].setup
    compacts = any(source.sides for source in inputs)
    if setup.subject == "compaction" and not compacts:
        yield "No conversation is long enough to be compacted. Lower compaction.max_messages."
    plain = {name: stages[0].recipe for name, stages in setup.variants.items() if len(stages) == 1}
    for (first, a), (second, b) in combinations(plain.items(), 2):
        used = [_used(each, setup.subject, compacts, setup.persona.room) for each in (a, b)]
        if used[0] != used[1]:
            continue
        if a.hash == b.hash:
            why = "they are the same recipe"
        elif not a.model.is_named and (a.prompt, a.compaction.prompt) != (
            b.prompt,
            b.compaction.prompt,
        ):
            why = "builtin ignores prompts. Name a model"
        elif setup.subject == "compaction":
            why = "they compact in the same way"
        elif a.compaction != b.compaction and not setup.recompact:
            why = "nothing is compacted. Imported conversations are compacted only with recompact"
        elif a.compaction != b.compaction:
            why = "no conversation is long enough to be compacted"
        else:
            why = "this replay uses none of what they differ in"
        yield f"{first} and {second} cannot differ: {why}."


def _used(recipe: Recipe, subject: str, compacts: bool, is_room: bool) -> list[object]:
    has_model = recipe.model.is_named
    compaction = recipe.compaction if has_model else replace(recipe.compaction, prompt="")
    used: list[object] = [has_model and (recipe.model, recipe.budget), compacts and compaction]
    if subject == "compaction":
        return used
    prompts = recipe.room if is_room else (recipe.prompt, recipe.input)
    used += [recipe.dreamer, recipe.options, recipe.digest, recipe.trigger, recipe.reply]
    return [*used, bool(has_model or recipe.dreamer) and prompts]
