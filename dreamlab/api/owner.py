"""What bots and rooms have in common: a memory, and dreams that rewrite it."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamlab.api.arguments import (
    CHOICES,
    LONG_WORK,
    SETTINGS,
    UNCHANGED,
    AnyRecipe,
    announce_waits,
    changed,
    dream_options,
    takes,
)
from dreamlab.api.dream import Dream
from dreamlab.api.memory import LiveMemory, changes
from dreamlab.api.results import Diff, Digest, Status, shown
from dreamlab.api.tuning import OwnerTuning
from dreamlab.bots import deleting, profiles, revising
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.inspection import inspect
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.dreaming.status import status
from dreamlab.errors import InputError, suggest
from dreamlab.records import Profile, Progress
from dreamlab.store import dreams, owners
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.dreams import Trigger
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.times import When
from dreamlab.views import run_index

if TYPE_CHECKING:
    from dreamlab.api.lab import Lab


class MemoryOwner(OwnerTuning):
    def __init__(self, lab: "Lab", runtime: Runtime, owner: Owner) -> None:
        self._lab = lab
        self._runtime = runtime
        self._id = owner.id
        self.name = owner.name

    @property
    def id(self) -> int:
        """A number that no other bot or room of the workspace has had."""
        return self._id

    @property
    def lab(self) -> "Lab":
        """The workspace that it belongs to."""
        return self._lab

    @property
    def settings(self) -> Profile:
        """What `configure` sets, as one value. Each setting is also an attribute."""
        return self._record().profile

    @takes(SETTINGS)
    def configure(
        self,
        *,
        model: str = UNCHANGED,
        api_base: str | None = UNCHANGED,
        recipe: AnyRecipe = UNCHANGED,
        soul: str = UNCHANGED,
        skills: Mapping[str, str] = UNCHANGED,
        memory_cap: int = UNCHANGED,
        exclude: Sequence[str] = UNCHANGED,
        dreaming: bool = UNCHANGED,
        schedule: str | None = UNCHANGED,
        sources: Sequence[str | Path] | str | Path = UNCHANGED,
        export_to: str | Path | None = UNCHANGED,
        notify: str | None = UNCHANGED,
        judge: str | None = UNCHANGED,
    ) -> None:
        """Change the settings that are given. A room dreams with its main bot's model and recipe.

        Example: bot.configure(model="ollama_chat/llama3.1", memory_cap=3000)
        """
        profiles.configure(self._runtime, self._id, changed(locals(), Profile.__struct_fields__))

    def delete(self) -> None:
        """Delete it for good, with its memory, conversations, dreams and runs.

        Example: bot.delete()
        """
        with run_index.rewritten_after(self._runtime):
            deleting.delete_owner(self._runtime, self._id)

    @property
    def memory(self) -> LiveMemory:
        """Its memory, to read and to edit by hand."""
        return LiveMemory(self._runtime, self._id)

    @takes(CHOICES)
    def digest(
        self,
        *,
        since: When | None = None,
        until: When | None = None,
        recipe: AnyRecipe | None = None,
        prompt: str | None = None,
        model: str | None = None,
        api_base: str | None = None,
        sweep: bool | None = None,
        exclude: Sequence[str] = (),
        version: int | None = None,
        again: Dream | int | None = None,
    ) -> Digest:
        """What a dream would read now. It calls no model.

        Its `left_out` counts what did not fit, by reason, and `omissions` lists each. Of a sweep,
        this is the first pass.

        Example: print(bot.digest(since="7d"))
        """
        options = dream_options(self._runtime, locals())
        return shown(Digest, inspect(self._runtime, self._id, options).digests[0])

    @takes(CHOICES + LONG_WORK)
    def preview(
        self,
        *,
        since: When | None = None,
        until: When | None = None,
        recipe: AnyRecipe | None = None,
        prompt: str | None = None,
        model: str | None = None,
        api_base: str | None = None,
        sweep: bool | None = None,
        exclude: Sequence[str] = (),
        version: int | None = None,
        again: Dream | int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> Dream:
        """Dream without changing anything. The result can be applied later.

        Example:
            dream = bot.preview(since="7d", recipe="wyn360")
            dream.apply()
        """
        return self._dream("preview", dream_options(self._runtime, locals()), progress, cancel)

    @takes(CHOICES + LONG_WORK)
    def dream(
        self,
        *,
        since: When | None = None,
        until: When | None = None,
        recipe: AnyRecipe | None = None,
        prompt: str | None = None,
        model: str | None = None,
        api_base: str | None = None,
        sweep: bool | None = None,
        exclude: Sequence[str] = (),
        version: int | None = None,
        again: Dream | int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> Dream:
        """Dream now. The result is `complete` or `held`; a failure raises `DreamError`.

        Example: bot.dream(since="all", sweep=True)
        """
        return self._dream("manual", dream_options(self._runtime, locals()), progress, cancel)

    def dreams(self, limit: int | None = None) -> list[Dream]:
        """The dream log, newest first: all of it, or `limit` dreams.

        Example: last = bot.dreams(1)[0]
        """
        notice_interruptions(self._runtime)
        with self._runtime.store.read() as db:
            records = dreams.of_owner(db, self._id, limit)
        return [Dream(self._runtime, record, self.name) for record in records]

    def restore(self, dream: Dream | int | None = None, *, version: int | None = None) -> Diff:
        """Bring back the memory from before a `dream`, or a `version`, as one more version.

        Pinned entries stay as they are, and the cutoff does not move.

        Example: bot.restore(version=3)
        """
        if version is not None and dream is None:
            return changes(revising.restore_version(self._runtime, self._id, version))
        if dream is None or version is not None:
            raise InputError("Name either a dream to undo or a version to bring back.")
        dream_id = dream.id if isinstance(dream, Dream) else dream
        return changes(revising.restore_before(self._runtime, self._id, dream_id))

    def status(self) -> Status:
        """When it last dreamt, when it next will, and what stands in the way.

        Example: bot.status().closed_gate
        """
        return shown(Status, status(self._runtime, self._id))

    def _record(self) -> Owner:
        with self._runtime.store.read() as db:
            return owners.get(db, self._id)

    def _dream(
        self,
        trigger: Trigger,
        options: DreamOptions,
        progress: Progress,
        cancel: threading.Event | None,
    ) -> Dream:
        record = run_dream(self._runtime, self._id, options, trigger, progress, cancel)
        return Dream(self._runtime, record, self.name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *Profile.__struct_fields__]

    def __setattr__(self, name: str, value: Any) -> None:
        """`bot.model = ...` saves the setting, where a plain attribute would be lost unseen."""
        if name in Profile.__struct_fields__:
            self.configure(**{name: value})
        elif name in ("name", "_id", "_lab", "_runtime") or hasattr(type(self), name):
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
