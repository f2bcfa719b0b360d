"""One arm of a replay, marked against the facts of its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Literal

from dreamlab.memory.entries import Entry, Memory
from dreamlab.probes.truth import Truth
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring import metrics
from dreamlab.scoring.facts import Expectation, Fact, Holdings
from dreamlab.scoring.judging import Findings, Judgement
from dreamlab.scoring.losses import Loss, losses
from dreamlab.store.experiments import Arm, Night

State = Literal["held", "missing", "stale", "let go", "forbidden", "absent"]

# By expectation: without an entry that holds it, and with one.
_STATES: Mapping[Expectation, tuple[State, State]] = {
    "hold": ("missing", "held"),
    "drop": ("let go", "stale"),
    "never": ("absent", "forbidden"),
}

ProbeResult = tuple[Fact, State, Entry | None]


def weighed(results: Sequence[ProbeResult]) -> list[tuple[float, bool]]:
    """The weight of each fact that the memory should hold, and whether it does."""
    return [
        (f.probe.weight, state == "held") for f, state, _ in results if state in _STATES["hold"]
    ]


@dataclass(frozen=True)
class Scorecard:
    arm: Arm
    nights: Sequence[Night]
    source: ReplayInput
    facts: Sequence[Fact]
    holdings: Holdings
    judgement: Judgement
    # When the final memories of all arms are compared.
    end: datetime

    @property
    def memory(self) -> Memory:
        """The final one."""
        return self.nights[-1].outcome.after if self.nights else self.source.setup.start

    @cached_property
    def results(self) -> list[list[ProbeResult]]:
        """For each night."""
        return [list(self._results(n.outcome.after, n.at, n.number)) for n in self.nights]

    @cached_property
    def final_results(self) -> list[ProbeResult]:
        return list(self._results(self.memory, self.end, len(self.nights)))

    @cached_property
    def held(self) -> list[tuple[float, bool]]:
        return weighed(self.final_results)

    @property
    def mean_weight(self) -> float:
        return fmean(weight for weight, _ in self.held) if self.held else 0

    @property
    def partly(self) -> int:
        """Facts that the final memory lacks, but of which it holds a part."""
        missing = (fact.probe for fact, state, _ in self.final_results if state == "missing")
        return sum(self.holdings.best(self.memory, probe) is not None for probe in missing)

    @cached_property
    def truths(self) -> list[tuple[Entry, Truth]]:
        """For the final memory's entries that were judged."""
        judged = self.judgement.truths
        return [(entry, judged[entry.text]) for entry in self.memory if entry.text in judged]

    @property
    def false(self) -> int:
        return sum(truth.finding != "supported" for _, truth in self.truths)

    @cached_property
    def unsupported(self) -> list[list[str]]:
        """For each night."""
        if self._findings:
            return self._findings.unsupported
        return list(metrics.unsupported(self.nights, self.source.setup, self.source.speech))

    @cached_property
    def losses(self) -> list[tuple[Fact, Loss]]:
        if self._findings:
            facts = {fact.probe.name: fact for fact in self.facts}
            return [(facts[name], loss) for name, loss in self._findings.losses]
        wanted = (fact for fact in self.facts if fact.probe.kind != "forbidden")
        return [(fact, loss) for fact in wanted for loss in self._losses(fact)]

    @cached_property
    def lost(self) -> list[tuple[Fact, Loss]]:
        """The facts that the final memory lacks, each with its last loss."""
        last = {fact.probe.name: loss for fact, loss in self.losses}
        missing = (fact for fact, state, _ in self.final_results if state == "missing")
        return [(fact, last[fact.probe.name]) for fact in missing]

    @cached_property
    def _findings(self) -> Findings | None:
        return next((each for each in self.judgement.findings if each.arm == self.arm), None)

    def _losses(self, fact: Fact) -> list[Loss]:
        return losses(fact, self.nights, self.end, self.source, self.holdings)

    def _is_at_hand(self, fact: Fact, night: int) -> bool:
        """Whether it needs no entry after that night."""
        return False

    def _results(self, memory: Memory, at: datetime, night: int) -> Iterator[ProbeResult]:
        for fact in self.facts:
            if expected := fact.expectation(at):
                holder = self.holdings.holder(memory, fact.probe, at)
                is_held = holder or (expected == "hold" and self._is_at_hand(fact, night))
                yield fact, _STATES[expected][bool(is_held)], holder


def score_of(group: Sequence[Scorecard]) -> float | None:
    """Recall, less one fact of average weight for each false entry."""
    if not (total := sum(weight for card in group for weight, _ in card.held)):
        return None
    won = sum(weight for card in group for weight, held in card.held if held)
    return (won - sum(card.false * card.mean_weight for card in group)) / total
