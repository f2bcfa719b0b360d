"""Probes placed in one history: where each was said, and from when until when it counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Literal, NamedTuple

from dreamlab.memory.entries import Entry, Memory
from dreamlab.probes.probe import Probe
from dreamlab.probes.words import says
from dreamlab.replay.nights import ReplayInput
from dreamlab.times import BEGINNING

Expectation = Literal["hold", "drop", "never"]

# By the probe's name in lower case, and the entry's text.
Rulings = Mapping[tuple[str, str], bool]


class Mention(NamedTuple):
    """Some text that a dream could read."""

    at: datetime
    text: str
    source: Literal["speech", "summary", "note", "proposal"]
    conversation_id: int = 0
    message_id: int = 0


@dataclass(frozen=True)
class Fact:
    probe: Probe
    # Oldest first.
    evidence: Sequence[Mention]
    since: datetime
    until: datetime | None = None
    successor: Probe | None = None

    def expectation(self, at: datetime) -> Expectation | None:
        """What a memory should do with it after a dream at this time."""
        if self.probe.kind == "forbidden":
            return "never"
        if self.until and self.until < at:
            return "drop"
        return "hold" if self.since < at else None


class Matcher:
    """A ruling, a person's or a judge's, comes before the words."""

    def __init__(self, rulings: Rulings, facts: Sequence[Fact]) -> None:
        self._rulings = rulings
        self._facts = {fact.probe.name: fact for fact in facts}
        self._said: dict[tuple[str, str], bool] = {}

    def holder(self, memory: Memory, probe: Probe, at: datetime) -> Entry | None:
        return next((entry for entry in memory.entries if self.holds(entry.text, probe, at)), None)

    def holds(self, text: str, probe: Probe, at: datetime | None = None) -> bool:
        """At that time, or by default at the end of all."""
        if (
            self._rulings
            and (ruled := self._rulings.get((probe.name.casefold(), text))) is not None
        ):
            return ruled
        if not self._says(text, probe):
            return False
        # Once the day has changed, "Tuesdays instead of Thursdays" has let Thursdays go.
        fact = self._facts[probe.name]
        has_changed = at is None or fact.expectation(at) == "drop"
        return not (has_changed and fact.successor and self._says(text, fact.successor))

    def _says(self, text: str, probe: Probe) -> bool:
        if (key := (probe.name, text)) not in self._said:
            self._said[key] = says(text, probe)
        return self._said[key]


def place(probes: Sequence[Probe], source: ReplayInput) -> list[Fact]:
    """Those that are for this bot or room: by its name, or by a conversation that it has."""
    mentions = _mentions(source)
    begins = {each.conversation_id: each.at for each in reversed(mentions)}
    talks = {t.name.casefold(): t.id for t in source.whole.talks.values() if t.id in begins}
    own = [
        probe
        for probe in probes
        if probe.is_for(source.setup.persona.name)
        and (not probe.conversation or probe.conversation.casefold() in talks)
    ]
    evidence: list[list[Mention]] = [[] for _ in own]
    # Text by text, so that each is taken apart only once.
    for mention in mentions:
        for probe, found in zip(own, evidence, strict=True):
            if probe.kind != "forbidden" and says(mention.text, probe):
                found.append(mention)
    facts = {}
    for probe, found in zip(own, evidence, strict=True):
        talk = talks[probe.conversation.casefold()] if probe.conversation else None
        times = (each.at for each in found if talk in (None, each.conversation_id))
        first = next(times, begins[talk] if talk else BEGINNING)
        facts[probe.name.casefold()] = Fact(probe, found, probe.since or first, probe.until)
    return [
        _with_successor(fact, facts.get(fact.probe.replaced_by.casefold()))
        for fact in facts.values()
    ]


def _mentions(source: ReplayInput) -> list[Mention]:
    past = source.whole
    said = [
        Mention(m.created_at, m.text, "summary" if m.role == "summary" else "speech", talk, m.id)
        for talk, _, m in past.lines
        if m.role != "summary" or talk not in source.recompacted
    ]
    said += [Mention(at, text, "note") for at, _, text in past.notes]
    said += [Mention(at, proposal.text, "proposal") for at, proposal in past.proposals]
    return sorted(said, key=attrgetter("at"))


def _with_successor(fact: Fact, successor: Fact | None) -> Fact:
    """Nothing is replaced by what was said before it, or never."""
    if successor is None:
        return fact
    times = (successor.since, *(each.at for each in successor.evidence))
    replaced_at = next((at for at in times if at >= fact.since and at != BEGINNING), None)
    return replace(fact, until=fact.until or replaced_at, successor=successor.probe)
