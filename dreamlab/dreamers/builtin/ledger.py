"""What memory would hold if it had no cap: its entries, brought up to date fact by fact."""

from dataclasses import dataclass, field

from dreamlab.dreamers.builtin.claims import Claim, claim, covers, ends
from dreamlab.dreamers.builtin.english import substance
from dreamlab.dreamers.builtin.facts import Fact
from dreamlab.dreamers.builtin.worth import says_something, worth
from dreamlab.memory.edits import unsafe
from dreamlab.memory.entries import Entry, Memory
from dreamlab.records import Kind

# Far fewer characters than any entry takes, so more facts wait than could ever fit.
_CHARACTERS_PER_CANDIDATE = 25
_FEWEST_CANDIDATES = 40


@dataclass(eq=False)
class Line:
    """One fact, with the entries that stand for it now and the new messages that tell it."""

    claim: Claim
    kind: Kind | None
    month: str | None
    entries: list[Entry] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    overturned: bool = False

    @property
    def worth(self) -> float:
        earlier = sum(len(entry.sources) for entry in self.entries)
        return worth(self.claim.text, earlier + len(self.sources))

    @property
    def pinned(self) -> bool:
        return any(entry.pinned for entry in self.entries)

    @property
    def handwritten(self) -> bool:
        return any(entry.pinned or not entry.stamp for entry in self.entries)


class Ledger:
    def __init__(self, memory: Memory, cap: int) -> None:
        self.lines: list[Line] = []
        # Entries that stopped being true and have no successor.
        self.ended: list[Entry] = []
        self._most_lines = len(memory.entries) + max(
            cap // _CHARACTERS_PER_CANDIDATE, _FEWEST_CANDIDATES
        )
        # Of two duplicates, the wording that a person chose is the one to keep.
        for entry in sorted(memory.entries, key=lambda e: (not e.pinned, bool(e.stamp))):
            said = claim(entry.text)
            line = self._repeated(said) or self._opened(said, entry.kind, entry.stamp)
            line.entries.append(entry)

    def learn(self, fact: Fact) -> None:
        said = claim(fact.text)
        if not says_something(fact.text) or unsafe(fact.text):
            return
        if fact.minor and not self._is_new(said):
            return
        stale = [line for line in self.lines if ends(said, line.claim, fact.changed)]
        # Notes are second-hand and late messages are old news: neither overrules what is known.
        if any(not fact.sources or (line.month or "") > (fact.month or "") for line in stale):
            return
        outdated = self._close(stale)
        if _only_retracts(said, had_effect=bool(stale)):
            self.ended += outdated
            return
        line = self._repeated(said) or self._opened(said, fact.kind, fact.month)
        if line.entries:
            self.ended += outdated
        elif outdated:
            line.entries, line.overturned = outdated, True
        line.month = max(line.month or "", fact.month or "")
        line.sources += [source for source in fact.sources if source not in line.sources[-1:]]
        self._forget_weakest()

    def _is_new(self, said: Claim) -> bool:
        """People come back to a subject in ever new words, which would crowd out the others."""
        words = substance(said.predicate)
        known = (line.claim for line in self.lines if line.claim.subject == said.subject)
        return all(2 * len(words & substance(old.predicate)) < len(words) for old in known)

    def _repeated(self, said: Claim) -> Line | None:
        """The line that says the same, which takes on any detail that is new."""
        for line in self.lines:
            if covers(line.claim, said):
                return line
        for line in self.lines:
            if covers(said, line.claim) and not line.handwritten:
                line.claim = said
                return line
        return None

    def _opened(self, said: Claim, kind: Kind | None, month: str | None) -> Line:
        self.lines.append(Line(said, kind, month))
        return self.lines[-1]

    def _close(self, stale: list[Line]) -> list[Entry]:
        self.lines = [line for line in self.lines if line.pinned or line not in stale]
        return [entry for line in stale if not line.pinned for entry in line.entries]

    def _forget_weakest(self) -> None:
        """Every fact is compared with every line, so a bound on lines keeps the work linear."""
        if len(self.lines) > self._most_lines:
            candidates = (line for line in self.lines if not line.entries)
            self.lines.remove(min(candidates, key=lambda line: line.worth))


def _only_retracts(said: Claim, had_effect: bool) -> bool:
    """Having given up a food or a drink is worth knowing in itself. Having left a town is not."""
    abstains = said.relation in ("eat", "drink", "smoke") and not had_effect
    return "no longer" in said.predicate and not abstains
