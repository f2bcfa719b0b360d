"""Making a dream's outcome the memory: at once, or later for a preview or a held dream."""

from collections.abc import Collection

from msgspec.structs import replace

from dreamlab.digest.window import advance
from dreamlab.errors import RefusedError
from dreamlab.exporting.syncing import export_after
from dreamlab.memory.choosing import with_only
from dreamlab.memory.entries import require_fit
from dreamlab.records import Message
from dreamlab.store import conversations, dreams, owners, proposals, versions
from dreamlab.store.dream_locks import dream_lock
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session, to_text
from dreamlab.store.versions import Version


def commit(runtime: Runtime, db: Session, owner: Owner, dream: DreamRecord) -> DreamRecord:
    """Memory, cutoff, verdicts and the posted summary. Any refusal comes before any write."""
    outcome, window, now = dream.outcome, dream.basis.window, runtime.now()
    assert outcome
    version = versions.latest(db, owner.id)
    if reason := staleness(dream, owner, version):
        raise RefusedError(f"Dream {dream.id} is stale: {reason}")
    require_fit(version.memory, outcome.after, owner.profile.memory_cap)

    if outcome.after.entries != version.memory.entries:
        version = versions.add(
            db, owner.id, version, outcome.after, "dream", now, dream.id, outcome.diff
        )
    earliest = StoredHistory(db, owner.id).earliest() if window.picked else None
    owners.set_cursor(db, owner.id, advance(owner.cursor, window, earliest))
    proposals.decide(db, outcome.verdicts, dream.id, now)
    dreams.end_holds(db, dream)
    # Its role is not speech, which keeps it out of every later digest.
    post = Message("system", outcome.summary or "No summary was given.", now, "dream")
    conversations.append(db, conversations.dreams_conversation(db, owner.id), [post])
    return replace(dream, status="complete", version_after=version.number)


def staleness(dream: DreamRecord, owner: Owner, latest: Version) -> str | None:
    """What has changed of that which the dream started from."""
    if latest.number != dream.version_before:
        return (
            f"memory changed from version {dream.version_before} to {latest.number} after it "
            "began. That change stands; dream again."
        )
    if owner.cursor != dream.basis.cursor:
        return "another dream has moved the cutoff since. Dream again."
    return None


def apply(runtime: Runtime, dream_id: int, only: Collection[int] | None = None) -> DreamRecord:
    """With `only`, the changes of these numbers. The window counts as read all the same."""
    with runtime.store.write() as db:
        dream = _waiting(db, dream_id, "applied")
        if dream.outcome and only is not None:
            dream = replace(dream, outcome=with_only(dream.outcome, only))
        owner = owners.get(db, dream.owner_id)
        with dream_lock(runtime, owner):
            dream = commit(runtime, db, owner, dream)
        made = {"version_after": dream.version_after, "outcome": to_text(dream.outcome)}
        dreams.mark(db, dream.id, "complete", **made)
    return export_after(runtime, dream)


def discard(runtime: Runtime, dream_id: int) -> DreamRecord:
    with runtime.store.write() as db:
        dream = _waiting(db, dream_id, "discarded")
        dreams.mark(db, dream_id, "discarded")
    return replace(dream, status="discarded")


def _waiting(db: Session, dream_id: int, deed: str) -> DreamRecord:
    dream = dreams.get(db, dream_id)
    if not dream.waits:
        raise RefusedError(
            f"Dream {dream_id} is {dream.status}. Only a preview or a held dream can be {deed}."
        )
    return dream
