"""Where a fact was lost: to a cap, to a dream that passed it over, or to an edit."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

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


def losses(
    fact: Fact, nights: Sequence[Night], end: datetime, source: ReplayInput, holdings: Holdings
) -> list[Loss]:
    holds = partial(holdings.holds, probe=fact.probe, at=fact.since)
    found: list[Loss] = []
    # A loss from before the fact counts is one only if the fact is still missing by then.
    latest: Loss | None = None
    since, memory = source.setup.since, source.setup.start
    unread = [each for each in fact.evidence if not since or each.at >= since]
    failed: Night | None = None
    for night in nights:
        # After a failure the next dream has two windows to read, and that is no fault of a cap.
        piled_up, failed = failed, None if night.is_applied else night
        if fact.expectation(night.at) == "drop":
            return found
        in_window = [each for each in unread if each.at < night.at]
        if night.is_applied:
            unread = unread[len(in_window) :]
        memory = night.outcome.after
        if any(holds(entry.text) for entry in memory.entries):
            found, latest = [each._replace(regained=True) for each in found], None
            continue
        if failed and found and found[-1].cause == "unread":
            continue  # A failure and its retries are one loss.
        loss = _edited_away(holds, night) or _passed_over(fact, holds, in_window, night, source)
        if loss and loss.cause == "cap" and piled_up:
            how = "failed" if piled_up.error else "was held"
            detail = f"Night {piled_up.number} {how}, and this one had too much to read."
            loss = loss._replace(cause="unread", detail=detail)
        latest = loss or latest
        if latest and fact.expectation(night.at):
            found, latest = [*found, latest], None
    is_told = any(not loss.regained for loss in found)
    if (
        is_told
        or fact.expectation(end) != "hold"
        or any(holds(entry.text) for entry in memory.entries)
    ):
        return found
    return [*found, latest or _unaccounted(fact, unread, end, source)]


def _edited_away(holds: Callable[[str], bool], night: Night) -> Loss | None:
    """The last edit that took it out of an entry, which may be of that same night."""
    before = night.outcome.before
    holders = {entry.id: entry.text for entry in before.entries if holds(entry.text)}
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
        if edit.op != "remove" and holds(edit.text):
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
    holds: Callable[[str], bool],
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
        refused = next((e for e in night.outcome.rejected if holds(e.text)), None)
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
