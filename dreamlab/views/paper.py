"""Scores for a paper: tables in three formats, and how they came about."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version

from pandas import DataFrame

from dreamlab.formats.io.cells import guarded
from dreamlab.probes.matching import JUDGE, WORDS
from dreamlab.probes.probe import MODEL
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.scoring.bootstrap import DRAWS
from dreamlab.scoring.judging import Judgement, Method
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.store.experiments import Record
from dreamlab.views.phrases import count

# The leaderboard's columns that fit a page.
HEADLINE = ["recipe", "cap", "score", "recall", "held", "facts", "false", "stale", "tokens", "cost"]

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!]")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # After a row's closing backslashes, these would be read as their arguments.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def as_csv(frame: DataFrame) -> str:
    cells = frame.astype(object).map(lambda cell: guarded(cell) if isinstance(cell, str) else cell)
    # Quoted, since some spreadsheets also split cells at a semicolon or a tab.
    return cells.rename(columns=guarded).to_csv(
        index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )


def as_markdown(frame: DataFrame) -> str:
    sides = ["right" if side == "r" else "left" for side in _sides(frame)] if len(frame) else None
    shown = _printed(frame, markdown_text)
    return f"{shown.to_markdown(index=False, disable_numparse=True, colalign=sides)}\n"


def as_latex(frame: DataFrame) -> str:
    return _printed(frame, latex_text).to_latex(index=False, column_format=_sides(frame))


def _sides(frame: DataFrame) -> str:
    return "".join("r" if kind.kind in "iuf" else "l" for kind in frame.dtypes)


def _printed(frame: DataFrame, escape: Callable[[str], str]) -> DataFrame:
    """A column of whole numbers has no decimals, and any other has three."""
    printed = {}
    for name, column in frame.items():
        known = column.dropna()
        if column.dtype.kind in "iuf":
            texts = known.map(("{:,.0f}" if (known % 1 == 0).all() else "{:,.3f}").format)
        else:
            texts = known.astype(str).map(escape)
        printed[escape(str(name))] = texts.astype(object).reindex(frame.index, fill_value="")
    return DataFrame(printed)


def method_of(
    record: Record, method: Method, judgements: Mapping[int, Judgement], cards: Sequence[Scorecard]
) -> str:
    """One paragraph, which says only what holds of this scoring."""
    has_truths = any(each.truths for each in judgements.values())
    parts = [*_replay(record, cards), *_probes(method, cards), *_score(has_truths, record, cards)]
    return " ".join([*parts, record.note]).strip()


def _replay(record: Record, cards: Sequence[Scorecard]) -> Iterator[str]:
    setups = list(record.setups.values())
    release = (record.origin.versions if record.origin else {}).get("dreamlab", version("dreamlab"))
    histories = count(len(setups), "history")
    if not record.id:
        yield f"Finished memories were scored against {histories} with dreamlab {release}."
        return
    recipes = "; ".join(
        f"{name} ({', then '.join(_dreamer(stage.recipe) for stage in stages)})"
        for name, stages in setups[0].variants.items()
    )
    how = "compaction by compaction" if record.of_compaction else "night by night"
    yield f"With dreamlab {release}, we replayed {histories} {how} under each recipe: {recipes}."
    if len({str(setup.variants) for setup in setups}) > 1:
        yield f"Those are {setups[0].persona.name}'s; other histories had other models or settings."
    caps = [f"{cap:,}" for cap in sorted({cap for setup in setups for cap in setup.caps})]
    if not record.of_compaction:
        listed = " or ".join(filter(None, [", ".join(caps[:-1]), caps[-1]]))
        yield f"A memory could hold {listed} characters."
    repeats = setups[0].repeats
    yield f"Each recipe was run {f'{repeats} times' if repeats > 1 else 'once'} on each history."
    nights = [night for card in cards for night in card.nights]
    if failed := sum(night.status == "failed" for night in nights):
        yield f"{count(failed, 'night')} failed, and left the memory as it was."
    if setups[0].guard:
        held = sum(night.status == "held" for night in nights)
        yield f"Dreams that dreamlab's guard held were discarded: {held:,} in all."
    if record.status not in ("complete", "applied"):
        yield "The replay did not finish, and was scored as far as every run had come."


def _dreamer(recipe: Recipe) -> str:
    model = _model(recipe.model) if recipe.model.is_named else "no model"
    return f"the dreamer {recipe.dreamer} with {model}" if recipe.dreamer else model


def _model(settings: ModelSettings) -> str:
    settings = settings.expanded()
    name = settings.recorded.model if settings.recorded else str(settings.name)
    heat = settings.temperature
    return name if heat is None else f"{name} at temperature {heat:g}"


def _probes(method: Method, cards: Sequence[Scorecard]) -> Iterator[str]:
    by_owner = {card.arm.owner_id: card for card in cards}.values()
    probes = [fact.probe for card in by_owner for fact in card.facts]
    due = sum(len(card.held) for card in by_owner)
    written = sum(probe.author == MODEL for probe in probes)
    yield f"Scoring used {count(len(probes), 'probe')}; {due:,} were facts to hold at the end."
    if written:
        yield f"A model wrote {written:,} of the probes from the history."
    judge = _model(method.model) if method.model else method.judge
    if method.matcher == WORDS:
        yield "An entry held a probe if it had the probe's words, so paraphrases were missed."
    elif method.matcher == JUDGE:
        yield (
            f"A judge, {judge}, decided which entries held which probes, without being told which "
            "recipe wrote them. A partial match counted as a miss. Where there were many probes, "
            "an entry that no final memory kept was judged only against those nearest in wording."
        )
    else:
        given = f", given {judge}," if judge else ""
        yield f"The matcher {method.matcher}{given} decided which entries held which probes."
    if rulings := sum(card.holdings.rulings for card in by_owner):
        yield f"A person ruled on {count(rulings, 'pair')} of probe and entry, which took priority."
    weighted = ", by weight," if len({probe.weight for probe in probes}) > 1 else ""
    yield f"Recall is the share{weighted} of the facts said so far that the memory held."


def _score(has_truths: bool, record: Record, cards: Sequence[Scorecard]) -> Iterator[str]:
    if record.of_compaction:
        yield (
            "Only facts that left the context under some recipe counted. A summary could hold one, "
            "and so could a message that was still in the context."
        )
    if has_truths:
        yield (
            "The judge also checked each final entry against the messages that bear on it. The "
            "score is final recall, less one fact of average weight for each entry that it found "
            "invented, outdated or about the wrong person."
        )
    else:
        yield "The score is final recall: entries were not checked for truth."
    if len({card.arm.recipe for card in cards}) > 1:
        yield (
            f"Differences have 95% intervals from a paired bootstrap of {DRAWS:,} draws over "
            "histories, probes and repeats, widened where those are few, and not corrected for "
            "multiple comparisons."
        )
