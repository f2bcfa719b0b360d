"""What a dream came to, before anything is committed."""

from msgspec import Struct

from dreamlab.memory.diff import Diff, diff
from dreamlab.memory.edits import FULL, Edit
from dreamlab.memory.entries import Memory
from dreamlab.memory.wording import restates
from dreamlab.records import Verdict


class Hold(Struct, frozen=True):
    """A `reason` why a dream waits for a person, and the texts of the `entries` at stake."""

    reason: str
    entries: tuple[str, ...] = ()


class Outcome(Struct, frozen=True):
    before: Memory
    after: Memory
    summary: str = ""
    edits: tuple[Edit, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    # A person should look first.
    drastic: bool = False
    holds: tuple[Hold, ...] = ()

    @property
    def reasons(self) -> tuple[Hold, ...]:
        """Why it is held. The first release had one reason, and did not store it."""
        if self.holds or not self.drastic:
            return self.holds
        gone = tuple(entry.text for change in self.diff.changes for entry in change.before)
        return (Hold("It would cut most of the memory.", gone),)

    @property
    def rejected(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.rejected]

    @property
    def kept_out(self) -> list[str]:
        """What the dreamer wanted to add, had no room for, and did not get in another way."""
        made = [edit for edit in self.edits if edit.text and not edit.rejected]
        cited = {source for edit in made for source in edit.sources}
        wanted = (e for e in self.edits if e.op == "add" and e.rejected.startswith(FULL))
        missing = (
            edit.text
            for edit in wanted
            if cited.isdisjoint(edit.sources)
            and not any(restates(edit.text, entry.text) for entry in self.after.entries)
        )
        return list(dict.fromkeys(missing))

    @property
    def diff(self) -> Diff:
        merges = [
            edit.targets
            for edit in self.edits
            if edit.op == "replace" and len(edit.targets) > 1 and not edit.rejected
        ]
        return diff(self.before, self.after, merges=merges)
