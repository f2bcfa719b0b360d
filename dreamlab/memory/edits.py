"""The edits of a dream or a bot, and the rules that accept or reject each."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.memory.credentials import holds_credential
from dreamlab.memory.entries import Entry, Memory, headings, relabelled, split_stamp
from dreamlab.memory.wording import restates
from dreamlab.records import Kind

Op = Literal["add", "replace", "confirm", "remove"]

# How the reason begins for an edit that there was no room for.
FULL = "the memory is full"

# A fact that is confirmed nightly would otherwise grow every later version.
_MAX_SOURCES = 20


class Edit(Struct, frozen=True):
    """One change to a memory: `add`, `replace`, `confirm` or `remove`.

    `targets` are entry ids, and several targets of `replace` are merged. `sources` are the ids of
    the messages that show it, which date its stamp.

    Example:
        dreamlab.Edit("add", "Prefers tea", sources=(task.digest.messages[0].id,))
    """

    op: Op
    text: str = ""
    targets: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()
    kind: Kind | None = None
    reason: str = ""
    # Why the edit was not made. Empty once it is accepted.
    rejected: str = ""


def apply_edits(
    memory: Memory, edits: Iterable[Edit], months: Mapping[int, str | None], this_month: str | None
) -> tuple[Memory, tuple[Edit, ...]]:
    """Make the edits in order. Returns the new memory, and each edit with its ruling.

    `months` gives the month of every message that may be cited. The cap is the caller's to check,
    since only the whole set of edits has to fit.
    """
    ruled = []
    for edit in edits:
        edit = replace(
            edit,
            text=unstamped(edit.text),
            sources=tuple(source for source in edit.sources if source in months),
        )
        if objection := edit.rejected or _objection(memory, edit):
            ruled.append(replace(edit, rejected=objection))
            continue
        cited = max(filter(None, map(months.get, edit.sources)), default=None)
        memory = _edited(memory, edit, cited, this_month)
        ruled.append(edit)
    return memory, tuple(ruled)


def unstamped(text: str) -> str:
    """As one line, and without any stamp at its end: only code writes those."""
    text = " ".join(text.split())
    while stamp := split_stamp(text[-len("[2026-01]") :])[1]:
        text = text.removesuffix(f"[{stamp}]").rstrip()
    return text


def unsafe(text: str) -> str | None:
    """Why text from a model or a job may not be kept, if so."""
    from dreamlab.memory.injection import scan  # Its patterns take a while to compile.

    if holds_credential(text):
        return "it holds a credential"
    if finding := scan(text):
        return f"it fails the injection scan: {finding}"
    return None


def _objection(memory: Memory, edit: Edit) -> str | None:
    targets = () if edit.op == "add" else edit.targets
    if edit.op != "add" and not targets:
        return "it names no entry"
    entries = {entry.id: entry for entry in memory.entries}
    for target in targets:
        if target not in entries:
            return "it names an unknown entry, or one that an earlier edit removed"
        if entries[target].pinned:
            return f"it names a pinned entry: {entries[target].text!r}"
    if edit.op in ("confirm", "remove"):
        return None
    if not any(character.isalnum() for character in edit.text):
        return "it has no text"
    sections = {entries[target].section for target in targets} - {()}
    if len(set(map(headings, sections)) - {()}) > 1:
        return "it merges entries that stand under different headings"
    # The same words under another heading say something else.
    for entry in (e for e in memory.entries if not sections or e.section in (*sections, ())):
        if entry.id not in targets and restates(edit.text, entry.text):
            return f"it repeats an entry: {entry.text!r}"
    return unsafe(edit.text)


def _edited(memory: Memory, edit: Edit, cited: str | None, this_month: str | None) -> Memory:
    if edit.op == "add":
        added = Entry(memory.next_id, edit.text, cited or this_month, edit.kind, _sources([], edit))
        return Memory((*memory.entries, added), memory.next_id + 1)

    named = [entry for entry in memory.entries if entry.id in edit.targets]
    successors: dict[int, Entry] = {}
    if edit.op == "confirm":
        successors = {entry.id: _renewed([entry], edit, cited or this_month) for entry in named}
    elif edit.op == "replace":
        memory = relabelled(memory, named[0], edit.text)
        successors = {named[0].id: replace(_renewed(named, edit, cited), text=edit.text)}
    kept = (e for e in memory.entries if e.id in successors or e.id not in edit.targets)
    return Memory(tuple(successors.get(entry.id, entry) for entry in kept), memory.next_id)


def _renewed(entries: list[Entry], edit: Edit, evidence: str | None) -> Entry:
    """The first of `entries`, with the newest stamp and the sources of them all."""
    stamps = [entry.stamp for entry in entries] + [evidence]
    kinds = [edit.kind] + [entry.kind for entry in entries]
    return replace(
        entries[0],
        stamp=max(filter(None, stamps), default=None),
        kind=next(filter(None, kinds), None),
        sources=_sources(entries, edit),
    )


def _sources(entries: list[Entry], edit: Edit) -> tuple[int, ...]:
    """The first message that told it, and the latest ones."""
    known = [source for entry in entries for source in entry.sources]
    messages = (source for source in edit.sources if source > 0)
    sources = list(dict.fromkeys([*known, *messages]))
    del sources[1 : -(_MAX_SOURCES - 1)]
    return tuple(sources)
