"""Whether an automatic dream is due, and if not, which gate is closed."""

from datetime import datetime, timedelta
from functools import cached_property

from dreamlab.digest.build import without_excluded
from dreamlab.digest.history import Activity
from dreamlab.digest.window import choose_window
from dreamlab.dreaming.planning import dreaming_profile
from dreamlab.dreaming.runtime import Runtime
from dreamlab.recipe import Recipe
from dreamlab.store import dreams, notes, owners
from dreamlab.store.dreams import Tally
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session
from dreamlab.times import next_slot

_HOUR = timedelta(hours=1)
_MILLISECOND = timedelta(milliseconds=1)


class Standing:
    """Each fact is looked up when first needed, as the gates are checked after every reply."""

    def __init__(self, runtime: Runtime, db: Session, owner: Owner) -> None:
        self.owner = owner
        self._runtime = runtime
        self._db = db
        self._now = runtime.now()
        self._history = StoredHistory(db, owner.id)
        has_dreamer = owner.kind == "bot" or owner.main_bot_id is not None
        self.profile = dreaming_profile(db, owner) if has_dreamer else owner.profile
        self._has_dreamer = has_dreamer

    @cached_property
    def recipe(self) -> Recipe:
        return self._runtime.recipe(self.profile.recipe)

    @cached_property
    def tally(self) -> Tally:
        return dreams.tally(self._db, self.owner.id)

    @property
    def daily(self) -> bool:
        return self.owner.kind == "room" or self.recipe.trigger.kind == "daily"

    @property
    def cron(self) -> str:
        return self.owner.profile.schedule or self.profile.schedule or self.recipe.trigger.cron

    @property
    def next_run(self) -> datetime | None:
        if not self.daily or self.switched_off():
            return None
        return next_slot(self.cron, self._now, self._runtime.zone)

    @property
    def hours_since_dream(self) -> float | None:
        last = self.tally.last_success
        return (self._now - last) / _HOUR if last else None

    @cached_property
    def unread(self) -> list[Activity]:
        return self._unread_before(self._now)

    @cached_property
    def new_conversations(self) -> int:
        """The reply that has the gates checked counts, though it is of this very millisecond."""
        return sum(each.messages > 0 for each in self._unread_before(self._now + _MILLISECOND))

    @property
    def anything_unread(self) -> bool:
        """Speech, a summary, a note or a proposal."""
        return bool(
            self.unread
            or self._history.proposals(self._now)
            or notes.any_since(self._db, self.owner.id, self.owner.cursor.cutoff)
        )

    def switched_off(self) -> str | None:
        if not self._runtime.workspace.settings.dreaming:
            return "dreaming is off for the workspace"
        if not self.owner.profile.dreaming:
            return f"dreaming is off for this {self.owner.kind}"
        if not self._has_dreamer:
            return "the room has no main bot"
        if not self.profile.dreaming:
            return "dreaming is off for the room's main bot"
        return None

    def paused(self) -> str | None:
        """What stops any automatic dream, whatever its trigger."""
        if reason := self.switched_off():
            return reason
        if self.tally.held:
            return f"paused until held dream {self.tally.held} is applied or discarded"
        return "a dream is running" if self.tally.running else None

    def closed_gate(self) -> str | None:
        """Why no activity dream is due."""
        if self.daily:
            return self.paused() or "it waits for its next slot"
        return self.paused() or self._resting() or self._too_soon() or self._too_quiet()

    def _unread_before(self, end: datetime) -> list[Activity]:
        window = choose_window(self.owner.cursor, end, self._db.last_id("messages"))
        return list(without_excluded(self._history.activity(window), self.owner.profile.exclude)[0])

    def _resting(self) -> str | None:
        tally, rest = self.tally, self.recipe.trigger.rest_hours * _HOUR
        if tally.last_error and tally.last_end and self._now < tally.last_end + rest:
            return (
                f"resting after a failure, until {self._runtime.local(tally.last_end + rest):%H:%M}"
            )
        return None

    def _too_soon(self) -> str | None:
        since = self.tally.last_success or self._history.earliest() or self._now
        hours, needed = (self._now - since) / _HOUR, self.recipe.trigger.min_hours
        return (
            f"{int(hours * 10) / 10:g} of {needed:g} hours have passed" if hours < needed else None
        )

    def _too_quiet(self) -> str | None:
        new, needed = self.new_conversations, self.recipe.trigger.min_conversations
        if new < needed:
            return f"{new} of {needed} conversations are new"
        return None if self.anything_unread else "there is nothing unread"


def standing(runtime: Runtime, db: Session, owner_id: int) -> Standing:
    return Standing(runtime, db, owners.get(db, owner_id))
