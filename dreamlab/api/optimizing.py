"""A search for a better prompt, as people start it and as it ends."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from pandas import DataFrame

from dreamlab.api import comparing
from dreamlab.api.scores import Scores, Verdict
from dreamlab.errors import InputError, RefusedError
from dreamlab.files import read_text, write_atomically
from dreamlab.models.estimate import Estimate
from dreamlab.optimize import search
from dreamlab.optimize.evaluation import Evaluator, probes_in, setup_of
from dreamlab.optimize.prompts import Leaks, Tunable
from dreamlab.optimize.search import Candidate, Search
from dreamlab.optimize.splits import PARTS, Stretch, split
from dreamlab.recipe import Recipe, recipe_file
from dreamlab.replay import running
from dreamlab.replay.nights import ReplayInput
from dreamlab.replay.setup import load_inputs
from dreamlab.scoring import own_probes
from dreamlab.scoring.estimate import add_judging
from dreamlab.scoring.verdict import Comparison
from dreamlab.store.runtime import Runtime
from dreamlab.views import html, terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ORIGINAL, OPTIMIZED = "original", "optimized"
_MOST_ROUNDS = 1000
_FEEDBACK_TOKENS = 4000


class Optimization:
    """What a search found. Nothing is saved or adopted until you say so.

    `recipe` is the original, unless a candidate scored higher on the test part: `improved` tells
    which, and `verdict` whether that is beyond noise. `scores` are those of the test, or None if
    no candidate got that far.

    Example: best = bot.optimize("standard", max_cost=20)
    """

    def __init__(
        self,
        runtime: Runtime,
        made: Search,
        best: Candidate,
        stretches: DataFrame,
        scores: Scores | None,
    ) -> None:
        self._runtime = runtime
        self._search = made
        self._best = best
        self._stretches = stretches
        self.scores = scores
        original = made.tunable.recipe
        ranking = list(scores.verdict.ranking if scores else ())
        self.improved = len(ranking) > 1 and ranking[0].recipe == OPTIMIZED
        found = replace(made.tunable.with_head(best.head), name=f"{original.name}-{OPTIMIZED}")
        self.recipe = found if self.improved else original

    @cached_property
    def verdict(self) -> Verdict:
        """On the test part, which the search never saw."""
        tried = len(self._search.candidates) - 1
        short = " The budget ended the search early." if self._search.out_of_budget else ""
        if not self.scores:
            why = f"none of {tried} candidates beat it" if tried else "no candidate was written"
            return Verdict.of(f"No better than the original: {why}.{short}", Comparison())
        tested = self.scores.verdict
        is_better = tested.winner == OPTIMIZED
        lead = "On the test part: " if is_better else "No better than the original, by the test. "
        first, _, warnings = tested.partition("\n")
        return Verdict.of(f"{lead}{first}{short}\n{warnings}".strip(), tested._comparison)

    @property
    def candidates(self) -> DataFrame:
        """Every prompt that was tried: its parent, its scores, and what had been spent by then."""
        rows = [
            {
                "candidate": each.number,
                **{key: getattr(each, key) for key in ("parent", "status", "train", "validation")},
                "tokens": int(each.spent.tokens),
                "cost": each.spent.cost,
                "diagnosis": each.detail or each.diagnosis,
                "prompt": each.head,
            }
            for each in self._search.candidates
        ]
        return DataFrame(rows).astype({"parent": "Int64", "train": float, "validation": float})

    @property
    def lineage(self) -> DataFrame:
        """The candidates from the original to the best, each with the `diff` from its parent."""
        line = [self._best]
        while (parent := line[0].parent) is not None:
            line.insert(0, self._search.candidates[parent])
        diffs = ["", *(_diff(a.head, b.head) for a, b in pairwise(line))]
        return self.candidates.iloc[[each.number for each in line]].assign(diff=diffs)

    @property
    def diff(self) -> str:
        """From the original prompt to that of the best candidate."""
        return _diff(self._search.tunable.head, self._best.head)

    @property
    def splits(self) -> DataFrame:
        """The stretches of history in each part."""
        return self._stretches

    def plot(self) -> "Figure":
        """The validation score against what had been spent, as a matplotlib figure.

        Example: best.plot().savefig("search.pdf")
        """
        from matplotlib.figure import Figure

        scored = self.candidates.dropna(subset="validation")
        spent, unit = ("cost", "dollars") if scored["cost"].any() else ("tokens", "tokens")
        axes = (figure := Figure(figsize=(5, 3.2), layout="constrained")).subplots()
        axes.step(scored[spent], scored["validation"].cummax(), where="post", label="best so far")
        axes.scatter(scored[spent], scored["validation"], color="black", s=16, label="candidate")
        axes.set(xlabel=f"Spent ({unit})", ylabel="Score on the validation part")
        axes.legend(frameon=False)
        return figure

    def save(self, name: str | None = None) -> Path:
        """Write `recipe` into recipes/ by this `name`, with its lineage and without its model.

        Example: bot.configure(recipe=best.save("mine").stem)
        """
        plain = self.recipe.change(model={"name": None, "api_base": None})
        folder = self._runtime.workspace.recipes
        file = recipe_file(folder, name or f"{self.recipe.name[:40]}-{plain.hash[:6]}")
        if file.exists() and Recipe.load(file, folder).hash != plain.hash:
            raise RefusedError(f"{file} is another recipe. Give another name.")
        plain.save(file)
        original = self._search.tunable.recipe
        steps = " -> ".join(f"{score:.0%}" for score in self.lineage["validation"])
        lines = [
            f"Optimized from {original.name} ({original.hash}).",
            f"Validation scores: {steps}.",
        ]
        comments = "".join(
            f"# {terminal.safe(line)}\n" for line in (*lines, *self.verdict.splitlines())
        )
        write_atomically(file, f"{comments}\n{read_text(file)}")
        return file

    def __repr__(self) -> str:
        return terminal.safe("\n\n".join(filter(None, [self.verdict, self.diff])))

    def _repr_html_(self) -> str:
        return html.view("optimization", verdict=self.verdict, diff=self.diff)


def _diff(before: str, after: str) -> str:
    lines = difflib.unified_diff(
        before.strip().splitlines(), after.strip().splitlines(), n=1, lineterm=""
    )
    return "\n".join(list(lines)[2:])


@dataclass
class Plan:
    """What a search will do. Making it calls no model."""

    comparison: comparing.Plan
    tunable: Tunable
    inputs: dict[int, ReplayInput]
    stretches: list[Stretch]
    rounds: int

    @classmethod
    def of(cls, runtime: Runtime, owner_ids: Sequence[int], arguments: dict[str, Any]) -> "Plan":
        rounds = arguments["rounds"]
        if not (isinstance(rounds, Integral) and 1 <= int(rounds) <= _MOST_ROUNDS):
            raise InputError(f"rounds must be a whole number from 1 to {_MOST_ROUNDS:,}.")
        comparison = comparing.Plan.of(
            runtime, owner_ids, arguments | {"recipes": arguments["recipe"]}
        )
        setup, *others = comparison.setups.values()
        if len(setup.variants) > 1 or len(setup.caps) > 1:
            raise InputError("A search starts from one recipe, at one cap.")
        if any(each.variants != setup.variants for each in others):
            raise InputError("These bots have different models. Name one with `model=` or --model.")
        ((stage,),) = setup.variants.values()
        if not stage.recipe.model.is_named:
            raise InputError("builtin ignores prompts. Name a model with `model=` or --model.")
        inputs = load_inputs(runtime, comparison.setups)
        tunable = Tunable.of(stage.recipe, setup.subject, setup.persona.room)
        return cls(comparison, tunable, inputs, split(inputs), int(rounds))

    def estimate(self) -> Estimate:
        """If every round's candidate is good enough to be validated."""
        plan, total = self.comparison, Estimate()
        train, validation, test = (self._in(part) for part in PARTS)
        visits = self.rounds * min(1, search.STRETCHES_A_ROUND / len(train))
        times = {"train": visits + min(visits, 1), "validation": self.rounds + 1, "test": 2}
        unread = {each.owner_id: each.characters for each in plan.suggestions}
        days = sum(each.days for each in self.stretches)
        for stretch in (*train, *validation, *test):
            source = self.inputs[stretch.owner_id]
            # Salted, since no candidate can use the original's replies.
            setup = replace(
                setup_of(source.setup, stretch, {ORIGINAL: self.tunable.recipe}), salt="new"
            )
            once = running.estimate(
                plan.runtime, {stretch.owner_id: setup}, plan.arguments["progress"]
            )
            share = unread.get(stretch.owner_id, 0) * stretch.days // days
            source = load_inputs(plan.runtime, {stretch.owner_id: setup})[stretch.owner_id]
            add_judging(once, plan.judge, source, probes_in(stretch, plan.probes, source), share, 1)
            total.add_times(once, times[stretch.part])
        total.add_jobs(each.job for each in plan.suggestions)
        total.add(plan.judge.model, self.rounds, _FEEDBACK_TOKENS, search.PROPOSAL_TOKENS)
        return total

    def run(self) -> Optimization:
        plan, runtime = self.comparison, self.comparison.runtime
        dispatcher = plan.dispatcher()
        own_probes.suggest(runtime, plan.suggestions, dispatcher)
        every = plan.probes
        probes = {s: probes_in(s, every, self.inputs[s.owner_id]) for s in self.stretches}
        train, validation, test = (
            [s for s in self._in(part) if any(p.kind != "forbidden" for p in probes[s])]
            for part in PARTS
        )
        if empty := [
            part for part, own in zip(PARTS, (train, validation, test), strict=True) if not own
        ]:
            raise InputError(f"No probe is from the {empty[0]} part of the history. Add some.")
        is_compaction = self.tunable.subject == "compaction"
        method = comparing.method_of(plan.judge, plan.arguments, 0, is_compaction)
        replies = running.replies_of(runtime, self.inputs)
        evaluator = Evaluator(runtime, self.inputs, probes, method, plan.judge, replies, dispatcher)
        said = [line.message for source in self.inputs.values() for line in source.whole.lines]
        original = self.tunable.prompt_of(self.tunable.recipe)
        leaks = Leaks([m.text for m in said], {m.speaker for m in said}, every, original)
        days = sum(each.days for each in test)
        made = Search(self.tunable, evaluator, leaks, train, validation, days, self.rounds)
        best, scores = made.run(), None
        if best.number:
            recipes = {ORIGINAL: self.tunable.recipe, OPTIMIZED: self.tunable.with_head(best.head)}
            setups = {s.owner_id: setup_of(self.inputs[s.owner_id].setup, s, recipes) for s in test}
            tested = [probe for stretch in test for probe in probes[stretch]]
            scores = plan.replay_and_judge(
                setups, f"{self.tunable.recipe.name}, optimized", tested, dispatcher
            )
        rows = [
            (self.inputs[s.owner_id].setup.persona.name, *s[1:], len(probes[s]))
            for s in self.stretches
        ]
        splits = DataFrame(rows, columns=["bot", *Stretch._fields[1:], "probes"])
        return Optimization(runtime, made, best, splits, scores)

    def _in(self, part: str) -> list[Stretch]:
        return [each for each in self.stretches if each.part == part]
