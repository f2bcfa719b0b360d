"""What decides whether dreams are due, read for many bots and rooms with one query a fact."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from dreamlab.bots.rooms import dreaming_profile
from dreamlab.digest.history import Activity
from dreamlab.digest.window import choose_window
from dreamlab.errors import DreamlabError
from dreamlab.recipe import Recipe
from dreamlab.records import Profile
from dreamlab.store import dreams, history, jobs, notes, proposals, runs
from dreamlab.store.dreams import Tally
from dreamlab.store.jobs import ScheduledJob
from dreamlab.store.owners import Owner
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.workspace import Settings


class Survey:
    """Each fact is by owner, and read when first needed: gates are checked after every reply."""

    def __init__(self, runtime: Runtime, db: Session, owners: Sequence[Owner]) -> None:
        self.runtime = runtime
        self.now = runtime.now()
        self._db = db
        self._owners = {owner.id: owner for owner in owners}
        self._recipes: dict[str, tuple[Recipe, str | None]] = {}

    def dreaming_profile(self, owner: Owner) -> Profile:
        return dreaming_profile(self._db, self._owners.get(owner.main_bot_id or owner.id, owner))

    def recipe_and_fault(self, name: str) -> tuple[Recipe, str | None]:
        """The default stands in for a broken one, so that its slots still come, and fail aloud."""
        if name not in self._recipes:
            try:
                self._recipes[name] = self.runtime.recipe(name), None
            except DreamlabError as error:
                self._recipes[name] = Recipe.load(), str(error)
        return self._recipes[name]

    @cached_property
    def settings(self) -> Settings:
        return self.runtime.workspace.settings

    @cached_property
    def tallies(self) -> dict[int, Tally]:
        return dreams.tallies(self._db, self._owners)

    @cached_property
    def last_runs(self) -> dict[int, dict[str, Run]]:
        return runs.latest(self._db, self._owners)

    @cached_property
    def jobs(self) -> dict[int, list[ScheduledJob]]:
        return jobs.of_bots(self._db, self._owners)

    @cached_property
    def first_messages(self) -> dict[int, datetime]:
        return history.first_messages(self._db, self._owners)

    @cached_property
    def last_notes(self) -> dict[int, datetime]:
        return notes.last_added(self._db, self._owners)

    @cached_property
    def with_proposals(self) -> set[int]:
        return proposals.bots_with_pending(self._db, self.now)

    @cached_property
    def unread(self) -> dict[int, Sequence[Activity]]:
        return self._unread_before(self.now)

    @cached_property
    def unread_with_now(self) -> dict[int, Sequence[Activity]]:
        """With what is of this very millisecond."""
        return self._unread_before(self.now + timedelta(milliseconds=1))

    def _unread_before(self, end: datetime) -> dict[int, Sequence[Activity]]:
        arrivals = self._db.last_id("messages")
        windows = {o.id: choose_window(o.cursor, end, arrivals) for o in self._owners.values()}
        return history.unread(self._db, windows)
