"""Where a bot or a room stands."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from dreamlab.dreaming.due import DueState
from dreamlab.errors import without_traceback
from dreamlab.exporting.syncing import tells_of_failed_export
from dreamlab.memory.entries import Memory
from dreamlab.store import dreams, owners, runs, versions
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.owners import Owner, OwnerKind
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session


class Status(Struct, frozen=True):
    name: str
    model: str
    recipe: str
    entries: int
    size: int
    cap: int
    enabled: bool
    trigger: str
    running: bool
    # The id of a dream that waits for a person.
    held: int | None
    cutoff: datetime | None
    last_run: datetime | None
    next_run: datetime | None
    last_error: str | None
    # What went wrong after the last dream's commit, such as an export that was refused.
    last_warning: str | None
    total_dreams: int
    conversations_reviewed: int
    conversations_pending: int
    hours_since_last_dream: float | None
    min_hours: float
    min_conversations: int
    failed_jobs: str | None
    scheduler_last_seen: datetime | None
    # Why no automatic dream is due, or None if one is.
    closed_gate: str | None
    held_because: str | None = None
    missing_sources: str | None = None


def status(runtime: Runtime, owner_id: int) -> Status:
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        return _statuses(runtime, db, [owners.get(db, owner_id)])[0]


def statuses_of(runtime: Runtime, bot: str | None, room: str | None) -> list[Status]:
    """Of those that are named, or of every bot and room."""
    names: dict[OwnerKind, str | None] = {"bot": bot, "room": room}
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        named = [owners.named(db, kind, name) for kind, name in names.items() if name]
        listed = named or [owner for kind in names for owner in owners.every(db, kind)]
        return _statuses(runtime, db, listed)


def _statuses(runtime: Runtime, db: Session, listed: Sequence[Owner]) -> list[Status]:
    memories = versions.memories(db, [owner.id for owner in listed])
    seen = runs.scheduler_seen(db)
    states = DueState.of_each(runtime, db, listed)
    return [_status(runtime, db, due, memories[due.owner.id], seen) for due in states]


def _status(
    runtime: Runtime, db: Session, due: DueState, memory: Memory, seen: datetime | None
) -> Status:
    owner, recipe, tally = due.owner, due.recipe, due.tally
    last_runs = (due.last_runs.get(job.name) for job in due.jobs)
    failed_jobs = [run.job for run in last_runs if run and run.failed]
    held = dreams.get(db, tally.held).outcome if tally.held else None
    return Status(
        name=owner.name,
        model=recipe.model.name or due.profile.model,
        recipe=recipe.name,
        entries=len(memory.entries),
        size=memory.size,
        cap=owner.profile.memory_cap,
        enabled=not due.switched_off(),
        trigger=f"daily ({due.cron})" if due.daily else "activity",
        running=tally.running,
        held=tally.held,
        cutoff=owner.cursor.cutoff and runtime.local(owner.cursor.cutoff),
        last_run=tally.last_run and runtime.local(tally.last_run),
        next_run=due.next_run,
        last_error=due.last_error and without_traceback(due.last_error),
        last_warning=tally.last_warning,
        total_dreams=tally.complete,
        conversations_reviewed=tally.conversations,
        conversations_pending=due.new_conversations,
        hours_since_last_dream=due.hours_since_dream,
        min_hours=recipe.trigger.min_hours,
        min_conversations=recipe.trigger.min_conversations,
        failed_jobs=", ".join(failed_jobs) or None,
        scheduler_last_seen=seen and runtime.local(seen),
        closed_gate=due.closed_gate(),
        held_because=" ".join(hold.reason for hold in held.reasons) if held else None,
        missing_sources=", ".join(owner.profile.missing_sources) or None,
    )


def faults(runtime: Runtime, statuses: Sequence[Status], lately: timedelta) -> list[str]:
    """What a monitor should raise the alarm for, apart from holds."""
    with runtime.store.read() as db:
        seen = runs.scheduler_seen(db)
    found = []
    if not seen:
        found.append("No scheduler has run here yet. See `dreamlab schedule install`.")
    elif abs(runtime.now() - seen) > lately:
        found.append(f"No scheduler has run since {runtime.local(seen):%Y-%m-%d %H:%M}.")
    for each in statuses:
        troubles = {
            "the last run failed": each.last_error,
            "the export failed": tells_of_failed_export(each.last_warning) and each.last_warning,
            "jobs failed": each.failed_jobs,
            "sources are missing": each.missing_sources,
        }
        found += (f"{each.name}: {what}: {detail}" for what, detail in troubles.items() if detail)
    return found
