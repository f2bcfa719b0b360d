"""Where a bot or a room stands."""

from datetime import datetime

from msgspec import Struct

from dreamlab.dreaming.commit import notice_interruptions
from dreamlab.dreaming.due import standing
from dreamlab.dreaming.runtime import Runtime
from dreamlab.store import versions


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
    total_dreams: int
    conversations_reviewed: int
    conversations_pending: int
    hours_since_last_dream: float | None
    min_hours: float
    min_conversations: int
    # Why no automatic dream is due, or None if one is.
    closed_gate: str | None


def status(runtime: Runtime, owner_id: int) -> Status:
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        now = standing(runtime, db, owner_id)
        owner, recipe, tally = now.owner, now.recipe, now.tally
        memory = versions.latest(db, owner_id).memory
        return Status(
            name=owner.name,
            model=recipe.model.name or now.profile.model,
            recipe=recipe.name,
            entries=len(memory.entries),
            size=memory.size,
            cap=owner.profile.memory_cap,
            enabled=not now.switched_off(),
            trigger=f"daily ({now.cron})" if now.daily else "activity",
            running=tally.running,
            held=tally.held,
            cutoff=owner.cursor.cutoff and runtime.local(owner.cursor.cutoff),
            last_run=tally.last_run and runtime.local(tally.last_run),
            next_run=now.next_run,
            last_error=tally.last_error,
            total_dreams=tally.complete,
            conversations_reviewed=tally.conversations,
            conversations_pending=now.new_conversations,
            hours_since_last_dream=now.hours_since_dream,
            min_hours=recipe.trigger.min_hours,
            min_conversations=recipe.trigger.min_conversations,
            closed_gate=now.closed_gate(),
        )
