"""The dreamer that needs no model: it keeps plain statements that people made, in English.

It is a baseline, and it is frozen: add no rule to make it find more, since a model does that
better. It would rather miss a fact than write a wrong one, and it leaves alone what a person wrote.

Messages are cut into `clauses`, of which a few shapes are `statements`. These become `facts`, and
each fact makes at most one edit.
"""

from collections import Counter

from msgspec.structs import replace

from dreamlab.dreamers.builtin.facts import Fact, facts_in
from dreamlab.dreamers.builtin.statements import topic
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.edits import Edit
from dreamlab.memory.entries import Entry, Memory, fits, split_stamp
from dreamlab.memory.wording import restates
from dreamlab.records import Proposal, Verdict

__all__ = ["dream"]

_DEEDS = {"add": "added {}", "confirm": "confirmed {}", "replace": "updated {}"}


def dream(task: Task, model: object = None) -> Answer:
    """The same task always gets the same answer. A fact that does not fit is a rejected edit."""
    facts, proposals = facts_in(task.digest), task.digest.proposals
    disputed = {entry.id for each in proposals if (entry := _named_by(each, task.memory))}
    memory, edits = task.memory, []
    for fact in facts:
        if not (edit := _edit_for(fact, memory, disputed)):
            continue
        after, (edit,) = replace(task, memory=memory).rule((edit,))
        if fits(task.memory, after, task.cap):
            memory = after
        else:
            full = f"the memory is full: it holds {memory.size:,} of {task.cap:,} characters"
            edit = Edit("add", fact.text, (), fact.sources, fact.kind, rejected=full)
        edits.append(edit)
    verdicts = tuple(_verdict(each, facts, task.memory, memory) for each in proposals)
    return Answer(tuple(edits), _summary(edits), verdicts)


def _edit_for(fact: Fact, memory: Memory, disputed: set[int]) -> Edit | None:
    """`disputed` are the entries that a job has asked to replace or remove."""
    if same := next((e for e in memory.entries if restates(e.text, fact.text)), None):
        # Confirming a person's entry would give it sources, and so make it a dream's.
        if fact.sources and _is_dreamt(same):
            return Edit("confirm", "", (same.id,), fact.sources, reason="it was said again")
        return None
    about = topic(fact.text)
    rivals = [entry for entry in memory.entries if topic(entry.text) == about]
    # Notes are second-hand and late messages are old news: neither overrules what is known.
    if any(not fact.sources or (entry.stamp or "") > fact.month for entry in rivals):
        return None
    for entry in rivals:
        if _is_dreamt(entry) or entry.id in disputed:
            return Edit("replace", fact.text, (entry.id,), fact.sources, fact.kind, "it changed")
    return Edit("add", fact.text, (), fact.sources, fact.kind)


def _is_dreamt(entry: Entry) -> bool:
    """An imported entry may have a stamp, but no sources. One reworded by hand loses its stamp."""
    return bool(entry.sources and entry.stamp) and not entry.pinned


def _named_by(proposal: Proposal, memory: Memory) -> Entry | None:
    old = split_stamp(proposal.old_text)[0].casefold()
    named = [entry for entry in memory.entries if old and old in entry.text.casefold()]
    return named[0] if len(named) == 1 and not named[0].pinned else None


def _verdict(proposal: Proposal, facts: list[Fact], before: Memory, after: Memory) -> Verdict:
    """A proposal may hold text from the web, so it counts only where a person said the same."""
    text, old = split_stamp(proposal.text)[0], _named_by(proposal, before)
    said = any(fact.sources and restates(fact.text, text) for fact in facts)
    if proposal.action != "remove" and not said:
        objection = "builtin found nobody saying so"
    elif proposal.action != "remove" and not any(restates(e.text, text) for e in after.entries):
        objection = "it was said, but is out of date or does not fit"
    elif proposal.old_text and not old:
        objection = "it does not name exactly one entry that is not pinned"
    elif old and any(entry.text == old.text for entry in after.entries):
        objection = "builtin found nobody saying that the entry has changed"
    else:
        return Verdict(proposal.id, True, "a person's own words support it")
    return Verdict(proposal.id, False, objection)


def _summary(edits: list[Edit]) -> str:
    counts = Counter("found no room for {}" if e.rejected else _DEEDS[e.op] for e in edits)
    deeds = [deed.format(f"{n} {'entry' if n == 1 else 'entries'}") for deed, n in counts.items()]
    return f"{', '.join(deeds).capitalize()}." if deeds else "Found nothing to change."
