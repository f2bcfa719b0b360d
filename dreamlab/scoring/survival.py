"""Which probes a compacted context still holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from dreamlab.compaction.compact import Trial
from dreamlab.memory.entries import Entry, Memory
from dreamlab.probes.matching import Match
from dreamlab.probes.probe import Probe
from dreamlab.records import Message
from dreamlab.scoring.facts import Fact, Mention, evidence
from dreamlab.scoring.losses import Loss
from dreamlab.scoring.scorecards import Scorecard
from dreamlab.store.experiments import Night


class SurvivalScorecard(Scorecard):
    """Of a replay of compactions. Its nights are compactions, and its entries their summaries."""

    @cached_property
    def _compacted(self) -> dict[int, Night]:
        return {number: night for night in self.nights for number in night.reading.messages}

    def _left_on(self, fact: Fact) -> Night | None:
        """The night on which the last message that says it left the context."""
        nights = [self._compacted.get(number) for number in _message_ids(fact)]
        return max(nights, key=lambda night: night.number if night else len(self.nights) + 1)

    def _nights_at_hand(self, fact: Fact) -> int:
        left = self._left_on(fact)
        return left.number - 1 if left else len(self.nights)

    def _losses(self, fact: Fact) -> list[Loss]:
        def holder(night: Night) -> Entry | None:
            return self.holdings.holder(night.outcome.after, fact.probe, night.at)

        if not (left := self._left_on(fact)) or holder(self.nights[-1]):
            return []
        for night, then in zip(self.nights[-2::-1], self.nights[::-1], strict=False):
            if entry := holder(night):
                return [Loss("removed", then.number, "A later summary dropped it.", entry.text)]
        return [Loss("never written", left.number, "No summary holds it.", fact.evidence[-1].text)]


def at_stake(facts: Sequence[Fact], arms: Iterable[Sequence[Night]]) -> list[Fact]:
    """The facts that left the context under some recipe. The others tell the recipes nothing."""
    gone = {number for nights in arms for night in nights for number in night.reading.messages}
    return [fact for fact in facts if _message_ids(fact) and gone.issuperset(_message_ids(fact))]


def with_all_summaries(nights: Sequence[Night]) -> list[Night]:
    """A compaction is stored with its own conversation's summary. This adds the others'."""
    summaries: dict[int, Entry] = {}
    memory, whole = Memory(), []
    for night in nights:
        for entry in night.outcome.before:
            summaries.pop(entry.id, None)
        summaries |= {entry.id: entry for entry in night.outcome.after}
        before, memory = memory, Memory(tuple(summaries.values()))
        whole.append(replace(night, outcome=replace(night.outcome, before=before, after=memory)))
    return whole


def _message_ids(fact: Fact) -> list[int]:
    return [each.message_id for each in fact.evidence if each.source == "speech"]


def said_in(probes: Sequence[Probe], messages: Sequence[Message]) -> dict[Probe, set[int]]:
    """The probes that these messages say, each with the ids of those that do."""
    said = [Mention(m.created_at, m.text, "speech", message_id=m.id) for m in messages]
    found, _ = evidence(probes, said, {})
    return {p: {each.message_id for each in found[p.name]} for p in probes if found[p.name]}


def fates(
    said: Mapping[Probe, set[int]], trials: Mapping[str, Trial], matches: Sequence[Match]
) -> Iterator[dict[str, object]]:
    """A row for each probe, with its fate in each trial. `matches` are those of the summaries."""
    held = {(each.probe, each.text) for each in matches if not each.partly}
    for probe, ids in said.items():
        ends = {
            name: "in a message"
            if any(message.id in ids for message in trial.context.messages)
            else "in the summary"
            if (probe.name, trial.context.summary) in held
            else "gone"
            for name, trial in trials.items()
        }
        yield {"probe": probe.name, "kind": probe.kind, **ends}
