"""Probes placed in one history: where each was said, when it counts, and which texts hold it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple

from dreamlab.memory.entries import Entry, Memory
from dreamlab.probes import words
from dreamlab.probes.matching import Match
from dreamlab.probes.probe import Probe, plain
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
    speaker: str = ""


@dataclass(frozen=True)
class Fact:
    probe: Probe
    # Oldest first.
    evidence: Sequence[Mention]
    since: datetime
    until: datetime | None = None
    successor: Probe | None = None
    # Whether the evidence is known by its source, and not merely by having the probe's words.
    is_sourced: bool = False

    def expectation(self, at: datetime) -> Expectation | None:
        """What a memory should do with it after a dream at this time."""
        if self.probe.kind == "forbidden":
            return "never"
        if self.until and self.until < at:
            return "drop"
        return "hold" if self.since < at else None

    def is_in(self, shown: str, whole: str = "") -> bool:
        """Whether a dream that was shown this text, or this much of `whole`, could see it."""
        if not (self.is_sourced and whole):
            return words.says(shown, self.probe)
        quotes = [quote for quote in map(plain, self.probe.quotes) if quote in plain(whole)]
        return bool(shown) and all(quote in plain(shown) for quote in quotes)


class Holdings:
    """What the matcher found. A person's ruling comes before it."""

    def __init__(self, matches: Iterable[Match], rulings: Rulings, facts: Sequence[Fact]) -> None:
        self._facts = {fact.probe.name: fact for fact in facts}
        self._matches: dict[str, dict[str, Match]] = {name: {} for name in self._facts}
        for each in matches:
            self._matches.setdefault(each.probe, {})[each.text] = each
        names = {name.casefold(): name for name in self._facts}
        self._ruled = {(names[n], text) for n, text in rulings if n in names}
        for name, text in self._ruled:
            self._matches[name].pop(text, None)
            if rulings[name.casefold(), text]:
                self._matches[name][text] = Match(name, text, reason="You ruled so.")
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, fact in enumerate(facts):
            for text in self._matches[fact.probe.name]:
                self._places[text].append(place)

    @property
    def rulings(self) -> int:
        return len(self._ruled)

    def texts(self, probe: Probe) -> Iterable[str]:
        """Those that match it, wholly or partly."""
        return self._matches[probe.name]

    def places(self, text: str) -> Sequence[int]:
        """Among the facts, of those that it matches wholly or partly."""
        return self._places.get(text, ())

    def holder(self, memory: Memory, probe: Probe, at: datetime) -> Entry | None:
        found = self._matches[probe.name]
        matched = (entry for entry in memory.entries if entry.text in found) if found else ()
        return next((entry for entry in matched if self.holds(entry.text, probe, at)), None)

    def best(self, memory: Memory, probe: Probe) -> Match | None:
        """A whole match if there is one, else a partial one."""
        found = self._matches[probe.name]
        matches = (
            (found[each.text] for each in memory.entries if each.text in found) if found else ()
        )
        return min(matches, key=attrgetter("partly"), default=None)

    def every(self) -> list[Match]:
        return [each for name in self._facts for each in self._matches[name].values()]

    def holds(self, text: str, probe: Probe, at: datetime | None = None) -> bool:
        """Wholly, at that time or by default at the end of all."""
        if not self._is_whole(text, probe):
            return False
        # Once the day has changed, "Tuesdays instead of Thursdays" has let Thursdays go.
        fact = self._facts[probe.name]
        has_changed = at is None or fact.expectation(at) == "drop"
        is_superseded = has_changed and fact.successor and self._is_whole(text, fact.successor)
        return not is_superseded or (probe.name, text) in self._ruled

    def _is_whole(self, text: str, probe: Probe) -> bool:
        found = self._matches.get(probe.name, {}).get(text)
        return bool(found and not found.partly)


