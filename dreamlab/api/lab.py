"""A workspace, opened."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dreamlab import components
from dreamlab.api.arguments import SETTINGS, AnyRecipe, changed, takes
from dreamlab.api.bot import Bot
from dreamlab.api.dream import Dream
from dreamlab.api.frames import Frames
from dreamlab.api.results import ImportReport, shown
from dreamlab.api.room import Room, name_of
from dreamlab.api.tuning import LabTuning
from dreamlab.binding import current_binding
from dreamlab.bots import deleting, profiles, rooms
from dreamlab.components import Component
from dreamlab.errors import InputError, NotFoundError
from dreamlab.importing.run import Request, import_logs
from dreamlab.importing.sample import load_sample
from dreamlab.recipe import BASE_RECIPE, NEW_BOTS_RECIPE, Recipe, recipe_files
from dreamlab.records import Clock, Profile, Progress, silent
from dreamlab.store import backups, dreams, owners, queries
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.runtime import Runtime
from dreamlab.times import utc_now
from dreamlab.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame


_NEW = Profile(recipe=NEW_BOTS_RECIPE)


class Lab(LabTuning):
    """Opens the workspace at `home`, making it if need be. It holds no file open.

    Without `home`, that is DREAMLAB_HOME, else the nearest workspace at or above this folder.
    A new workspace gets the `timezone`, which is then its `zone`. `clock` is a function that stands
    in for the real time, in simulations and tests. `frames` has the store as pandas frames.

    Example: lab = dreamlab.Lab("my-lab", timezone="Europe/Helsinki")
    """

    def __init__(
        self, home: str | Path | None = None, *, timezone: str | None = None, clock: Clock = utc_now
    ) -> None:
        workspace = Workspace.find(home)
        workspace.create(timezone)
        self._runtime = Runtime.open(workspace, clock)
        deleting.finish_if_interrupted(self._runtime)
        self.home = workspace.home
        self.zone = workspace.zone
        self.clock = clock
        self.frames = Frames(self._runtime)

    @property
    def about_you(self) -> str:
        """What every bot knows of the user. Assign to change it."""
        with self._runtime.store.read() as db:
            return owners.about_you(db)

    @about_you.setter
    def about_you(self, text: str) -> None:
        profiles.set_about_you(self._runtime, text)

    @property
    def dreaming(self) -> bool:
        """Whether any bot or room may dream automatically. Assign to switch it."""
        return self._runtime.workspace.settings.dreaming

    @dreaming.setter
    def dreaming(self, on: bool) -> None:
        self._runtime.workspace.change_settings(dreaming=on)

    @takes(SETTINGS)
    def add_bot(
        self,
        name: str,
        *,
        model: str = _NEW.model,
        api_base: str | None = _NEW.api_base,
        recipe: AnyRecipe = _NEW.recipe,
        soul: str = _NEW.soul,
        skills: Mapping[str, str] = _NEW.skills,
        memory_cap: int = _NEW.memory_cap,
        exclude: Sequence[str] = _NEW.exclude,
        dreaming: bool = _NEW.dreaming,
        schedule: str | None = _NEW.schedule,
        sources: Sequence[str | Path] | str | Path = _NEW.sources,
        export_to: str | Path | None = _NEW.export_to,
        notify: str | None = _NEW.notify,
        judge: str | None = _NEW.judge,
    ) -> Bot:
        """Create a bot of that `name`. `configure` changes its settings later.

        Example: bot = lab.add_bot("ada", memory_cap=1500)
        """
        given = changed(locals(), Profile.__struct_fields__)
        settings = {key: value for key, value in given.items() if value is not getattr(_NEW, key)}
        return Bot(self, self._runtime, profiles.create(self._runtime, "bot", name, settings))

    def bot(self, name: str | None = None) -> Bot:
        """The bot of that `name`. Without one, a job's own bot, or the only bot.

        Example: bot = lab.bot("ada")
        """
        if name is None and (binding := current_binding()):
            name = binding.bot
        if name is not None:
            with self._runtime.store.read() as db:
                return Bot(self, self._runtime, owners.named(db, "bot", name))
        if not (known := self.bots()):
            raise NotFoundError("There is no bot yet. `dreamlab import PATH --bot NAME` makes one.")
        if len(known) > 1:
            raise InputError(f"Say which bot: {', '.join(bot.name for bot in known)}.")
        return known[0]

    def bots(self) -> list[Bot]:
        """Every bot.

        Example: [bot.name for bot in lab.bots()]
        """
        with self._runtime.store.read() as db:
            return [Bot(self, self._runtime, owner) for owner in owners.every(db, "bot")]

    def add_room(
        self,
        name: str,
        bots: Sequence[Bot | str] = (),
        main_bot: Bot | str | None = None,
        memory_cap: int = rooms.MEMORY_CAP,
    ) -> Room:
        """Create a room of that `name`, with these `bots` and a memory of `memory_cap` characters.

        Only a room with a `main_bot` dreams, on that bot's model.

        Example: room = lab.add_room("standup", ["ada", "bob"], main_bot="ada")
        """
        members = [name_of(bot) for bot in ([bots] if isinstance(bots, Bot | str) else bots)]
        main = name_of(main_bot) if main_bot else None
        return Room(
            self, self._runtime, rooms.create(self._runtime, name, members, main, memory_cap)
        )

    def room(self, name: str) -> Room:
        """The room of that `name`.

        Example: room = lab.room("standup")
        """
        with self._runtime.store.read() as db:
            return Room(self, self._runtime, owners.named(db, "room", name))

    def rooms(self) -> list[Room]:
        """Every room.

        Example: [room.name for room in lab.rooms()]
        """
        with self._runtime.store.read() as db:
            return [Room(self, self._runtime, owner) for owner in owners.every(db, "room")]

    def import_logs(
        self,
        *sources: "str | Path | DataFrame",
        bot: str | None = None,
        format: Component | None = None,
        split: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> ImportReport:
        """Read logs, tables of messages or memory files. Doing it again adds only what is new.

        Example: lab.import_logs("~/.claude/projects", bot="ada")

        Args:
            sources: Files, folders or DataFrames.
            bot: The name of the bot, which is created if need be. A Hexbot home names its own.
            format: A format's name, or a function that yields a file's messages as dicts. By
                default, the content of each file decides.
            split: Make a bot of each history in a file.
            dry_run: Report what would be imported, and store nothing.
            progress: Called with a line of text at each step.
        """
        named = None if format is None else components.name_of(format)
        request = Request(bot, named, split, dry_run)
        return shown(ImportReport, import_logs(self._runtime, sources, request, progress))

    def dream(self, dream_id: int) -> Dream:
        """The dream with this `dream_id` in the log.

        Example: lab.dream(12).diff
        """
        notice_interruptions(self._runtime)
        with self._runtime.store.read() as db:
            record = dreams.get(db, dream_id)
            return Dream(self._runtime, record, owners.get(db, record.owner_id).name)

    def recipe(self, name: AnyRecipe = BASE_RECIPE, *, allow_code: bool = False) -> Recipe:
        """A recipe by its name in `recipes/` or by path, or `standard` with this dreamer.

        Args:
            allow_code: Accept a file from outside the workspace that names a function to run.

        Example:
            lab.recipe("standard").change(prompt="Keep only preferences.")
        """
        return self._runtime.recipe(name, allow_code)

    def recipes(self) -> list[str]:
        """The names of the workspace's recipes.

        Example: [lab.recipe(name) for name in lab.recipes()]
        """
        return sorted(recipe_files(self._runtime.workspace.recipes))

    def sql(
        self,
        query: str,
        parameters: queries.Parameters = (),
        *,
        cancel: threading.Event | None = None,
    ) -> "DataFrame":
        """Run one read-only `query` over the views, with `parameters` for its question marks.

        Setting `cancel` stops it.

        Example: lab.sql("from messages where bot = ?", ["ada"])
        """
        notice_interruptions(self._runtime)
        return queries.frame(self._runtime.store, self.zone, query, parameters, cancel)

    def load_sample(self, progress: Progress = silent) -> None:
        """Add the model-written sample history, ending yesterday, unless it is here already.

        Example: lab.load_sample(progress=print)
        """
        load_sample(self._runtime, progress)

    def back_up(self, folder: str | Path | None = None) -> Path:
        """Copy the store and your own files into a new `folder`: by default one in `backups/`.

        Example: folder = lab.back_up()
        """
        runtime = self._runtime
        return backups.back_up(runtime.workspace, runtime.store, Path(folder) if folder else None)

    def __repr__(self) -> str:
        return f"<Lab {self.home}>"
