"""A whole new memory as edits to the old one, so that ids, stamps, pins and history survive."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.diff import diff
from dreamlab.memory.edits import Edit
from dreamlab.memory.entries import Entry, Memory, headings, split_stamp


def edits_towards(memory: Memory, texts: Sequence[str]) -> list[Edit]:
    """Removals come first, so that no new entry is refused as the twin of one that is going."""
    wanted = dict.fromkeys(filter(None, (split_stamp(text)[0] for text in texts)))
    # A model sees an entry masked, and may copy the headings of a printed memory.
    shown = {form for entry in memory for form in (*_forms(entry), *headings(entry.section))}
    going = [entry for entry in memory if wanted.keys().isdisjoint(_forms(entry))]
    coming = [Entry(0, text) for text in wanted if text not in shown]

    loose = Memory(tuple(replace(entry, stamp=None) for entry in going if not entry.pinned))
    removals = [Edit("remove", targets=(entry.id,)) for entry in going if entry.pinned]
    others = []
    for change in diff(loose, Memory(tuple(coming)), same_lineage=False).changes:
        targets = tuple(entry.id for entry in change.before)
        if change.after:
            others.append(Edit("replace" if targets else "add", change.after.text, targets))
        else:
            removals.append(Edit("remove", targets=targets))
    return removals + others


def in_order_of(memory: Memory, texts: Sequence[str]) -> Memory:
    """Entries that are not listed, such as pinned ones, come first. Headings keep their order."""
    if any(entry.section for entry in memory):
        return memory
    places = {split_stamp(text)[0]: place for place, text in reversed(list(enumerate(texts)))}

    def place_of(entry: Entry) -> int:
        return max(places.get(form, -1) for form in _forms(entry))

    return replace(memory, entries=tuple(sorted(memory, key=place_of)))


def _forms(entry: Entry) -> tuple[str, str]:
    text = " ".join(entry.text.split())
    return text, mask_credentials(text)
