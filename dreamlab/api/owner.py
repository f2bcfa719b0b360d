"""What bots and rooms have in common: a memory, and dreams that rewrite it."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from dreamlab.api.arguments import announce_waits, refuse_unknown
from dreamlab.api.dream import Dream
from dreamlab.api.memory import LiveMemory, changes
from dreamlab.api.results import Diff, Digest, Status, shown
from dreamlab.bots import deleting, profiles, revising
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.inspection import Inspection, inspect
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.dreaming.status import status
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.recipe import Recipe
from dreamlab.records import Profile, Progress
from dreamlab.store import dreams, owners
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.dreams import Trigger
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.times import When

if TYPE_CHECKING:
    from dreamlab.api.experiment import Estimate, Experiment
    from dreamlab.api.replaying import Replaying
    from dreamlab.replay.setup import Recipes


class Choices(TypedDict, total=False):
    """What can be chosen for one digest, preview or dream."""

    since: When | None
    until: When | None
    recipe: Recipe | str | Path | None
    prompt: str | None
    model: str | None
    api_base: str | None
    sweep: bool | None
    exclude: Sequence[str]
    version: int | None
    again: Dream | int | None


class MemoryOwner:
    def __init__(self, runtime: Runtime, owner: Owner) -> None:
        self._runtime = runtime
        self._id = owner.id
        self.name = owner.name

    @property
    def settings(self) -> Profile:
        return self._record().profile

    def configure(self, **settings: object) -> None:
        """Change any of `settings`. A room uses only memory_cap, dreaming and schedule."""
        profiles.configure(self._runtime, self._id, settings)

    def delete(self) -> None:
        """Delete it for good, with its memory, conversations, dreams and runs."""
        deleting.delete_owner(self._runtime, self._id)

    @property
    def memory(self) -> LiveMemory:
        return LiveMemory(self._runtime, self._id)

    def digest(self, **choices: Unpack[Choices]) -> Digest:
        """What a dream would read now. It calls no model."""
        return shown(Digest, self._inspect(choices).digests[0])

    def preview(
        self,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
        **choices: Unpack[Choices],
    ) -> Dream:
        """Dream without changing anything. `apply()` commits the result later."""
        return self._dream("preview", choices, progress, cancel)

    def dream(
        self,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
        **choices: Unpack[Choices],
    ) -> Dream:
        """Dream now. The result is `complete` or `held`; a failure raises `DreamError`."""
        return self._dream("manual", choices, progress, cancel)

    def replay(self, recipes: "Recipes" = None, **options: "Unpack[Replaying]") -> "Experiment":
        """Dream through the history night by night with each of `{name: recipe}`, on the side."""
        from dreamlab.api.experiment import run_replay

        return run_replay(self._runtime, [self._id], recipes, options)

    def estimate_replay(
        self, recipes: "Recipes" = None, **options: "Unpack[Replaying]"
    ) -> "Estimate":
        """The calls, tokens and cost of that `replay`. It calls no model."""
        from dreamlab.api.experiment import estimate_replay

        return estimate_replay(self._runtime, [self._id], recipes, options)

    def dreams(self, limit: int | None = None) -> list[Dream]:
        """The dream log, newest first."""
        notice_interruptions(self._runtime)
        with self._runtime.store.read() as db:
            records = dreams.of_owner(db, self._id, limit)
        return [Dream(self._runtime, record, self.name) for record in records]

    def restore(self, dream: Dream | int | None = None, *, version: int | None = None) -> Diff:
        """Bring back the memory from before a dream, or a version, as one more version."""
        if version is not None and dream is None:
            return changes(revising.restore_version(self._runtime, self._id, version))
        if dream is None or version is not None:
            raise InputError("Name either a dream to undo or a version to bring back.")
        dream_id = dream.id if isinstance(dream, Dream) else dream
        return changes(revising.restore_before(self._runtime, self._id, dream_id))

    def status(self) -> Status:
        return shown(Status, status(self._runtime, self._id))

    def _record(self) -> Owner:
        with self._runtime.store.read() as db:
            return owners.get(db, self._id)

    def _own_dream(self, dream_id: int) -> Dream:
        with self._runtime.store.read() as db:
            return Dream(self._runtime, revising.dream_of(db, self._id, dream_id), self.name)

    def _last_waiting(self) -> Dream:
        if dream := next((each for each in self.dreams() if each._is_waiting), None):
            return dream
        raise NotFoundError("No preview or held dream is waiting.")

    def _last_to_change_memory(self) -> Dream:
        complete = (each for each in self.dreams() if each.status == "complete")
        if dream := next((each for each in complete if each.diff), None):
            return dream
        raise NotFoundError(f"No dream has changed {self.name}'s memory.")

    def _dreamer(self) -> Profile:
        with self._runtime.store.read() as db:
            return dreaming_profile(db, self._record())

    def _inspect(self, choices: Choices) -> Inspection:
        return inspect(self._runtime, self._id, self._order(choices))

    def _dream(
        self, trigger: Trigger, choices: Choices, progress: Progress, cancel: threading.Event | None
    ) -> Dream:
        order = self._order(choices)
        record = run_dream(self._runtime, self._id, order, trigger, progress, cancel)
        return Dream(self._runtime, record, self.name)

    def _order(self, choices: Choices) -> DreamOptions:
        refuse_unknown(choices, Choices.__annotations__)
        exclude, again = choices.get("exclude", ()), choices.get("again")
        return DreamOptions(
            self._runtime.time(choices.get("since")),
            self._runtime.time(choices.get("until")),
            choices.get("recipe"),
            choices.get("model"),
            choices.get("api_base"),
            choices.get("prompt"),
            choices.get("sweep"),
            (exclude,) if isinstance(exclude, str) else tuple(exclude),
            choices.get("version"),
            again.id if isinstance(again, Dream) else again,
        )

    def __setattr__(self, name: str, value: object) -> None:
        """`bot.model = ...` saves the setting, where a plain attribute would be lost unseen."""
        if name in Profile.__struct_fields__:
            self.configure(**{name: value})
        elif name in ("name", "_id", "_runtime") or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            hint = suggest(name, Profile.__struct_fields__)
            raise AttributeError(f"There is no setting {name!r}. {hint}")

    if not TYPE_CHECKING:  # Seen by a type checker, this would let any misspelt name through.

        def __getattr__(self, name: str) -> object:
            if name in Profile.__struct_fields__:
                return getattr(self.settings, name)
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"
