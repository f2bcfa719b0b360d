"""The dreamer that needs no model: it keeps what people said of themselves, in English.

Messages are cut into `clauses`, of which the lasting `statements` and pieces of `biography` become
`facts`. A `ledger` compares their `claims` with memory's, and a `draft` makes the edits that fit,
by `worth`.
"""

from collections import Counter

from dreamlab.dreamers.builtin.draft import CHANGED, DUPLICATE, EVICTED, Draft
from dreamlab.dreamers.builtin.facts import noted_facts, spoken_facts
from dreamlab.dreamers.builtin.ledger import Ledger
from dreamlab.dreamers.builtin.proposals import echoed_facts, verdict
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.edits import Edit
from dreamlab.records import Verdict

__all__ = ["dream"]

_DEED_BY_OP = {
    "add": "added {}",
    "confirm": "confirmed {}",
    "replace": "sharpened {}",
}
_DEED_BY_REASON = {
    CHANGED: "updated or removed {} that had changed",
    DUPLICATE: "merged {} with a duplicate",
    EVICTED: "dropped {} to make room",
}


def dream(task: Task) -> Answer:
    """Edits that fit the cap and are all accepted. The same task always gets the same answer."""
    digest = task.digest
    spoken = [*spoken_facts(digest), *echoed_facts(digest)]
    said_at = {message.id: message.created_at for message in digest.messages}
    spoken.sort(key=lambda fact: said_at[fact.sources[0]])

    ledger = Ledger(task.memory, task.cap)
    for fact in [*noted_facts(digest), *spoken]:
        ledger.learn(fact)
    draft = Draft(task)
    draft.follow(ledger)

    verdicts = tuple(verdict(p, spoken, task.memory, draft.memory) for p in digest.proposals)
    return Answer(tuple(draft.edits), _summary(draft.edits, verdicts), verdicts)


def _summary(edits: list[Edit], verdicts: tuple[Verdict, ...]) -> str:
    counts = Counter(_DEED_BY_REASON.get(edit.reason) or _DEED_BY_OP[edit.op] for edit in edits)
    deeds = [deed.format(f"{n} {'entry' if n == 1 else 'entries'}") for deed, n in counts.items()]
    summary = f"{', '.join(deeds).capitalize()}." if deeds else "Found nothing to change."
    if verdicts:
        applied = sum(verdict.applied for verdict in verdicts)
        summary += f" Proposals: {applied} applied, {len(verdicts) - applied} ignored."
    return summary
