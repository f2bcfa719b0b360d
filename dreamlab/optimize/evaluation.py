"""Replaying and judging a candidate on some stretches. Nothing is stored but the replies."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from dreamlab.digest.shortening import cut_middle
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.entries import Entry
from dreamlab.models.cache import Replies
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.spending import Amount
from dreamlab.models.steps import Job
from dreamlab.optimize.splits import Stretch
from dreamlab.probes.probe import Probe
from dreamlab.recipe import Recipe
from dreamlab.replay.nights import ReplayInput, nights_of
from dreamlab.scoring import score
from dreamlab.scoring.facts import own_probes, place
from dreamlab.scoring.judging import Method
from dreamlab.scoring.scorecards import Scorecard, score_of
from dreamlab.store.experiments import Arm, Night, Record, Setup, Stage
from dreamlab.store.runtime import Runtime

_CANDIDATE = "candidate"
_MOST_LOSSES = 40
_QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Evaluation:
    score: float
    # What the model that proposes prompts is told of it.
    feedback: dict[str, Any]
    # Cached replies included.
    used: Amount


def setup_of(whole: Setup, stretch: Stretch, recipes: Mapping[str, Recipe]) -> Setup:
    variants = {name: (Stage(1, recipe),) for name, recipe in recipes.items()}
    return replace(whole, variants=variants, since=stretch.since, until=stretch.until)


def probes_in(stretch: Stretch, probes: Sequence[Probe], source: ReplayInput) -> list[Probe]:
    """Those that begin to count in it, and all that are forbidden."""
    return [
        fact.probe
        for fact in place(own_probes(probes, source), source, {})
        if fact.probe.kind == "forbidden" or stretch.since <= fact.since < stretch.until
    ]


@dataclass
class Evaluator:
    runtime: Runtime
    inputs: Mapping[int, ReplayInput]
    probes: Mapping[Stretch, Sequence[Probe]]
    method: Method
    judge: Recipe
    replies: Mapping[int, Replies]
    dispatcher: Dispatcher

    def run(self, jobs: Sequence[Job]) -> None:
        score.watch_over(self.runtime, self.inputs).run(self.dispatcher, jobs)

    def evaluate(self, recipe: Recipe, stretches: Sequence[Stretch]) -> list[Evaluation]:
        runs = [self._replay(recipe, stretch) for stretch in stretches]
        self.run([job for job, _ in runs])
        loaded = [score.LoadedExperiment.of(self.runtime, *parts) for _, parts in runs]
        judging = [
            score.judge_jobs(each, self.probes[stretch], self.method, self.judge, self.replies)
            for each, stretch in zip(loaded, stretches, strict=True)
        ]
        self.run([job for _, jobs in judging for job in jobs])
        evaluations = []
        for each, (judgements, jobs) in zip(loaded, judging, strict=True):
            (card,) = score.scorecards(each, judgements, self.method)
            used = Amount.of(call for night in card.nights for call in night.calls)
            used += Amount(len(jobs), card.judgement.tokens, card.judgement.cost or 0)
            evaluations.append(Evaluation(score_of([card]) or 0, _feedback(card), used))
        return evaluations

    def _replay(
        self, recipe: Recipe, stretch: Stretch
    ) -> tuple[Job, tuple[Record, dict[Arm, list[Night]], dict[int, ReplayInput]]]:
        owner_id, whole = stretch.owner_id, self.inputs[stretch.owner_id]
        setup = setup_of(whole.setup, stretch, {_CANDIDATE: recipe})
        sides = {n: said for n, said in whole.sides.items() if said[-1].created_at >= stretch.since}
        source = dataclasses.replace(whole, setup=setup, sides=sides)
        record = Record(0, "", setup.until, "complete", None, {owner_id: setup})
        (arm,), nights = record.arms, list[Night]()
        job = Job(nights_of(source, arm, nights.append), self.replies[owner_id])
        return job, (record, {arm: nights}, {owner_id: source})


def _feedback(card: Scorecard) -> dict[str, Any]:
    """Each lost fact with its cause, night and edit, and each false entry."""

    def quoted(text: str | None) -> str | None:
        return text and cut_middle(mask_credentials(text), _QUOTED_CHARACTERS)

    def named(probe: Probe) -> str | None:
        return quoted(probe.text if probe.name in probe.phrasings else f"{probe.name} {probe.text}")

    lost = sorted(card.lost, key=lambda each: -each[0].probe.weight)
    losses = (
        {"fact": named(fact.probe), "cause": loss.cause, "night": loss.night, "why": loss.detail}
        | ({"entry": quoted(loss.before)} if loss.cause in ("removed", "reworded") else {})
        | ({"edit": quoted(loss.after)} if loss.after else {})
        for fact, loss in lost[:_MOST_LOSSES]
    )
    wrong: list[tuple[Entry, str, str]] = [
        (entry, truth.finding, truth.reason) for entry, truth in card.truths
    ]
    wrong += [(e, state, "") for _, state, e in card.final_results if e and state != "held"]
    return {
        "facts held": f"{sum(held for _, held in card.held)} of {len(card.held)}",
        "characters used": card.memory.size,
        "final memory": [mask_credentials(entry.text) for entry in card.memory],
        "lost facts": list(losses),
        "false entries": [
            {"entry": quoted(entry.text), "finding": finding, "why": reason}
            for entry, finding, reason in wrong
            if finding != "supported"
        ],
        "failed nights": [quoted(night.error) for night in card.nights if night.error][:3],
    }