def own_probes(probes: Sequence[Probe], source: ReplayInput) -> list[Probe]:
    """Those that are for this bot or room: by its name, or by a conversation that it has."""
    spoken = {line.conversation_id for line in source.whole.lines}
    names = {"", *(t.name.casefold() for t in source.whole.talks.values() if t.id in spoken)}
    bot = source.setup.persona.name
    return [each for each in probes if each.is_for(bot) and each.conversation.casefold() in names]


def place(
    probes: Sequence[Probe], source: ReplayInput, located: Mapping[str, Sequence[int]]
) -> list[Fact]:
    """`located` has the messages that a judge found for probes whose words are in none."""
    said = mentions(source)
    begins = {each.conversation_id: each.at for each in reversed(said)}
    talks = {t.name.casefold(): t.id for t in source.whole.talks.values() if t.id in begins}
    found, sourced = evidence([p for p in probes if p.kind != "forbidden"], said, located)
    facts = {}
    for probe in probes:
        talk, own = talks.get(probe.conversation.casefold()), found.get(probe.name, [])
        if probe.name in sourced - located.keys():
            # A fact that takes several messages is whole only once the last has been said.
            first = own[-1].at
        else:
            times = (each.at for each in own if talk in (None, each.conversation_id))
            first = next(times, begins[talk] if talk else BEGINNING)
        fact = Fact(probe, own, probe.since or first, probe.until, None, probe.name in sourced)
        facts[probe.name.casefold()] = fact
    return [
        _with_successor(fact, facts.get(fact.probe.replaced_by.casefold()))
        for fact in facts.values()
    ]


def evidence(
    probes: Sequence[Probe], said: Sequence[Mention], located: Mapping[str, Sequence[int]]
) -> tuple[dict[str, list[Mention]], set[str]]:
    """Where each probe was said, oldest first; and the probes for which that goes by source."""
    by_id = {each.message_id: each for each in said if each.message_id}
    plain_of, found = cache(plain), {}
    for probe in probes:
        judged = [by_id[number] for number in located.get(probe.name, ()) if number in by_id]
        if sources := _sources(probe, by_id, said, plain_of) or judged:
            found[probe.name] = sorted(sources, key=attrgetter("at"))
    rest = [probe for probe in probes if probe.name not in found]
    worded = words.find(rest, [each.text for each in said])
    return found | {name: [said[n] for n in places] for name, places in worded.items()}, set(found)


def mentions(source: ReplayInput) -> list[Mention]:
    past = source.whole
    said = [
        Mention(m.created_at, m.text, "summary", talk, m.id, "summary")
        if m.role == "summary"
        else Mention(m.created_at, m.text, "speech", talk, m.id, m.speaker or m.role)
        for talk, _, m in past.lines
        if m.role != "summary" or talk not in source.recompacted
    ]
    said += [Mention(at, text, "note", speaker="note") for at, _, text in past.notes]
    said += [Mention(at, each.text, "proposal", speaker="proposal") for at, each in past.proposals]
    return sorted(said, key=attrgetter("at"))


def _sources(
    probe: Probe,
    by_id: Mapping[int, Mention],
    said: Sequence[Mention],
    plain_of: Callable[[str], str],
) -> list[Mention]:
    """Ids hold only in the workspace that gave them, so the quotes have the last word."""
    cited = [by_id[number] for number in probe.sources if number in by_id]
    quotes = list(filter(None, map(plain, probe.quotes)))
    if cited and all(any(quote in plain_of(each.text) for each in cited) for quote in quotes):
        return list(dict.fromkeys(cited))
    found = (
        next((each for each in said if quote in plain_of(each.text)), None) for quote in quotes
    )
    return list(dict.fromkeys(filter(None, found)))


def _with_successor(fact: Fact, successor: Fact | None) -> Fact:
    """Nothing is replaced by what was said before it, or never."""
    if successor is None:
        return fact
    times = (successor.since, *(each.at for each in successor.evidence))
    replaced_at = next((at for at in times if at >= fact.since and at != BEGINNING), None)
    return replace(fact, until=fact.until or replaced_at, successor=successor.probe)
