"""Making one arm of a replay the bot's own history."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreamlab.digest.window import Cursor, Span, Window, advance
from dreamlab.dreaming.commit import dream_lock
from dreamlab.dreaming.runtime import Runtime
from dreamlab.dreaming.syncing import export_after
from dreamlab.errors import RefusedError
from dreamlab.memory.entries import Entry, Memory, require_fit
from dreamlab.memory.outcome import Outcome
from dreamlab.memory.wording import restates
from dreamlab.store import dreams, experiments, owners, versions
from dreamlab.store.dreams import Basis, DreamRecord
from dreamlab.store.experiments import Arm, Night, Record, Setup
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session


def kept_entries(db: Session, owner_id: int) -> list[Entry]:
    """Those of the live memory that are pinned, or that a person wrote."""
    by_hand = versions.written_by_user(db, owner_id)
    return [
        entry
        for entry in versions.latest(db, owner_id).memory.entries
        if entry.pinned or not entry.stamp or (entry.id, entry.text) in by_hand
    ]


def pinned(start: Memory, kept: Sequence[Entry], next_id: int) -> Memory:
    """Where a backfill starts. Its dreams see what will be kept, and leave room for it."""
    others = (entry for entry in start.entries if all(entry.id != each.id for each in kept))
    return Memory((*(replace(entry, pinned=True) for entry in kept), *others), next_id)


def apply(runtime: Runtime, record: Record, arm: Arm, nights: Sequence[Night]) -> DreamRecord:
    """It goes into the log as one dream, so that one restore undoes it."""
    setup = record.setups[arm.owner_id]
    if record.status not in ("complete", "applied"):
        raise RefusedError(
            f"Experiment {record.id} is {record.status}. Run it again to its end first."
        )
    if not (dreamt := [night for night in nights if night.status != "failed"]):
        why = nights[-1].error if nights else "There was no night to dream."
        raise RefusedError(f"No night succeeded, so there is nothing to apply. {why}")
    with runtime.store.write() as db, dream_lock(runtime, owner := owners.get(db, arm.owner_id)):
        first = version = versions.latest(db, owner.id)
        if first.number != setup.version:
            raise RefusedError(
                f"Memory has changed from version {setup.version} to {first.number} since the "
                "replay began. That change stands; replay again."
            )
        dream_id, made_at = db.take_ids("dreams"), versions.made_at(db, owner.id)
        memories = _grafted(dreamt, setup.start, kept_entries(db, owner.id), first.memory.next_id)
        for night, memory in zip(dreamt, memories, strict=True):
            if memory.entries != version.memory.entries:
                require_fit(first.memory, memory, owner.profile.memory_cap)
                # The nights' own times, as far as versions can still be in order of time.
                made_at = max(made_at or night.at, night.at)
                version = versions.add(db, owner.id, version, memory, "dream", made_at, dream_id)
        window = Window(Span(setup.since, dreamt[-1].at, setup.arrivals), picked=True)
        owners.set_cursor(db, owner.id, _cursor_after(db, owner, setup, window))
        recipe = setup.variants[arm.recipe][-1].recipe
        summary = f"Experiment {record.id} replayed {len(dreamt):,} nights with {arm.recipe}."
        dream = DreamRecord(
            dream_id,
            owner.id,
            "complete",
            "replay",
            runtime.now(),
            recipe.model.name or "",
            recipe.name,
            recipe.hash,
            first.number,
            Basis(window, owner.cursor, owner.profile.memory_cap),
            Outcome(first.memory, version.memory, summary),
            version.number,
            runtime.now(),
        )
        dreams.add(db, dream, recipe)
        experiments.mark(db, record.id, "applied")
    return export_after(runtime, dream)


def _grafted(
    nights: Sequence[Night], start: Memory, kept: Sequence[Entry], next_id: int
) -> Iterator[Memory]:
    """Each night's memory behind the kept entries, with ids that the bot has never given."""
    ids = {entry.id: entry.id for entry in start.entries}
    kept_ids = {entry.id for entry in kept}
    for night in nights:
        entries = list(kept)
        for entry in night.outcome.after.entries:
            if ids.get(entry.id) in kept_ids or any(restates(entry.text, k.text) for k in kept):
                continue
            if entry.id not in ids:
                ids[entry.id], next_id = next_id, next_id + 1
            entries.append(replace(entry, id=ids[entry.id], pinned=False))
        yield Memory(tuple(entries), next_id)


def _cursor_after(db: Session, owner: Owner, setup: Setup, window: Window) -> Cursor:
    if setup.since:
        return advance(owner.cursor, window, StoredHistory(db, owner.id).earliest())
    # All that had arrived has been read, late messages too.
    return Cursor((*owner.cursor.spans, window.span))
