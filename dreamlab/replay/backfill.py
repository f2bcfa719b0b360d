"""Making one arm of a replay the bot's own history."""

import logging
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreamlab.digest.window import Cursor, Span, Window, advance
from dreamlab.errors import RefusedError
from dreamlab.exporting.syncing import export_after
from dreamlab.memory.entries import Entry, Memory, fits
from dreamlab.memory.outcome import Outcome
from dreamlab.memory.wording import restates
from dreamlab.store import dreams, experiments, owners, versions
from dreamlab.store.dream_locks import dream_lock
from dreamlab.store.dreams import Basis, DreamRecord
from dreamlab.store.experiments import Arm, Night, Record, Setup
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import BEGINNING

log = logging.getLogger("dreamlab")


def kept_entries(db: Session, owner: Owner) -> list[Entry]:
    """Those of the live memory that are pinned, or that a person wrote or may have written."""
    by_hand = versions.written_by_user(db, owner.id)
    return [
        entry
        for entry in versions.latest(db, owner.id).memory.entries
        if entry.pinned
        or (entry.id, entry.text) in by_hand
        # A room's dreams write no stamps either.
        or (not entry.stamp and owner.kind == "bot")
    ]


def pinned(start: Memory, kept: Sequence[Entry], next_id: int) -> Memory:
    """Where a backfill starts. Its dreams see what will be kept, and leave room for it."""
    others = (entry for entry in start.entries if all(entry.id != each.id for each in kept))
    return Memory((*(replace(entry, pinned=True) for entry in kept), *others), next_id)


def apply(runtime: Runtime, record: Record, arm: Arm, nights: Sequence[Night]) -> DreamRecord:
    """It goes into the log as one dream, so that one restore undoes it."""
    setup = record.setups[arm.owner_id]
    if record.of_compaction:
        raise RefusedError("A replay of compactions has no memory to apply.")
    if record.status not in ("complete", "applied"):
        raise RefusedError(
            f"Experiment {record.id} is {record.status}. Run it again to its end first."
        )
    if not (dreamt := [night for night in nights if night.is_applied]):
        why = (
            (nights[-1].error or "The last was held.") if nights else "There was no night to dream."
        )
        raise RefusedError(f"No night succeeded, so there is nothing to apply. {why}")
    with runtime.store.write() as db, dream_lock(runtime, owner := owners.get(db, arm.owner_id)):
        first = version = versions.latest(db, owner.id)
        if first.number != setup.version:
            raise RefusedError(
                f"Memory has changed from version {setup.version} to {first.number} since the "
                "replay began. That change stands; replay again."
            )
        dream_id = db.take_ids("dreams")
        # Versions get their nights' times, unless the memory has a past of its own there.
        backdated = (versions.made_at(db, owner.id) or BEGINNING) <= dreamt[0].at
        ids = {entry.id: entry.id for entry in setup.start.entries}
        memories = _grafted(dreamt, ids, kept_entries(db, owner), first.memory.next_id)
        for night, memory in zip(dreamt, memories, strict=True):
            if memory.entries != version.memory.entries:
                _require_fit(first.memory, memory, owner, night)
                made_at = night.at if backdated else runtime.now()
                version = versions.add(db, owner.id, version, memory, "dream", made_at, dream_id)
        window = Window(Span(setup.since, dreamt[-1].at, setup.arrivals), picked=True)
        owners.set_cursor(db, owner.id, _cursor_after(db, owner, setup, window))
        recipe = replace(setup.variants[arm.recipe][-1].recipe, name=arm.recipe)
        summary = f"Experiment {record.id} replayed {len(dreamt):,} nights with {arm.recipe}."
        edits = tuple(
            replace(edit, targets=tuple(ids[n] for n in edit.targets if n in ids))
            for night in dreamt
            for edit in night.outcome.edits
        )
        outcome = Outcome(first.memory, version.memory, summary, edits)
        warnings = (_late_start(db, owner, setup, outcome), _gap(runtime, db, owner, window))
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
            outcome,
            version.number,
            runtime.now(),
            warning=" ".join(filter(None, warnings)) or None,
        )
        dreams.add(db, dream, recipe)
        dreams.end_holds(db, dream)
        read = {each for night in dreamt for each in night.conversation_ids}
        dreams.mark(db, dream.id, dream.status, conversation_ids=sorted(read))
        experiments.mark(db, record.id, "applied")
    if dream.warning:
        log.warning("%s", dream.warning)
    return export_after(runtime, dream)


def _require_fit(before: Memory, after: Memory, owner: Owner, night: Night) -> None:
    if not fits(before, after, cap := owner.profile.memory_cap):
        raise RefusedError(
            f"With the entries that are kept, night {night.number}'s memory would hold "
            f"{after.size:,} characters, over the cap of {cap:,}. Raise the cap, or replay with "
            "apply=True, which leaves room for them."
        )


def _late_start(db: Session, owner: Owner, setup: Setup, outcome: Outcome) -> str | None:
    """Entries that the replay neither began with nor read the grounds for are gone for good."""
    earliest = StoredHistory(db, owner.id).earliest()
    if not (setup.since and earliest and earliest < setup.since):
        return None
    seen = {entry.id for entry in setup.start.entries}
    removed = (change.before[0] for change in outcome.diff.changes if change.kind == "removed")
    if not (lost := sum(entry.id not in seen for entry in removed)):
        return None
    return (
        f"The replay left out the earlier history, and {lost} of the entries are gone with it. "
        "Restore, and replay from the beginning or from a version."
    )


def _gap(runtime: Runtime, db: Session, owner: Owner, window: Window) -> str | None:
    """The cutoff never goes back, so no dream would come to what only the old memory had read."""
    if not (cutoff := owner.cursor.cutoff) or cutoff <= window.end:
        return None
    rest = Window(Span(window.end, cutoff, window.span.arrivals), picked=True)
    if not StoredHistory(db, owner.id).activity(rest):
        return None
    start = runtime.local(window.end).isoformat(timespec="seconds")
    return (
        f"The replay stopped short of {owner.name}'s cutoff. To read the rest again, dream with "
        f"--since {start}."
    )


def _grafted(
    nights: Sequence[Night], ids: dict[int, int], kept: Sequence[Entry], next_id: int
) -> Iterator[Memory]:
    """Each night's memory behind the kept entries, with ids that the bot has never given.

    `ids` goes from the replay's ids to the bot's, and grows with each new entry.
    """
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
