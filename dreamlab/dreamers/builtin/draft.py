"""The edits that bring memory as near to a ledger as its cap allows."""

from dreamlab.dreamers.builtin.ledger import Ledger, Line
from dreamlab.dreamers.builtin.worth import worth
from dreamlab.dreamers.task import Task
from dreamlab.memory.edits import Edit, apply_edits
from dreamlab.memory.entries import Entry, Memory, fits, month_of

CHANGED = "the fact changed"
DUPLICATE = "it says what another entry says"
EVICTED = "it made room for a more useful entry"

# By default, a dream that halves a memory of this many entries is held for a person to review.
_HELD_FROM = 6
# Without a margin, facts of much the same worth would take turns in a full memory.
_EVICTION_MARGIN = 0.2
_STAMP = " [yyyy-mm]\n"


class Draft:
    """Takes only edits that are accepted and fit, so it is a valid answer at every step."""

    def __init__(self, task: Task) -> None:
        self.memory = task.memory
        self.edits: list[Edit] = []
        self._task = task
        self._months = task.months
        self._touched: set[int] = set()

    def follow(self, ledger: Ledger) -> None:
        lines = sorted(ledger.lines, key=lambda line: -line.worth)
        self._touched = {e.id for line in lines if line.sources for e in line.entries}
        outdated = list(ledger.ended)
        self._remove(outdated)
        for line in lines:
            for edit in _revisions(line):
                if not self._make_room_for(edit, line.worth) and line.overturned:
                    outdated += line.entries
        for line in lines:
            if not line.entries:
                sources = tuple(line.sources)
                self._make_room_for(
                    Edit("add", line.claim.text, (), sources, line.kind), line.worth
                )
        # What could not go without halving memory may be able to, now that memory has grown.
        self._remove(outdated)

    def _remove(self, outdated: list[Entry]) -> None:
        for entry in outdated:
            self._attempt([Edit("remove", targets=(entry.id,), reason=CHANGED)])

    def _make_room_for(self, edit: Edit, its_worth: float) -> bool:
        if self._attempt([edit]):
            return True
        evictions = []
        for entry in self._weaker_than(its_worth - _EVICTION_MARGIN):
            evictions.append(Edit("remove", targets=(entry.id,), reason=EVICTED))
            if self._attempt([*evictions, edit]):
                return True
            if sum(map(self._size_of, evictions)) > len(edit.text + _STAMP):
                break
        return False

    def _weaker_than(self, limit: float) -> list[Entry]:
        """The entries that may be evicted, weakest and then oldest first."""
        ranked = sorted(
            (worth(entry.text, len(entry.sources)), entry.stamp, entry.id, entry)
            for entry in self.memory.entries
            if entry.stamp
            and not entry.pinned
            and entry.id < self._task.memory.next_id
            and entry.id not in self._touched
        )
        return [entry for its_worth, _, _, entry in ranked if its_worth < limit]

    def _size_of(self, eviction: Edit) -> int:
        return sum(len(str(e)) + 1 for e in self.memory.entries if e.id in eviction.targets)

    def _attempt(self, edits: list[Edit]) -> bool:
        before = self._task.memory
        after, ruled = apply_edits(
            self.memory, edits, self._months, month_of(self._task.digest.clock)
        )
        guarded = len(before.entries) >= _HELD_FROM or edits[0].reason == EVICTED
        halved = guarded and _halves(before, after)
        if halved or any(e.rejected for e in ruled) or not fits(before, after, self._task.cap):
            return False
        self.memory = after
        self.edits += edits
        return True


def _revisions(line: Line) -> list[Edit]:
    """The edits that make the line's entries into one that says what the line does."""
    ids, sources = tuple(entry.id for entry in line.entries), tuple(line.sources)
    text = line.claim.text
    if not ids:
        return []
    if line.overturned:
        return [Edit("replace", text, ids, sources, line.kind, CHANGED)]
    if line.handwritten:
        # A stamp would turn what a person wrote into something that a dream may evict.
        copies = [entry for entry in line.entries[1:] if not entry.pinned]
        return [Edit("remove", targets=(entry.id,), reason=DUPLICATE) for entry in copies]
    if len(ids) > 1:
        return [Edit("replace", text, ids, sources, reason=DUPLICATE)]
    if text != line.entries[0].text:
        return [Edit("replace", text, ids, sources, reason="it was told in more detail")]
    return [Edit("confirm", "", ids, sources, reason="it was said again")] if sources else []


def _halves(before: Memory, after: Memory) -> bool:
    was, left = (sum(len(entry.text) for entry in memory.entries) for memory in (before, after))
    return 2 * left < was or 2 * after.size < before.size
