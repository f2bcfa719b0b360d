"""What a notebook's panels share: the bot or room in hand, and what is chosen for its dream."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from weakref import WeakKeyDictionary

import msgspec

from dreamlab.api.arguments import (
    CHOICES,
    UNCHANGED,
    AnyRecipe,
    announce_waits,
    changed,
    dream_options,
    takes,
)
from dreamlab.api.bot import Bot
from dreamlab.api.dream import Dream
from dreamlab.api.lab import Lab
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.room import Room
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.dreaming.inspection import Inspection, inspect
from dreamlab.dreaming.judged_guard import judge_settings
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import DreamError, DreamlabError, InputError, NotFoundError, suggest
from dreamlab.files import write_atomically
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.records import Profile, Progress
from dreamlab.store import dreams, owners
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.runtime import Runtime
from dreamlab.times import When
from dreamlab.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

    from dreamlab.widgets.panel import Panel

T = TypeVar("T")
Choices = dict[str, Any]
Work = Callable[[Progress, threading.Event], T]
# `owner` implies `store`, which implies all the others.
Topic = Literal["owner", "store", "choices", "attempt"]

ACTIONS = ("none", "preview", "dream")


class NothingToShowError(NotFoundError):
    """A panel has nothing to work on yet, which is no failure."""


class Bench:
    """Panels that are given the same bench follow one another.

    Without `bot` or `room` it starts on the one picked last, else on a bot with something unread.
    """

    def __init__(
        self,
        lab: Lab | MemoryOwner,
        *,
        bot: str | None = None,
        room: str | None = None,
        since: When | None = None,
        until: When | None = None,
        recipe: AnyRecipe | None = None,
        model: str | None = None,
    ) -> None:
        if bot and room:
            raise InputError("Give a bot or a room, not both.")
        self.lab = lab if isinstance(lab, Lab) else lab.lab
        self._runtime = Runtime.open(Workspace(self.lab.home), self.lab.clock)
        # The dream, preview or failure that the dream panel shows.
        self.attempt: Dream | None = None
        self._lock = threading.RLock()
        self._followers: WeakKeyDictionary[Panel, None] = WeakKeyDictionary()
        # By dream, the numbers of the changes that a person has unticked.
        self._left_out: dict[int, set[int]] = {}
        self._cache: dict[str, Any] = {}
        self._written = self._last_write()
        self._edits: dict[str, Any] = {}
        # The edits to recipes that are not in hand, by bot or room and recipe.
        self._drafts: dict[tuple[int, str], dict[str, Any]] = {}
        self._given: dict[str, AnyRecipe] = {}
        self._set_aside: dict[int, tuple[Choices, dict[str, Any]]] = {}
        self._choices: Choices = {"since": since, "until": until, "recipe": recipe, "model": model}
        # papermill's command line turns a name such as 42 into a number.
        named: MemoryOwner | None = self.lab.bot(str(bot)) if bot else None
        if room:
            named = self.lab.room(str(room))
        self._owner = lab if isinstance(lab, MemoryOwner) else named
        self._guessed = self._follows_picks = self._owner is None
        self._seen_pick = self._read_pick()
        # A query holds the store, so anything else that a person does must end it first.
        self._stop_query: Callable[[], None] = lambda: None
        if self._owner:
            # A wrong time or recipe fails here, not in a panel.
            dream_options(self._runtime, self.choices)

    @property
    def owner(self) -> MemoryOwner:
        """The bot or room in hand. Each keeps what was chosen and edited for it."""
        if self._owner is None:
            if not (known := self._known()):
                raise NothingToShowError("There is no bot yet. Import some logs in bots.ipynb.")
            unread = (bot for bot in self.lab.bots() if bot.status().conversations_pending)
            self._owner = self._picked_last() or next(chain(unread, known))
        return self._owner

    @owner.setter
    def owner(self, owner: MemoryOwner) -> None:
        with self._lock:
            if self._owner:
                self._set_aside[self._owner.id] = self._choices, self._edits
            self._owner, self._guessed, self.attempt = owner, False, None
            self._choices, self._edits = self._set_aside.pop(owner.id, ({}, {}))
            self._announce("owner")

    @property
    def choices(self) -> Choices:
        """The arguments that `preview` and `dream` get. Raises while the recipe is broken."""
        return self._choices | {"recipe": self.recipe}

    @property
    def recipe(self) -> Recipe:
        """As edited."""
        return self._unedited.change(**self._edits)

    @takes(CHOICES)
    def choose(
        self,
        *,
        since: When | None = UNCHANGED,
        until: When | None = UNCHANGED,
        recipe: AnyRecipe | None = UNCHANGED,
        prompt: str | None = UNCHANGED,
        model: str | None = UNCHANGED,
        api_base: str | None = UNCHANGED,
        sweep: bool | None = UNCHANGED,
        exclude: Sequence[str] = UNCHANGED,
        version: int | None = UNCHANGED,
        again: Dream | int | None = UNCHANGED,
    ) -> None:
        """Change some of `choices`. A recipe keeps its edits, unless it is chosen over itself."""
        choices = changed(locals(), [each.name for each in fields(DreamOptions)])
        with self._lock:
            if "recipe" in choices:
                old, new = map(self._draft_key, (self._choices.get("recipe"), choices["recipe"]))
                edits, self._edits = self._edits, self._drafts.pop(new, {})
                if edits and old != new:
                    self._drafts[old] = edits
            if "since" in choices or "until" in choices:
                self._choices["again"] = None
            if again := choices.get("again"):
                self._choices |= {"since": None, "until": None}
                choices["again"] = again.id if isinstance(again, Dream) else again
            self._choices |= choices
            self._announce("choices")

    def edit(self, **changes: Any) -> None:
        """Change the recipe in hand, as `Recipe.change` does."""
        with self._lock:
            self._edits = _overlaid(self._edits, changes)
            self._announce("choices")

    def run(
        self,
        action: str,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> Dream | None:
        """`preview` or `dream` with what is chosen. `none` does nothing."""
        check_action(action, ACTIONS)
        if action == "none":
            return None
        owner = self.lab.bot() if self._guessed else self.owner
        return self._dreaming(owner, action)(progress, cancel or threading.Event())

    def _dreaming(self, owner: MemoryOwner, action: str) -> Work[Dream]:
        """It takes the choices now, and so is unmoved by later changes."""
        start, choices = owner.preview if action == "preview" else owner.dream, self.choices

        def work(progress: Progress, cancel: threading.Event) -> Dream:
            try:
                dream = start(progress=progress, cancel=cancel, **choices)
            except DreamError as failure:
                self._show(owner, self.lab.dream(failure.dream_id))
                raise
            self._show(owner, dream)
            return dream

        return work

    def refresh(self) -> None:
        """Read the store again, to show what other processes have done."""
        with self._lock:
            if self._owner and all(each.id != self._owner.id for each in self._known()):
                self._owner, self.attempt, self._choices, self._edits = None, None, {}, {}
                self._guessed = True
                self._announce("owner")
                return
            self.attempt = self.attempt and self.lab.dream(self.attempt.id)
            self._announce("store")

    @property
    def _bot(self) -> Bot:
        if not isinstance(owner := self.owner, Bot):
            raise NothingToShowError("This is for bots. Pick one in place of the room.")
        return owner

    @property
    def _profile(self) -> Profile:
        """A room without a main bot cannot dream, but it can be looked at."""
        if isinstance(self.owner, Room) and not self.owner.main_bot:
            return Profile()
        with self._runtime.store.read() as db:
            return dreaming_profile(db, owners.get(db, self.owner.id))

    @property
    def _settled(self) -> Recipe:
        """The recipe in hand, with the model and the server that it would use."""
        model, server = self._choices.get("model"), self._choices.get("api_base")
        chosen = DreamOptions(recipe=self.recipe, model=model, api_base=server)
        return settle_recipe(self._runtime, self._profile, chosen)

    @property
    def _own_recipe(self) -> Recipe:
        """That of the bot's chats and automatic dreams, whatever is chosen here."""
        return settle_recipe(self._runtime, self._profile, DreamOptions())

    def _readers(self, recipe: Recipe) -> list[ModelSettings]:
        """The models that a dream sends conversations to: its own, and any judge that checks it."""
        profile = self._profile
        if not (judge := self.owner.settings.judge or profile.judge):
            return [recipe.model]
        return [recipe.model, judge_settings(self._runtime, judge, profile, recipe)]

    @property
    def _recipes(self) -> dict[str, AnyRecipe]:
        """All that can be picked, by name."""
        return {name: name for name in self.lab.recipes()} | self._given

    def _name_of(self, given: AnyRecipe) -> str:
        """A function, a `Recipe` or a path is remembered, so that it can be picked again."""
        files = self.lab.recipes()
        if isinstance(given, str) and given in files:
            return given
        name = str(given)
        with suppress(DreamlabError):  # Using it says what is wrong.
            name = (recipe := self.lab.recipe(given)).name
            if name in files and self.lab.recipe(name).hash == recipe.hash:
                return name
            name += f"-{recipe.hash[:4]}" if name in files else ""
        self._given[name] = given
        return name

    @property
    def _is_edited(self) -> bool:
        return bool(self._typed != msgspec.to_builtins(self._unedited))

    def _known(self) -> list[MemoryOwner]:
        return [*self.lab.bots(), *self.lab.rooms()]

    @property
    def _pick_file(self) -> Path:
        """Holds the id of the bot or room that a person picked last, in any notebook."""
        return self.lab.home / ".jupyter" / "picked"

    def _read_pick(self) -> bytes:
        return self._pick_file.read_bytes() if self._pick_file.is_file() else b""

    def _picked_last(self) -> MemoryOwner | None:
        picked = self._read_pick()
        return next((each for each in self._known() if b"%d" % each.id == picked), None)

    def _pick(self, owner: MemoryOwner) -> None:
        self._write_pick(owner)
        self.owner = owner

    def _write_pick(self, owner: MemoryOwner) -> None:
        self._pick_file.parent.mkdir(exist_ok=True)
        self._seen_pick = b"%d" % owner.id
        write_atomically(self._pick_file, self._seen_pick)

    def _come_back(self) -> None:
        """To a notebook that was out of sight, while a bot may have been picked in another."""
        if self._owner and not self._read_pick():
            self._write_pick(self._owner)  # The next notebook might guess another.
        if self._follows_picks and self._seen_pick != (picked := self._read_pick()):
            self._seen_pick = picked
            self._stop_query()
            if (owner := self._picked_last()) and owner.id != self.owner.id:
                self.owner = owner
        self._catch_up()

    def _draft_key(self, recipe: AnyRecipe | None) -> tuple[int, str]:
        return (self._owner.id, str(recipe or self._profile.recipe)) if self._owner else (0, "")

    def _load_sample(self, progress: Progress, _cancel: threading.Event) -> str:
        self.lab.load_sample(progress)
        self.refresh()
        return "The sample is loaded. It is fiction, written by a model."

    def _replace_edits(self, edits: dict[str, Any]) -> None:
        with self._lock:
            self._edits = edits
            self._announce("choices")

    @property
    def _chosen_recipe(self) -> AnyRecipe:
        return self._choices.get("recipe") or self._profile.recipe

    @property
    def _unedited(self) -> Recipe:
        return self._runtime.recipe(self._chosen_recipe)

    @property
    def _typed(self) -> dict[str, Any]:
        """The recipe's values as edited, sound or not, for the controls to show."""
        return _overlaid(msgspec.to_builtins(self._unedited), self._edits)

    @property
    def _inspection(self) -> Inspection:
        return self._cached("inspection", self._inspect)

    def _inspect(self) -> Inspection:
        return inspect(self._runtime, self.owner.id, dream_options(self._runtime, self.choices))

    def _frame(self, name: str) -> "DataFrame":
        """One of `lab.frames`, for the bot or room in hand."""
        whose = {"bot" if isinstance(self.owner, Bot) else "room": self.owner.name}
        view: Callable[..., DataFrame] = getattr(self.lab.frames, name)
        return self._cached(name, lambda: view(**whose))

    def _newest_first(self, name: str) -> "DataFrame":
        return self._frame(name).iloc[::-1].reset_index(drop=True)

    def _dream(self, dream_id: int) -> Dream:
        return self._cached(f"dream {dream_id}", lambda: self.lab.dream(dream_id))

    def _logged(self, dream_id: int) -> DreamRecord:
        """The dream as the store has it, which is what the templates show."""

        def read() -> DreamRecord:
            with self._runtime.store.read() as db:
                return dreams.get(db, dream_id)

        return self._cached(f"logged {dream_id}", read)

    def _cached(self, name: str, compute: Callable[[], T]) -> T:
        """Kept until the store is read again."""
        with self._lock:
            if name not in self._cache:
                self._cache[name] = compute()
            value: T = self._cache[name]
            return value

    def _catch_up(self) -> None:
        """A cell that is run shows the store as it is, whoever has written to it."""
        if self._written != self._last_write():
            self.refresh()

    def _last_write(self) -> tuple[int, int]:
        status = self._runtime.store.file.stat()
        return status.st_mtime_ns, status.st_size

    def _show(self, owner: MemoryOwner, dream: Dream) -> None:
        with self._lock:
            if owner.id == self.owner.id:
                self.attempt = dream
            self._announce("store")

    def _announce(self, topic: Topic) -> None:
        if topic in ("owner", "store"):
            self._cache.clear()
            self._written = self._last_write()
        elif topic == "choices":
            self._cache.pop("inspection", None)
            self._cache.pop("window", None)
        for panel in list(self._followers):
            panel._follow(topic)

    def __repr__(self) -> str:
        return f"<Bench on {self._owner or self.lab!r}>"


def check_action(action: str, known: Sequence[str]) -> None:
    if action not in known:
        raise InputError(f"There is no action {action!r}. {suggest(str(action), known)}")


def _overlaid(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A table takes on the keys that are changed, and keeps its others."""
    return values | {
        key: values.get(key, {}) | change if isinstance(change, dict) else change
        for key, change in changes.items()
    }
