"""From a replay and probes to a scorecard for each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from dreamlab.binding import refuse_in_job
from dreamlab.bots.watching import DeletionWatch
from dreamlab.errors import InputError
from dreamlab.models.cache import Replies
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.steps import Job
from dreamlab.probes.probe import Probe
from dreamlab.recipe import Recipe
from dreamlab.replay.nights import ReplayInput
from dreamlab.replay.running import replies_of
from dreamlab.replay.setup import load_inputs
from dreamlab.scoring import survival
from dreamlab.scoring.baselines import RECENT, baselines
from dreamlab.scoring.facts import Fact, Holdings, own_probes, place
from dreamlab.scoring.judging import Judgement, Judging, Method
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.store import experiments
from dreamlab.store.experiments import Arm, Night, Record
from dreamlab.store.runtime import Runtime
from dreamlab.times import BEGINNING


@dataclass
class LoadedExperiment:
    """A replay with its nights and histories. Its baselines are worked out when first needed."""

    runtime: Runtime
    record: Record
    nights: dict[Arm, list[Night]]
    inputs: dict[int, ReplayInput]
    _baselines: dict[Arm, list[Night]] = field(default_factory=dict)

    @classmethod
    def load(cls, runtime: Runtime, experiment_id: int) -> "LoadedExperiment":
        with runtime.store.read() as db:
            record = experiments.get(db, experiment_id)
            nights = experiments.nights(db, record)
        return cls.of(runtime, record, nights)

    @classmethod
    def of(
        cls,
        runtime: Runtime,
        record: Record,
        nights: dict[Arm, list[Night]],
        inputs: dict[int, ReplayInput] | None = None,
    ) -> "LoadedExperiment":
        if record.of_compaction:
            nights = {arm: survival.with_all_summaries(each) for arm, each in nights.items()}
        return cls(runtime, record, nights, inputs or load_inputs(runtime, record.setups))

    @property
    def baselines(self) -> dict[Arm, list[Night]]:
        if not (self._baselines or self.record.of_compaction):
            each = (
                baselines(w, owner, cap) for owner, w in self.inputs.items() for cap in w.setup.caps
            )
            self._baselines = {arm: nights for arms in each for arm, nights in arms.items()}
        return self._baselines

    def has_entry(self, owner_id: int, text: str) -> bool:
        def among(arms: Mapping[Arm, list[Night]]) -> bool:
            own = (
                night for arm, each in arms.items() if arm.owner_id == owner_id for night in each
            )
            return any(entry.text == text for night in own for entry in night.outcome.after.entries)

        return among(self.nights) or among(self.baselines)

    def end_of(self, owner_id: int) -> datetime:
        """A replay that did not finish is scored as far as all its arms came."""
        setup = self.record.setups[owner_id]
        if self.record.status in ("complete", "applied"):
            return setup.until
        own = (self.nights[arm] for arm in replace(self.record, setups={owner_id: setup}).arms)
        return min(nights[-1].at if nights else BEGINNING for nights in own)

    def arms(self, method: Method) -> dict[int, dict[Arm, list[Night]]]:
        """By owner, with the nights that are scored."""
        ends = {owner_id: self.end_of(owner_id) for owner_id in self.inputs}
        found: dict[int, dict[Arm, list[Night]]] = {owner_id: {} for owner_id in self.inputs}
        for arm, nights in (self.nights | (self.baselines if method.baselines else {})).items():
            scored = [night for night in nights if night.at <= ends[arm.owner_id]]
            if method.judge and arm.recipe == RECENT:
                # Over all nights these are the whole history, which would cost more than a replay.
                scored = [
                    replace(n, outcome=replace(n.outcome, before=n.outcome.after))
                    for n in scored[-1:]
                ]
            found[arm.owner_id][arm] = scored
        return found


def watch_over(runtime: Runtime, inputs: Mapping[int, ReplayInput]) -> DeletionWatch:
    # An imported history's conversations are not among the store's.
    held = {n: () if each.setup.origin else each.whole.talks for n, each in inputs.items()}
    return DeletionWatch(runtime, held)


def judge_jobs(
    loaded: LoadedExperiment,
    probes: Sequence[Probe],
    method: Method,
    recipe: Recipe,
    replies: Mapping[int, Replies],
) -> tuple[dict[int, Judgement], list[Job]]:
    """A judgement for each owner, and the jobs that fill them in. `recipe` names the judge."""
    judgements = {n: Judgement(own_probes(probes, source)) for n, source in loaded.inputs.items()}
    if probes and not any(each.probes for each in judgements.values()):
        names = ", ".join(w.setup.persona.name for w in list(loaded.inputs.values())[:5])
        raise InputError(
            f"None of the probes is for {names}. Check their `bot` and `conversation`."
        )
    jobs = []
    for n, arms in loaded.arms(method).items():
        cache, end = replies.get(n) or Replies(), loaded.end_of(n)
        jobs += Judging(loaded.inputs[n], arms, end, method, recipe, cache, judgements[n]).jobs()
    return judgements, jobs


def judge(
    loaded: LoadedExperiment,
    probes: Sequence[Probe],
    method: Method,
    recipe: Recipe,
    dispatcher: Dispatcher,
) -> dict[int, Judgement]:
    if method.judge:
        refuse_in_job()
    replies = replies_of(loaded.runtime, loaded.inputs) if method.judge else {}
    judgements, jobs = judge_jobs(loaded, probes, method, recipe, replies)

    def report() -> None:
        done = sum(job.step is None for job in jobs)
        dispatcher.progress(f"Judging: {done:,} of {len(jobs):,} parts")

    if method.judge:
        watch_over(loaded.runtime, loaded.inputs).run(dispatcher, jobs, report)
    else:
        dispatcher.run(jobs)
    return judgements


def scorecards(
    loaded: LoadedExperiment, judgements: Mapping[int, Judgement], method: Method
) -> list[Scorecard]:
    with loaded.runtime.store.read() as db:
        rulings = {owner_id: experiments.rulings(db, owner_id) for owner_id in judgements}
    cards: list[Scorecard] = []
    for owner_id, arms in loaded.arms(method).items():
        source, judgement = loaded.inputs[owner_id], judgements[owner_id]
        facts = place(judgement.probes, source, judgement.located)
        if loaded.record.of_compaction:
            facts = survival.at_stake(facts, arms.values())
        facts = _fair(facts, judgement, method, source)
        holdings = Holdings(judgement.matches, rulings[owner_id], facts)
        kind = survival.SurvivalScorecard if loaded.record.of_compaction else Scorecard
        end = loaded.end_of(owner_id)
        cards += (kind(*arm, source, facts, holdings, judgement, end) for arm in arms.items())
    return cards


def _fair(
    facts: Sequence[Fact], judgement: Judgement, method: Method, source: ReplayInput
) -> list[Fact]:
    """Without those that no recipe could have held: never said, or said before the replay began.

    Words alone cannot tell that a fact was never said, so that takes a judge.
    """
    matched, setup = {each.probe for each in judgement.matches}, source.setup
    start = setup.since if setup.since and not setup.start.entries else BEGINNING

    def is_fair(fact: Fact) -> bool:
        if fact.is_sourced:
            return fact.evidence[-1].at >= start
        is_found = fact.evidence or fact.probe.name in matched or fact.probe.kind == "forbidden"
        return bool(is_found or not method.judge)

    return list(filter(is_fair, facts))
