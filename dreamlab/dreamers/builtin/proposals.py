"""A proposal may hold text from the web, so it counts only where a person said the same."""

from collections.abc import Iterator

from dreamlab.digest.contents import Digest
from dreamlab.dreamers.builtin.claims import claim, covers, ends
from dreamlab.dreamers.builtin.clauses import clauses
from dreamlab.dreamers.builtin.facts import Fact, speech
from dreamlab.memory.entries import Memory, month_of, split_stamp
from dreamlab.memory.wording import restates
from dreamlab.records import Proposal, Verdict

_UNSUPPORTED = "nobody said so in the conversations that were read"


def echoed_facts(digest: Digest) -> Iterator[Fact]:
    """Proposed entries that a person said word for word, even in a shape that no rule knows."""
    texts = [_text(p) for p in digest.proposals if p.action in ("add", "replace")]
    for message, _ in speech(digest) if texts else ():
        # Unless it names them, an entry is not about a named speaker.
        for clause in () if message.speaker else clauses(message.text):
            for text in texts:
                if restates(text, clause.text):
                    yield Fact(text, None, month_of(message.created_at), (message.id,))


def verdict(proposal: Proposal, spoken: list[Fact], before: Memory, after: Memory) -> Verdict:
    """People's own words have made the edits already. This tells whether they agree."""
    objection = ""
    if proposal.action != "remove":
        objection = _why_not_held(_text(proposal), spoken, after)
    if not objection and proposal.action in ("remove", "replace"):
        objection = _why_not_gone(split_stamp(proposal.old_text)[0], spoken, before, after)
    return Verdict(proposal.id, not objection, objection or "a person's own words support it")


def _why_not_held(text: str, spoken: list[Fact], after: Memory) -> str:
    proposed = claim(text)
    if not any(covers(claim(fact.text), proposed) for fact in spoken):
        return _UNSUPPORTED
    if not any(covers(claim(entry.text), proposed) for entry in after.entries):
        return "it was said, but is out of date, unsafe, or less useful than what fills memory"
    return ""


def _why_not_gone(old_text: str, spoken: list[Fact], before: Memory, after: Memory) -> str:
    named = [entry for entry in before.entries if old_text.casefold() in entry.text.casefold()]
    if len(named) != 1:
        return "it does not name exactly one entry"
    old = named[0]
    if old.pinned:
        return "the entry is pinned"
    gone = all(entry.text != old.text for entry in after.entries)
    return "" if gone and any(_outdates(fact, old.text) for fact in spoken) else _UNSUPPORTED


def _outdates(fact: Fact, text: str) -> bool:
    said, old = claim(fact.text), claim(text)
    return ends(said, old, fact.changed) or (covers(said, old) and not covers(old, said))


def _text(proposal: Proposal) -> str:
    return split_stamp(proposal.text)[0]
