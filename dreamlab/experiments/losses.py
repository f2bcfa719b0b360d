"""Where a fact was lost: to a cap, to a dream that passed it over, or to an edit."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dreamlab.experiments.facts import Fact
from dreamlab.experiments.history import is_open
from dreamlab.experiments.matching import Matcher, says
from dreamlab.memory.entries import Entry
from dreamlab.store.experiments import Night, Setup
from dreamlab.store.past import Line, Past

Cause = Literal["cap", "never written", "removed", "reworded", "unread", "never said"]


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
    fact: Fact, nights: Sequence[Night], setup: Setup, past: Past, matcher: Matcher
) -> list[Loss]:
    found: list[Loss] = []
    holder = matcher.holder(setup.start, fact.probe)
    unread = [x for x in fact.evidence if not setup.since or x.message.created_at >= setup.since]
    for night in (night for night in nights if night.status != "failed"):
        if fact.duty(night.at) == "drop":
            return found
        in_window = [line for line in unread if line.message.created_at < night.at]
        unread = unread[len(in_window) :]
        held, holder = holder, matcher.holder(night.outcome.after, fact.probe)
        if holder:
            found = [loss._replace(regained=True) for loss in found]
        elif fact.duty(night.at) == "hold":
            found += (
                [_edited_away(held, night)] if held else _passed_over(fact, in_window, night, past)
            )
    if holder or any(not loss.regained for loss in found) or fact.duty(setup.until) != "hold":
        return found
    return [*found, _unaccounted(fact, unread, nights, past)]


def _edited_away(entry: Entry, night: Night) -> Loss:
    made = (e for e in reversed(night.outcome.edits) if entry.id in e.targets and not e.rejected)
    edit = next((each for each in made if each.op != "confirm"), None)
    why = f" Its reason: {edit.reason}" if edit and edit.reason else ""
    if edit and edit.op == "replace":
        how = "merged into" if len(edit.targets) > 1 else "replaced by"
        return Loss(
            "reworded",
            night.number,
            f"The entry was {how} one without it.{why}",
            entry.text,
            edit.text,
        )
    return Loss("removed", night.number, f"The entry was removed.{why}", entry.text)


def _passed_over(fact: Fact, in_window: Sequence[Line], night: Night, past: Past) -> Iterator[Loss]:
    reading = night.reading
    read = [
        (line.message.text, past.talks[line.conversation_id].name)
        for line in in_window
        if line.message.id in reading.messages
        and says(line.message.text[-(reading.messages[line.message.id] or 0) :], fact.probe)
    ]
    others = [(text, None) for text in reading.others if says(text, fact.probe)]
    for text, talk in (*read, *others):
        refused = next((e for e in night.outcome.rejected if says(e.text, fact.probe)), None)
        detail = (
            f"Its edit was rejected: {refused.rejected}."
            if refused
            else "It was read, and no edit holds it."
        )
        yield Loss(
            "never written", night.number, detail, text, refused.text if refused else None, talk
        )
        return
    for line in in_window[:1]:
        source = past.talks[line.conversation_id]
        reason = (
            reading.cuts.get(source.id, "excluded")
            if is_open(source, night.at)
            else "not in the room"
        )
        yield Loss(
            "cap",
            night.number,
            f"It was outside the digest: {reason}.",
            line.message.text,
            None,
            source.name,
        )


def _unaccounted(fact: Fact, unread: Sequence[Line], nights: Sequence[Night], past: Past) -> Loss:
    for line in unread[:1]:
        failed = next((n for n in nights if n.at > line.message.created_at), None)
        detail = f"The dream failed: {failed.error}" if failed else "No dream came after it."
        talk = past.talks[line.conversation_id].name
        return Loss(
            "unread", failed.number if failed else None, detail, line.message.text, None, talk
        )
    if fact.evidence:
        return Loss(
            "unread",
            None,
            "It was said only before it began to count, or before the replay's start.",
        )
    return Loss("never said", None, "No message has its words. Add a phrasing that one has.")
