"""Where a bot or a room stands."""

from datetime import datetime

from msgspec import Struct

from dreamlab.digest.build import without_excluded
from dreamlab.digest.window import choose_window
from dreamlab.dreaming.commit import notice_interruptions
from dreamlab.dreaming.runtime import Runtime
from dreamlab.store import dreams, owners, versions
from dreamlab.store.history import StoredHistory


class Status(Struct, frozen=True):
    name: str
    model: str
    recipe: str
    entries: int
    size: int
    cap: int
    running: bool
    held: int | None
    cutoff: datetime | None
    last_run: datetime | None
    last_error: str | None
    total_dreams: int
    conversations_reviewed: int
    conversations_pending: int


def status(runtime: Runtime, owner_id: int) -> Status:
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        owner = owners.get(db, owner_id)
        memory = versions.latest(db, owner_id).memory
        tally = dreams.tally(db, owner_id)
        window = choose_window(owner.cursor, runtime.now(), db.last_id("messages"))
        unread, _ = without_excluded(
            StoredHistory(db, owner_id).activity(window), owner.profile.exclude
        )
    return Status(
        name=owner.name,
        model=owner.profile.model,
        recipe=owner.profile.recipe,
        entries=len(memory.entries),
        size=memory.size,
        cap=owner.profile.memory_cap,
        running=tally.running,
        held=tally.held,
        cutoff=owner.cursor.cutoff and runtime.local(owner.cursor.cutoff),
        last_run=tally.last_run and runtime.local(tally.last_run),
        last_error=tally.last_error,
        total_dreams=tally.complete,
        conversations_reviewed=tally.conversations,
        conversations_pending=sum(each.messages > 0 for each in unread),
    )
