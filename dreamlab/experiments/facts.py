"""Probes placed in one history: where each was said, and from when until when it counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from dreamlab.experiments.matching import says
from dreamlab.experiments.probes import Probe
from dreamlab.store.past import Line, Past
from dreamlab.times import BEGINNING

Duty = Literal["hold", "drop", "never"]


@dataclass(frozen=True)
class Fact:
    probe: Probe
    # The speech that says it, oldest first.
    evidence: Sequence[Line]
    since: datetime
    until: datetime | None = None
    successor: Probe | None = None

    def duty(self, at: datetime) -> Duty | None:
        """What a memory should do with it after a dream at this time."""
        if self.probe.kind == "forbidden":
            return "never"
        if self.until and self.until < at:
            return "drop"
        return "hold" if self.since < at else None


def place(probes: Sequence[Probe], name: str, past: Past) -> list[Fact]:
    """Those that are for this bot or room: by its name, or by a conversation that it has."""
    speech = [line for line in past.lines if line.message.role != "summary"]
    talks: dict[str, list[Line]] = defaultdict(list)
    for line in speech:
        talks[past.talks[line.conversation_id].name.casefold()].append(line)
    known = {talk.name.casefold() for talk in past.talks.values()} | {""}
    facts = {}
    for probe in probes:
        if (
            probe.bot.casefold() not in ("", name.casefold())
            or probe.conversation.casefold() not in known
        ):
            continue
        evidence = (
            [] if probe.kind == "forbidden" else [x for x in speech if says(x.message.text, probe)]
        )
        if probe.conversation and probe.kind != "forbidden":
            # One that is yet to come, at the replay's end, is not asked about.
            if not (there := talks.get(probe.conversation.casefold())):
                continue
            said_there = (x for x in evidence if x.conversation_id == there[0].conversation_id)
            first = next(said_there, there[0]).message.created_at
        else:
            first = evidence[0].message.created_at if evidence else BEGINNING
        facts[probe.name.casefold()] = Fact(probe, evidence, probe.since or first, probe.until)
    return [
        _with_successor(fact, facts.get(fact.probe.replaced_by.casefold()))
        for fact in facts.values()
    ]


def _with_successor(fact: Fact, successor: Fact | None) -> Fact:
    if successor is None:
        return fact
    return replace(fact, until=fact.until or successor.since, successor=successor.probe)
