"""Where a fact was lost: to a cap, to a dream that passed it over, or to an edit."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Literal, NamedTuple

from dreamlab.probes import words
from dreamlab.replay.history import is_excluded, is_open
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring.facts import Fact, Holdings, Mention
from dreamlab.store.experiments import Night

Cause = Literal["cap", "never written", "removed", "reworded", "unread", "never said"]

_CAPS = {"note": "notes cap", "proposal": "proposals cap", "summary": "summary cap"}


class Loss(NamedTuple):
    """`before` is what held the fact: a message, or an entry. `after` is what an edit left."""

    cause: Cause
    night: int | None
    detail: str
    before: str | None = None
    after: str | None = None
    conversation: str | None = None
    # Whether the memory held it on some later night.
    regained: bool = False


@dataclass(frozen=True)
class LossFinder:
    """Follows each fact through one arm, by way of only the nights that can bear on it."""

    facts: Sequence[Fact]
    nights: Sequence[Night]
    end: datetime
    source: ReplayInput
    holdings: Holdings

    def losses(self, fact: Fact) -> list[Loss]:
        nights, source = self.nights, self.source
        holds = partial(self.holdings.holds, probe=fact.probe, at=fact.since)
        holders = set(filter(holds, self.holdings.texts(fact.probe)))
        found: list[Loss] = []
        # A loss from before the fact counts is one only if the fact is still missing by then.
        latest: Loss | None = None
        since = source.setup.since
        unread = [each for each in fact.evidence if not since or each.at >= since]
        for place in self._eventful(fact, holders, unread):
            night = nights[place]
            if fact.expectation(night.at) == "drop":
                return found
            in_window = [each for each in unread if each.at < night.at]
            if night.is_applied:
                unread = unread[len(in_window) :]
            if not holders.isdisjoint(self._texts[place + 1]):
                found, latest = [each._replace(regained=True) for each in found], None
                continue
            if not night.is_applied and found and found[-1].cause == "unread":
                continue  # A failure and its retries are one loss.
            loss = _edited_away(holders, night) if holders else None
            loss = loss or _passed_over(fact, holders, in_window, night, source)
            # After a failure the next dream has two windows to read, and that is no fault of a cap.
            if (
                loss
                and loss.cause == "cap"
                and place
                and not (last := nights[place - 1]).is_applied
            ):
                how = "failed" if last.error else "was held"
                detail = f"Night {last.number} {how}, and this one had too much to read."
                loss = loss._replace(cause="unread", detail=detail)
            latest = loss or latest
            if latest and fact.expectation(night.at):
                found, latest = [*found, latest], None
        is_told = any(not loss.regained for loss in found)
        is_held = not holders.isdisjoint(self._texts[-1])
        if is_told or is_held or fact.expectation(self.end) != "hold":
            return found
        return [*found, latest or _unaccounted(fact, unread, self.end, source)]

    def _eventful(self, fact: Fact, holders: set[str], said: Sequence[Mention]) -> list[int]:
        """The places of the nights on which it begins or ceases to count, is read, or is edited."""
        places = {bisect_right(self._times, at) for at in (fact.since, fact.until) if at}
        for place in {bisect_right(self._times, each.at) for each in said}:
            places.add(place)
            while place < len(self.nights) and not self.nights[place].is_applied:
                places.add(place := place + 1)
        places.update(self._noted[fact.probe.name], *(self._edited[text] for text in holders))
        return sorted(places - {len(self.nights)})

    @cached_property
    def _times(self) -> list[datetime]:
        return [night.at for night in self.nights]

    @cached_property
    def _texts(self) -> list[set[str]]:
        """Of the memory at the start, and after each night."""
        memories = (self.source.setup.start, *(night.outcome.after for night in self.nights))
        return [{entry.text for entry in memory.entries} for memory in memories]

    @cached_property
    def _edited(self) -> dict[str, list[int]]:
        """By text, the nights on which it came, went, or was in an edit."""
        found = defaultdict(list)
        for place, night in enumerate(self.nights):
            before, after = {entry.text for entry in night.outcome.before}, self._texts[place + 1]
            changed = (before ^ after) | (self._texts[place] ^ after)
            for text in changed.union(edit.text for edit in night.outcome.edits):
                found[text].append(place)
        return found

    @cached_property
    def _noted(self) -> dict[str, list[int]]:
        """By probe, the nights that read it in a note, a proposal or a summary."""
        read = [(n, text) for n, night in enumerate(self.nights) for text in night.reading.others]
        found = words.find([fact.probe for fact in self.facts], [text for _, text in read])
        return {name: [read[n][0] for n in places] for name, places in found.items()}


def _edited_away(holding: set[str], night: Night) -> Loss | None:
    """The last edit that took it out of an entry, which may be of that same night."""
    before = night.outcome.before
    holders = {entry.id: entry.text for entry in before.entries if entry.text in holding}
    loss, next_id = None, before.next_id
    for text in list(holders.values())[:1]:
        loss = Loss("removed", night.number, "The memory was rewritten without it.", text)
    for edit in night.outcome.edits:
        if edit.rejected or edit.op == "confirm":
            continue
        targets = (next_id,) if edit.op == "add" else edit.targets
        next_id += edit.op == "add"
        had = [holders.pop(each) for each in targets if each in holders]
        why = f" Its reason: {edit.reason}" if edit.reason else ""
        if edit.op != "remove" and edit.text in holding:
            holders |= dict.fromkeys(targets, edit.text)
        elif had and edit.op == "remove":
            loss = Loss("removed", night.number, f"The entry was removed.{why}", had[0])
        elif had:
            how = "merged into" if len(targets) > 1 else "replaced by"
            detail = f"The entry was {how} one without it.{why}"
            loss = Loss("reworded", night.number, detail, had[0], edit.text)
    return loss


def _passed_over(
    fact: Fact,
    holding: set[str],
    in_window: Sequence[Mention],
    night: Night,
    source: ReplayInput,
) -> Loss | None:
    if not night.is_applied:
        failure = f"The dream failed: {night.error}" if night.error else "The dream was held."
        return _of(in_window[0], "unread", night, failure, source) if in_window else None
    read = [
        *(m for m in in_window if fact.is_in(night.reading.shown(m.message_id, m.text), m.text)),
        *(Mention(night.at, text, "note") for text in night.reading.others if fact.is_in(text)),
    ]
    if read:
        refused = next((e for e in night.outcome.rejected if e.text in holding), None)
        if not refused:
            return _of(
                read[0], "never written", night, "It was read, and no edit holds it.", source
            )
        detail = f"Its edit was rejected: {refused.rejected}."
        return _of(read[0], "never written", night, detail, source)._replace(after=refused.text)
    unseen = (_unseen(each, night, source) for each in in_window)
    return min(unseen, key=lambda loss: loss.cause != "cap", default=None)


def _unseen(mention: Mention, night: Night, source: ReplayInput) -> Loss:
    talk = source.whole.talks.get(mention.conversation_id)
    if talk and not is_open(talk, night.at):
        return _of(mention, "unread", night, "The bot was not in the room.", source)
    if talk and is_excluded(talk, source.setup.exclude):
        return _of(mention, "unread", night, "The conversation is excluded.", source)
    cut = night.reading.cuts.get(mention.conversation_id)
    # What is lost of a summary in a conversation that was only shortened is lost to its own cap.
    if not cut or (mention.source == "summary" and cut == "conversation cap"):
        reason = _CAPS.get(mention.source, "digest full")
    else:
        reason = cut
    return _of(mention, "cap", night, f"It was outside the digest: {reason}.", source)


def _unaccounted(fact: Fact, unread: Sequence[Mention], end: datetime, source: ReplayInput) -> Loss:
    if unread:
        late = unread[0].at >= end
        detail = "It is said only after the replay's end." if late else "No dream came after it."
        return _of(unread[0], "unread", None, detail, source)
    if fact.evidence:
        detail = "It was said only before the replay's start."
        return _of(fact.evidence[-1], "unread", None, detail, source)
    return Loss("never said", None, "No message has its words. Add a phrasing that one has.")


def _of(
    mention: Mention, cause: Cause, night: Night | None, detail: str, source: ReplayInput
) -> Loss:
    talk = source.whole.talks.get(mention.conversation_id)
    number = night.number if night else None
    return Loss(cause, number, detail, mention.text, None, talk.name if talk else None)
