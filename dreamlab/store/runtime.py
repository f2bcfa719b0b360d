"""What every operation on a workspace needs at hand."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from dreamlab.recipe import Recipe
from dreamlab.records import Clock
from dreamlab.store.backups import open_store
from dreamlab.store.database import Store
from dreamlab.times import When, parse_time, utc_now
from dreamlab.workspace import Workspace


@dataclass(frozen=True)
class Runtime:
    workspace: Workspace
    store: Store
    clock: Clock

    @classmethod
    def open(cls, workspace: Workspace, clock: Clock = utc_now) -> "Runtime":
        return cls(workspace, open_store(workspace), clock)

    @property
    def zone(self) -> ZoneInfo:
        return self.workspace.zone

    def now(self) -> datetime:
        return self.clock().astimezone(UTC)

    def today(self) -> date:
        return self.local(self.now()).date()

    def at(self, moment: datetime) -> "Runtime":
        """The same workspace with its clock stopped."""
        return replace(self, clock=lambda: moment)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    def time(self, when: When | None) -> datetime | None:
        """It takes a frame's cells too: a Timestamp, or NaT, which differs even from itself."""
        if not when or when != when:
            return None
        if hasattr(when, "to_pydatetime"):
            when = when.to_pydatetime(warn=False)
        return parse_time(when, self.now(), self.zone)

    def recipe(self, recipe: Recipe | str | Path) -> Recipe:
        return recipe if isinstance(recipe, Recipe) else Recipe.load(recipe, self.workspace.recipes)
