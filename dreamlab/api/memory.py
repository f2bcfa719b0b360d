"""A bot's or a room's memory: read it, edit it by hand, and look back."""

from collections.abc import Callable, Iterator
from numbers import Integral
from pathlib import Path

from dreamlab.api.job import Job
from dreamlab.api.results import Diff, shown
from dreamlab.binding import current_binding
from dreamlab.bots import revising
from dreamlab.errors import InputError
from dreamlab.memory import by_hand
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Entry, Memory
from dreamlab.records import Proposal
from dreamlab.store import owners, versions
from dreamlab.store.runtime import Runtime
from dreamlab.store.versions import Version
from dreamlab.times import When
from dreamlab.views import html


class LiveMemory:
    """Always the latest version. An entry is named by its id, or by some of its text.

    Example: [entry.text for entry in bot.memory]
    """

    def __init__(self, runtime: Runtime, owner_id: int) -> None:
        self._runtime = runtime
        self._owner_id = owner_id

    @property
    def entries(self) -> tuple[Entry, ...]:
        """Each has an `id`, a `text` and, where a dream wrote it, a month `stamp`."""
        return self.at().entries

    @property
    def size(self) -> int:
        """In characters, stamps included."""
        return self.at().size

    @property
    def cap(self) -> int:
        """The most characters that it may hold."""
        with self._runtime.store.read() as db:
            return owners.get(db, self._owner_id).profile.memory_cap

    @property
    def version(self) -> int:
        """The number of the latest version. Each change makes one more."""
        return self._version(None).number

    def at(self, when: int | When | None = None) -> Memory:
        """As it was `when`: in a version, or at a time.

        Example: bot.memory.at("7d")
        """
        return self._version(when).memory

    def diff(self, before: int | When | None = None, after: int | When | None = None) -> Diff:
        """The changes from `before` to `after`, each a version or a time. By default, the latest.

        Example: bot.memory.diff("7d")
        """
        later = self._version(after)
        earlier = self._version(max(later.number - 1, 0) if before is None else before)
        return changes((earlier, later))

    def set(self, text: str | Path) -> Diff:
        """Replace it all: with `text`, one entry a line, or with the memory files at a `Path`.

        Example: bot.memory.set("Prefers uv to pip")
        """
        if isinstance(text, Path):
            return changes(revising.replace_with(self._runtime, self._owner_id, text))
        if not isinstance(text, str):
            raise InputError("Give the memory as one text, with an entry on each line, or a Path.")
        return self._revise(lambda memory: by_hand.rewritten(memory, text))

    def add(self, text: str) -> Diff | Proposal:
        """Add an entry with this `text`. In a job, this saves a proposal instead.

        Example: bot.memory.add("Works from Lisbon")
        """
        if job := self._job():
            return job.add(text)
        return self._revise(lambda memory: by_hand.added(memory, text))

    def replace(self, entry: int | str, text: str) -> Diff | Proposal:
        """Give an `entry` another `text`. In a job, this saves a proposal instead.

        Example: bot.memory.replace("Lisbon", "Works from Porto")
        """
        if job := self._job():
            return job.replace(self._text_of(entry), text)
        return self._revise(lambda memory: by_hand.reworded(memory, entry, text))

    def remove(self, entry: int | str) -> Diff | Proposal:
        """Remove an `entry`. In a job, this saves a proposal instead.

        Example: bot.memory.remove("Lisbon")
        """
        if job := self._job():
            return job.remove(self._text_of(entry))
        return self._revise(lambda memory: by_hand.removed(memory, entry))

    def pin(self, entry: int | str, pinned: bool = True) -> None:
        """Keep every dream from changing an `entry`. `pinned=False` lets them again.

        Example: bot.memory.pin("Lisbon")
        """
        self._revise(lambda memory: by_hand.pinned(memory, entry, pinned))

    def _job(self) -> Job | None:
        binding = current_binding()
        return Job(self._runtime, self._owner_id, binding) if binding else None

    def _text_of(self, entry: int | str) -> str:
        return entry if isinstance(entry, str) else by_hand.find_entry(self.at(), entry).text

    def _revise(self, change: Callable[[Memory], Memory]) -> Diff:
        return changes(revising.revise(self._runtime, self._owner_id, "user", change))

    def _version(self, when: int | When | None) -> Version:
        with self._runtime.store.read() as db:
            if isinstance(when, int | Integral):
                return versions.get(db, self._owner_id, int(when))
            return versions.latest(db, self._owner_id, self._runtime.time(when))

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return str(self.at())

    def _repr_html_(self) -> str:
        latest = self._version(None)
        title = f"Memory, version {latest.number}"
        return html.view("memory", title=title, memory=latest.memory, cap=self.cap)


def changes(step: tuple[Version, Version]) -> Diff:
    before, after = step
    return shown(Diff, diff(before.memory, after.memory))
