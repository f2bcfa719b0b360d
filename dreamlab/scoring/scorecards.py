"""One arm of a replay, marked against the facts of its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from dreamlab.memory.entries import Entry, Memory
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring import metrics
from dreamlab.scoring.facts import Expectation, Fact, Matcher
from dreamlab.scoring.losses import Loss, losses
from dreamlab.store.experiments import Arm, Night

State = Literal["held", "missing", "stale", "let go", "forbidden", "absent"]

# By duty: without an entry that holds it, and with one.
_STATES: Mapping[Expectation, tuple[State, State]] = {
    "hold": ("missing", "held"),
    "drop": ("let go", "stale"),
    "never": ("absent", "forbidden"),
}

ProbeResult = tuple[Fact, State, Entry | None]


@dataclass(frozen=True)
class Scorecard:
    arm: Arm
    nights: Sequence[Night]
    source: ReplayInput
    facts: Sequence[Fact]
    matcher: Matcher
    # When the final memories of all arms are compared.
    end: datetime

    @cached_property
    def results(self) -> list[list[ProbeResult]]:
        """For each night."""
        return [list(self._marked(night.outcome.after, night.at)) for night in self.nights]

    @cached_property
    def final_results(self) -> list[ProbeResult]:
        memory = self.nights[-1].outcome.after if self.nights else self.source.setup.start
        return list(self._marked(memory, self.end))

    @cached_property
    def unsupported(self) -> list[list[str]]:
        """For each night."""
        return list(metrics.unsupported(self.nights, self.source.setup, self.source.speech))

    @cached_property
    def losses(self) -> list[tuple[Fact, Loss]]:
        wanted = (fact for fact in self.facts if fact.probe.kind != "forbidden")
        return [
            (f, loss)
            for f in wanted
            for loss in losses(f, self.nights, self.end, self.source, self.matcher)
        ]

    def _marked(self, memory: Memory, at: datetime) -> Iterator[ProbeResult]:
        for fact in self.facts:
            if expectation := fact.expectation(at):
                holder = self.matcher.holder(memory, fact.probe, at)
                yield fact, _STATES[expectation][holder is not None], holder
