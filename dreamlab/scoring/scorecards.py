"""One arm of a replay, marked against the facts of its history."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from dreamlab.memory.entries import Entry, Memory
from dreamlab.probes.truth import Truth
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring import metrics
from dreamlab.scoring.facts import Expectation, Fact, Holdings
from dreamlab.scoring.judging import Findings, Judgement
from dreamlab.scoring.losses import Loss, LossFinder
from dreamlab.store.experiments import Arm, Night

State = Literal["held", "missing", "stale", "let go", "forbidden", "absent"]

# By expectation: without an entry that holds it, and with one.
_STATES: Mapping[Expectation, tuple[State, State]] = {
    "hold": ("missing", "held"),
    "drop": ("let go", "stale"),
    "never": ("absent", "forbidden"),
}

ProbeResult = tuple[Fact, State, Entry | None]


class Tally(NamedTuple):
    """Of one memory. `facts` are those that it should hold, and `recall` goes by their weights."""

    recall: float | None
    held: int
    facts: int
    stale: int
    forbidden: int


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
    def tallies(self) -> list[Tally]:
        """For each night. It starts from the entries, which are far fewer than the facts may be."""
        facts, times = self.facts, [night.at for night in self.nights]
        weights = np.array([fact.probe.weight for fact in facts], float)
        is_wanted = np.array([fact.probe.kind != "forbidden" for fact in facts], bool)
        # For each fact, places among the nights.
        begins = np.array([bisect_right(times, fact.since) for fact in facts])
        ends = np.array([bisect_right(times, f.until) if f.until else len(times) for f in facts])
        at_hand = np.array([self._nights_at_hand(fact) for fact in facts])
        tallies = []
        for n, night in enumerate(self.nights):
            has_entry = np.zeros(len(facts), bool)
            for entry in night.outcome.after.entries:
                for place in self.holdings.places(entry.text):
                    has_entry[place] |= self.holdings.holds(
                        entry.text, facts[place].probe, night.at
                    )
            due = is_wanted & (begins <= n) & (n < ends)
            held = due & (has_entry | (n < at_hand))
            stale, forbidden = has_entry & is_wanted & (ends <= n), has_entry & ~is_wanted
            total = weights[due].sum()
            counts = (int(np.count_nonzero(each)) for each in (held, due, stale, forbidden))
            tallies.append(Tally(weights[held].sum() / total if total else None, *counts))
        return tallies

    @cached_property
    def final_results(self) -> list[ProbeResult]:
        return list(self.results(self.memory, self.end, len(self.nights)))

    @cached_property
    def held(self) -> list[tuple[float, bool]]:
        """The weight of each fact that the final memory should hold, and whether it does."""
        due = (each for each in self.final_results if each[1] in _STATES["hold"])
        return [(fact.probe.weight, state == "held") for fact, state, _ in due]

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

    @cached_property
    def _finder(self) -> LossFinder:
        return LossFinder(self.facts, self.nights, self.end, self.source, self.holdings)

    def _losses(self, fact: Fact) -> list[Loss]:
        return self._finder.losses(fact)

    def _nights_at_hand(self, fact: Fact) -> int:
        """Up to this night it needs no entry. -1 where it needs one from the start."""
        return -1

    def results(self, memory: Memory, at: datetime, night: int) -> Iterator[ProbeResult]:
        for fact in self.facts:
            if expected := fact.expectation(at):
                holder = self.holdings.holder(memory, fact.probe, at)
                is_held = holder or (expected == "hold" and night <= self._nights_at_hand(fact))
                yield fact, _STATES[expected][bool(is_held)], holder


def score_of(group: Sequence[Scorecard]) -> float | None:
    """Recall, less one fact of average weight for each false entry."""
    if not (total := sum(weight for card in group for weight, _ in card.held)):
        return None
    won = sum(weight for card in group for weight, held in card.held if held)
    return (won - sum(card.false * card.mean_weight for card in group)) / total
