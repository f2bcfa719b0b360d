"""From a stored replay and probes to a card for each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.steps import Job
from dreamlab.probes import judge
from dreamlab.probes.probe import Probe
from dreamlab.recipe import Recipe
from dreamlab.records import Progress
from dreamlab.replay.nights import ReplayInput
from dreamlab.replay.running import replies_of
from dreamlab.replay.setup import load_input
from dreamlab.scoring.baselines import baselines
from dreamlab.scoring.facts import Fact, Matcher, place
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.store import experiments
from dreamlab.store.experiments import Arm, Night, Record
from dreamlab.store.runtime import Runtime
from dreamlab.times import BEGINNING


@dataclass(frozen=True)
class Judge:
    recipe: Recipe
    dispatcher: Dispatcher


@dataclass
class LoadedExperiment:
    """A replay as read back from the store. Its baselines are worked out when first needed."""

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
        inputs = {}
        for owner_id, setup in record.setups.items():
            with runtime.store.read() as db:
                inputs[owner_id] = load_input(runtime, db, owner_id, setup)
        return cls(runtime, record, nights, inputs)

    @property
    def baselines(self) -> dict[Arm, list[Night]]:
        if not self._baselines:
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
        own = (nights for arm, nights in self.nights.items() if arm.owner_id == owner_id)
        return min(nights[-1].at if nights else BEGINNING for nights in own)


def score(
    loaded: LoadedExperiment,
    probes: Sequence[Probe],
    with_baselines: bool,
    by: Judge | None,
    progress: Progress,
) -> list[Scorecard]:
    arms = loaded.nights | (loaded.baselines if with_baselines else {})
    placed = {n: place(probes, source) for n, source in loaded.inputs.items()}
    if probes and not any(placed.values()):
        names = ", ".join(w.setup.persona.name for w in list(loaded.inputs.values())[:5])
        raise InputError(
            f"None of the probes is for {names}. Check their `bot` and `conversation`."
        )
    verdicts = _judged(loaded.runtime, arms, placed, by, progress) if by else {}
    cards = []
    for owner_id, facts in placed.items():
        with loaded.runtime.store.read() as db:
            rulings = verdicts.get(owner_id, {}) | experiments.rulings(db, owner_id)
        matcher = Matcher(rulings, facts)
        source, end = loaded.inputs[owner_id], loaded.end_of(owner_id)
        cards += [
            Scorecard(
                arm, [night for night in nights if night.at <= end], source, facts, matcher, end
            )
            for arm, nights in arms.items()
            if arm.owner_id == owner_id
        ]
    return cards


def _judged(
    runtime: Runtime,
    arms: Mapping[Arm, Sequence[Night]],
    placed: Mapping[int, Sequence[Fact]],
    by: Judge,
    progress: Progress,
) -> dict[int, dict[tuple[str, str], bool]]:
    refuse_in_job()
    verdicts: dict[int, dict[tuple[str, str], bool]] = {owner_id: {} for owner_id in placed}
    runners = []
    for owner_id, facts in placed.items():
        nights = (night for arm, each in arms.items() if arm.owner_id == owner_id for night in each)
        # Sorted, so that the judge cannot tell whose an entry is.
        entries = sorted({entry.text for night in nights for entry in night.outcome.after.entries})
        # Forbidden text is looked for as it is written.
        probes = [fact.probe for fact in facts if fact.probe.kind != "forbidden"]
        replies = replies_of(runtime, owner_id)
        courses = judge.judge_batches(by.recipe, probes, entries, verdicts[owner_id])
        runners += [Job(steps, replies) for steps in courses]

    def report() -> None:
        progress(
            f"Judging: {sum(each.step is None for each in runners):,} of {len(runners):,} calls"
        )

    by.dispatcher.run(runners, report)
    return verdicts
