"""A dream's outcome with only the changes that a person chose."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from dreamlab.errors import InputError
from dreamlab.memory.diff import Change
from dreamlab.memory.edits import Edit
from dreamlab.memory.entries import Memory, relabelled
from dreamlab.memory.outcome import Outcome

_LEFT_OUT = "you left it out"


def with_only(outcome: Outcome, numbers: Collection[int]) -> Outcome:
    """`numbers` count the changes of its diff from 1."""
    changes = dict(enumerate(outcome.diff.changes, 1))
    if unknown := [number for number in numbers if number not in changes]:
        known = f"They go from 1 to {len(changes)}." if changes else "It changes nothing."
        raise InputError(f"The dream has no change {unknown[0]!r}. {known}")
    chosen = [change for number, change in changes.items() if number in numbers]
    if not (others := [change for number, change in changes.items() if number not in numbers]):
        return outcome
    remark = f"You applied {len(chosen)} of its {len(changes)} changes."
    return replace(
        outcome,
        after=_changed(replace(outcome.before, next_id=outcome.after.next_id), chosen),
        summary=f"{outcome.summary}\n{remark}".strip(),
        edits=tuple(_ruled(outcome.edits, others)),
        # Nothing records which change carried out which proposal.
        verdicts=tuple(
            replace(each, reason=f"{each.reason} {remark}".strip()) if each.applied else each
            for each in outcome.verdicts
        ),
    )


def _changed(memory: Memory, changes: Sequence[Change]) -> Memory:
    entries, next_id = {entry.id: entry for entry in memory}, memory.next_id
    renamed = []
    for change in changes:
        for entry in change.before[1:] if change.after else change.before:
            del entries[entry.id]
        if change.after and change.before:
            old = change.before[0]
            entries[old.id] = replace(change.after, id=old.id, section=old.section)
            renamed.append((old, change.after.text))
        elif change.after:
            entries[next_id] = replace(change.after, id=next_id)
            next_id += 1
    memory = Memory(tuple(entries.values()), next_id)
    # The innermost first, while it still stands under its parent's old text.
    for old, text in sorted(renamed, key=lambda pair: -len(pair[0].section)):
        memory = relabelled(memory, old, text)
    return memory


def _ruled(edits: Sequence[Edit], left_out: Sequence[Change]) -> Iterator[Edit]:
    """An edit of several entries is split, if only some of them were left out."""
    ids = {entry.id for change in left_out for entry in change.before}
    texts = {change.after.text for change in left_out if change.after}
    for edit in edits:
        made = tuple(target for target in edit.targets if target not in ids)
        unmade = tuple(target for target in edit.targets if target in ids)
        if edit.rejected or not (unmade or edit.text in texts):
            yield edit
        elif made and unmade:
            yield replace(edit, targets=made)
            yield replace(edit, targets=unmade, rejected=_LEFT_OUT)
        else:
            yield replace(edit, rejected=_LEFT_OUT)
