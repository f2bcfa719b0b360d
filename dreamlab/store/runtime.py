"""What every operation on a workspace needs at hand."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import structs

from dreamlab import components
from dreamlab.errors import RefusedError
from dreamlab.recipe import (
    NEW_BOTS_RECIPE,
    AnyRecipe,
    Recipe,
    code_in,
    recipe_files,
    refuse_untrusted,
)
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

    def find_code(self) -> None:
        """From now on, modules in the workspace's recipes/ can be imported."""
        components.search_in(self.workspace.recipes)

    def recipe(self, given: AnyRecipe, allow_code: bool = False) -> Recipe:
        """A dreamer, given as a function or by its name, gets the rest of `standard`."""
        folder = self.workspace.recipes
        self.find_code()
        if isinstance(given, Recipe):
            recipe = structs.replace(given, untrusted=False) if allow_code else given
            refuse_untrusted(recipe)
            return recipe
        if callable(given) or _names_dreamer(given, folder):
            name = components.name_of(given if callable(given) else str(given))
            return self.recipe(NEW_BOTS_RECIPE).change(name=components.label(name), dreamer=name)
        recipe = Recipe.load(given, folder)
        is_own = str(given) in recipe_files(folder) or (
            Path(given).expanduser().resolve().is_relative_to(self.workspace.home)
        )
        if (code := code_in(recipe)) and not (is_own or allow_code):
            raise RefusedError(
                f"{given} is outside the workspace, and would run {code[0]}. If you trust it, copy "
                f"it into {folder}, or load it with lab.recipe(PATH, allow_code=True)."
            )
        return recipe


def _names_dreamer(name: str | Path, folder: Path) -> bool:
    is_file = str(name) in recipe_files(folder) or Path(name).expanduser().is_file()
    return not is_file and isinstance(name, str) and components.exists("dreamer", name)
