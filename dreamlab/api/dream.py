"""A dream, a preview or a failure, as the log has it."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec
from click import unstyle

from dreamlab.api.results import Diff, Digest, shown
from dreamlab.dreaming import commit
from dreamlab.memory.edits import Edit
from dreamlab.memory.entries import Memory
from dreamlab.memory.outcome import Hold, Outcome
from dreamlab.recipe import Recipe
from dreamlab.records import ModelCall
from dreamlab.store import calls, dreams, owners, versions
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.runtime import Runtime
from dreamlab.views import html, phrases, terminal


class Dream:
    """One dream of the log, with its `id`, its `owner`'s name and its `model`.

    It began at `started_at` and took `seconds`. If it failed, `error` says why.

    Example: dream = bot.preview()
    """

    def __init__(self, runtime: Runtime, record: DreamRecord, owner_name: str) -> None:
        self._runtime = runtime
        self._record = record
        self.id = record.id
        self.owner = owner_name
        self.model = record.model
        self.error = record.error
        self.seconds = record.seconds
        self.started_at = runtime.local(record.started_at)

    @property
    def status(self) -> str:
        """One of running, preview, held, complete, discarded, failed and interrupted."""
        return self._record.status

    @property
    def warning(self) -> str | None:
        """What went wrong after the commit, such as an export that was refused."""
        return self._record.warning

    @property
    def window(self) -> tuple[datetime | None, datetime]:
        """From (None: the beginning), up to and excluding."""
        window = self._record.basis.window
        return window.start and self._runtime.local(window.start), self._runtime.local(window.end)

    @property
    def summary(self) -> str:
        """The dreamer's own account of what it did."""
        return self._outcome.summary

    @property
    def before(self) -> Memory:
        """The memory that it started from."""
        return self._outcome.before

    @property
    def after(self) -> Memory:
        """The memory that it left, or would leave if it were applied."""
        return self._outcome.after

    @property
    def diff(self) -> Diff:
        """The changes from `before` to `after`."""
        return shown(Diff, self._outcome.diff)

    @property
    def edits(self) -> tuple[Edit, ...]:
        """Every edit. One that was not made has the reason in `rejected`."""
        return self._outcome.edits

    @property
    def holds(self) -> tuple[Hold, ...]:
        """Why the guard held it, or would. Each has a `reason` and the `entries` at stake."""
        return self._outcome.reasons

    @property
    def digests(self) -> list[Digest]:
        """What it read: one digest, or one for each pass of a sweep."""
        with self._runtime.store.read() as db:
            return [shown(Digest, each) for each in dreams.digests(db, self.id)]

    @property
    def recipe(self) -> Recipe:
        """The recipe as it ran, with the model filled in."""
        with self._runtime.store.read() as db:
            return dreams.recipe(db, self.id)

    @property
    def calls(self) -> list[ModelCall]:
        """The exact requests and replies."""
        with self._runtime.store.read() as db:
            return calls.of_dream(db, self.id)

    @property
    def tokens(self) -> int:
        """Read and written, over all its calls."""
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    @property
    def cost(self) -> float | None:
        """In dollars, or None where the model's price is unknown."""
        return phrases.total_cost(self.calls)

    def apply(self, only: Iterable[int] | None = None) -> "Dream":
        """Commit a preview or a held dream, without another model call.

        `only` picks changes by their numbers, which count `diff.changes` from 1.

        Example: dream.apply(only=[1, 3])
        """
        self._record = commit.apply(self._runtime, self.id, None if only is None else list(only))
        return self

    def discard(self) -> "Dream":
        """Give up a preview or a held dream. It stays in the log.

        Example: dream.discard()
        """
        self._record = commit.discard(self._runtime, self.id)
        return self

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them.

        Example: dream.to_dict()["changes"]
        """
        record, (start, end) = self._record, self.window
        values: dict[str, Any] = msgspec.to_builtins(
            {
                "id": self.id,
                "owner": self.owner,
                "status": self.status,
                "started_at": self.started_at,
                "window_start": start,
                "window_end": end,
                "model": self.model,
                "recipe": record.recipe_name,
                "recipe_hash": record.recipe_hash,
                "version_before": record.version_before,
                "version_after": record.version_after,
                "summary": self.summary,
                "changes": self.diff.rows(),
                "rejected": self._outcome.rejected,
                "holds": self.holds,
                "tokens": self.tokens,
                "cost": self.cost,
                "seconds": self.seconds,
                "error": self.error,
                "warning": self.warning,
            }
        )
        return values

    @property
    def stale(self) -> bool:
        """Whether it waits to be applied, but the memory or the cutoff has changed since."""
        if not self._record.waits:
            return False
        record = self._record
        with self._runtime.store.read() as db:
            version, owner = versions.latest(db, record.owner_id), owners.get(db, record.owner_id)
        return commit.staleness(record, owner, version) is not None

    @property
    def _outcome(self) -> Outcome:
        return self._record.outcome or self._no_change

    @cached_property
    def _no_change(self) -> Outcome:
        with self._runtime.store.read() as db:
            memory = versions.get(db, self._record.owner_id, self._record.version_before).memory
        return Outcome(memory, memory)

    def __str__(self) -> str:
        return unstyle(terminal.dream(self._record, self.owner, self.calls, self._runtime.zone))

    def __repr__(self) -> str:
        result = phrases.result(self._record)
        return terminal.safe(f"<Dream {self.id} of {self.owner}, {self.status}: {result}>")

    def _repr_html_(self) -> str:
        zone = self._runtime.zone
        return html.view("dream", dream=self._record, name=self.owner, calls=self.calls, zone=zone)
