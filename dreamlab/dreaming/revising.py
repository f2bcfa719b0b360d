"""Changes to a memory that do not come from a dream."""

from collections.abc import Callable

from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import RefusedError
from dreamlab.memory.entries import Memory, require_fit
from dreamlab.records import Author
from dreamlab.store import dreams, owners, versions
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.session import Session
from dreamlab.store.versions import Version


def revise(
    runtime: Runtime, owner_id: int, author: Author, change: Callable[[Memory], Memory]
) -> tuple[Version, Version]:
    """The versions before and after. They are the same one if nothing changed."""
    with runtime.store.write() as db:
        cap = owners.get(db, owner_id).profile.memory_cap
        before = versions.latest(db, owner_id)
        memory = change(before.memory)
        if memory.entries == before.memory.entries:
            return before, before
        # An imported memory is kept whole, however long.
        if author != "import":
            require_fit(before.memory, memory, cap)
        return before, versions.add(db, owner_id, before, memory, author, runtime.now())


def restore_version(runtime: Runtime, owner_id: int, number: int) -> tuple[Version, Version]:
    with runtime.store.write() as db:
        entries = versions.get(db, owner_id, number).memory.entries
        return revise(runtime, owner_id, "restore", lambda now: Memory(entries, now.next_id))


def restore_before(runtime: Runtime, owner_id: int, dream_id: int) -> tuple[Version, Version]:
    with runtime.store.write() as db:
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
