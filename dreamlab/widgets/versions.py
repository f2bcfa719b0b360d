"""Memory at any version or time, and the diff between two."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.results import Diff
from dreamlab.memory.entries import Memory
from dreamlab.store import versions
from dreamlab.views import paging, phrases
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.panel import Panel


class VersionsPanel(Panel):
    """`value` is the `Diff` between the two versions, and `memory` the second of them."""

    _heading = "Versions of {}'s memory"

    @property
    def value(self) -> Diff:
        return self.bench.owner.memory.diff(*self._numbers())

    @property
    def memory(self) -> Memory:
        return self.bench.owner.memory.at(self._numbers()[1])

    def _forget(self) -> None:
        self._picked: dict[str, int] = {}
        self._time = ""

    def _numbers(self) -> tuple[int, int]:
        after = self._picked.get("after", len(self.bench._frame("versions")))
        return self._picked.get("before", max(after - 1, 0)), after

    def _controls(self) -> Sequence[w.Widget]:
        self._before = field(w.BoundedIntText, "From version", 110)
        self._after = field(w.BoundedIntText, "To version", 110)
        self._watch(self._before, lambda number: self._picked.update(before=number))
        self._watch(self._after, self._turn_to)
        self._when = field(
            w.Text, "Or to the version at a time", 220, placeholder="2026-12-01 09:30, or 7d"
        )
        self._bring_back = self._button("Restore", self._restore)
        return [
            row(self._before, self._after, self._watch(self._when, self._travel), self._bring_back),
            self._notice,
            self._view,
        ]

    def _sync(self) -> None:
        newest = len(self.bench._frame("versions"))
        for control, number in zip((self._before, self._after), self._numbers(), strict=True):
            self._set(control, max=newest, value=number)
        self._set(self._when, value=self._time)
        shown = self._numbers()[1]
        self._set(
            self._bring_back, description=f"Restore version {shown}", disabled=shown == newest
        )

    def _html(self) -> str:
        numbers, versions = self._numbers(), self.bench._frame("versions")
        made = paging.records(versions[versions["version"] == numbers[1]])
        cap = self.bench.owner.memory.cap
        return self._render(
            "versions",
            numbers=numbers,
            made=made,
            diff=self.value,
            entries=self._page("entries", self.memory.entries, 50),
            cap=cap,
        )

    def _turn_to(self, number: int) -> None:
        self._picked["after"], self._time = number, ""

    def _travel(self, when: str) -> None:
        self._time = when
        at = self._runtime.time(when.strip())
        with self._runtime.store.read() as db:
            self._picked["after"] = versions.latest(db, self.bench.owner.id, at).number

    def _restore(self) -> str:
        number = self._numbers()[1]
        changed = self.bench.owner.restore(version=number)
        self._forget()
        self.bench.refresh()
        done = f"Version {number} is back, as a new version."
        pins = phrases.kept_pins(self.bench.owner.memory)
        return (done if changed else "That is the memory already.") + pins
