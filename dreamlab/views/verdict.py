"""A comparison in a few plain sentences."""

from collections.abc import Iterator

from dreamlab.probes.matching import WORDS
from dreamlab.scoring.judging import Method
from dreamlab.scoring.verdict import Comparison, RecipeResult
from dreamlab.views import phrases

CAUSES = {
    "cap": "cut from the digest",
    "never written": "read but never written",
    "removed": "removed later",
    "reworded": "lost in a rewording",
    "unread": "never read by a dream",
    "never said": "in no message",
}


def sentences(found: Comparison, method: Method, has_probes: bool) -> str:
    """The verdict on the first line, and each warning on a line of its own."""
    if not has_probes:
        verdict = (
            "No verdict: there is no probe to score by. `dreamlab compare` with a model, or "
            "bot.compare(model=...), writes them from the history."
        )
    elif len(found.ranking) < 2:
        figures = "".join(f" {each.recipe} holds {_holds(each)}." for each in found.ranking)
        verdict = f"No verdict: that takes two recipes that ran well.{figures}"
    else:
        verdict = " ".join(_compared(found))
    if found.ranking and method.matcher == WORDS:
        verdict += " This is rough, as probes were matched by their words and not by a judge."
    return "\n".join([verdict, *found.warnings])


def _compared(found: Comparison) -> Iterator[str]:
    best, second, *rest = found.ranking
    points, low, high = (round(100 * (n or 0)) for n in (found.difference, found.low, found.high))
    by = f"{phrases.count(points, 'point')} (95% interval {low} to {high})"
    lead = f"leads {second.recipe} by" if points else f"and {second.recipe} differ by"
    if found.winner:
        yield f"{best.recipe} is better than {second.recipe}, by {by}."
    else:
        more = phrases.count(found.more_probes or 0, "more probe")
        histories = phrases.count(found.more_histories or 0, "more history")
        yield f"No clear winner: {best.recipe} {lead} {by}, within noise."
        yield f"About {more}, or {histories} like these, might settle it."
    yield f"{best.recipe} holds {_holds(best)}; {second.recipe} holds {_holds(second)}."
    if best.tokens_a_night or second.tokens_a_night:
        yield f"{best.recipe} takes {_price(best)}; {second.recipe} takes {_price(second)}."
    if found.causes:
        causes = ", ".join(f"{CAUSES[cause]} ({number:,})" for cause, number in found.causes)
        yield f"The facts that {second.recipe} lacks were mostly: {causes}."
    if rest:
        yield f"Then: {'; '.join(f'{each.recipe} with {_holds(each)}' for each in rest)}."


def _holds(result: RecipeResult) -> str:
    held = f"{result.recall:.0%} of the facts"
    if result.false is None:
        return held
    return (
        f"{held} and {round(result.false, 1):g} false {'entry' if result.false == 1 else 'entries'}"
    )


def _price(result: RecipeResult) -> str:
    tokens = f"{result.tokens_a_night:,.0f} tokens a night"
    return tokens if result.cost is None else f"{tokens} ({phrases.dollars(result.cost)} in all)"
