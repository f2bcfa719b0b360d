"""Changes to a memory that do not come from a dream."""

import logging
from collections.abc import Callable
from pathlib import Path

from dreamlab.errors import RefusedError
from dreamlab.exporting import state, sync, syncing
from dreamlab.memory.entries import Memory, require_fit
from dreamlab.memory.merging import as_memory
from dreamlab.records import Author
from dreamlab.store import dreams, owners, versions
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.store.versions import Version

log = logging.getLogger("dreamlab")


def revise(
    runtime: Runtime, owner_id: int, author: Author, change: Callable[[Memory], Memory]
) -> tuple[Version, Version]:
    """The versions before and after, which are one if nothing changed. `export_to` follows."""
    with runtime.store.write() as db:
        step = _add_version(runtime, db, owner_id, author, change)
    syncing.export_changes(runtime, owner_id)
    return step


def replace_with(runtime: Runtime, owner_id: int, path: Path) -> tuple[Version, Version]:
    place = syncing.find_place(runtime, owner_id, path, None)
    files, others = sync.read_place(place)
    lines = [line for file in files for line in file.lines]
    with runtime.store.write() as db:
        before, _ = _add_version(runtime, db, owner_id, "user", lambda ours: as_memory(lines, ours))
        state.save(db, owner_id, place, {})
        _, after = syncing.take_in(runtime, owner_id, place, files)
    for other in others:
        log.warning("Left out %r, which has no front matter with a type.", other.name)
    syncing.export_changes(runtime, owner_id)
    return before, after


def restore_version(runtime: Runtime, owner_id: int, number: int) -> tuple[Version, Version]:
    """Entries that are pinned now stay as they are."""
    with runtime.store.read() as db:
        then = versions.get(db, owner_id, number).memory
    before, after = revise(runtime, owner_id, "restore", lambda now: _with_pins(then, now))
    old = {entry.text for entry in then}
    for entry in before.memory:
        if entry.pinned and entry.text not in old:
            log.warning("Kept the pinned entry %r, which version %d lacks.", entry.text, number)
    return before, after


def _with_pins(then: Memory, now: Memory) -> Memory:
    pinned = {entry.id: entry for entry in now if entry.pinned}
    twins = {(entry.text, entry.section) for entry in pinned.values()}
    entries = {e.id: e for e in then if e.id in pinned or (e.text, e.section) not in twins}
    return Memory(tuple((entries | pinned).values()), now.next_id)


def restore_before(runtime: Runtime, owner_id: int, dream_id: int) -> tuple[Version, Version]:
    with runtime.store.read() as db:
        dream = dream_of(db, owner_id, dream_id)
    if dream.status != "complete":
        raise RefusedError(
            f"Dream {dream_id} ({dream.status}) was never applied, so there is nothing to undo."
        )
    return restore_version(runtime, owner_id, dream.version_before)


def dream_of(db: Session, owner_id: int, dream_id: int) -> DreamRecord:
    """Ids count across the workspace, so a mistyped one may well be another's."""
    dream = dreams.get(db, dream_id)
    if dream.owner_id != owner_id:
        raise RefusedError(f"Dream {dream_id} is {owners.get(db, dream.owner_id).name}'s.")
    return dream


def _add_version(
    runtime: Runtime, db: Session, owner_id: int, author: Author, change: Callable[[Memory], Memory]
) -> tuple[Version, Version]:
    before = versions.latest(db, owner_id)
    memory = change(before.memory)
    if memory.entries == before.memory.entries:
        return before, before
    cap = owners.get(db, owner_id).profile.memory_cap
    if author == "restore":
        # An import is kept whole, however long, so it must be possible to go back to it.
        cap = max(cap, versions.largest_import(db, owner_id))
    require_fit(before.memory, memory, cap)
    return before, versions.add(db, owner_id, before, memory, author, runtime.now())
