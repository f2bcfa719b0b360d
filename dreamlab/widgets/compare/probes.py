"""Reviewing probes, writing them, and having a model suggest them."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import get_args

import ipywidgets as w
from pandas import DataFrame

from dreamlab.api.owner import MemoryOwner
from dreamlab.errors import InputError, RefusedError
from dreamlab.probes.files import as_frame, read_probes, write_probes
from dreamlab.probes.probe import Kind, Probe, from_rows
from dreamlab.probes.stored import without_orphans
from dreamlab.recipe import ModelSettings
from dreamlab.records import Progress
from dreamlab.views import phrases
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import field, fold, row, show
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer
from dreamlab.widgets.worker import Worker


class ProbesPanel(StudyPanel):
    """`value` is the frame of probes for the bot or room in hand."""

    _follows = ("choices",)
    _heading = "{}'s probes"

    @property
    def value(self) -> DataFrame:
        return as_frame(self.bench.probes)

    def _forget(self) -> None:
        self._editing: str | None = None

    def _controls(self) -> Sequence[w.Widget]:
        def text(label: str, width: int | None, placeholder: str) -> w.Widget:
            return field(w.Text, label, width, placeholder=placeholder, continuous_update=True)

        self._worker = Worker(self)
        self._probe = Form(
            text=text("Its words; other phrasings after |", None, "uses uv | prefers uv"),
            kind=field(w.Dropdown, "Kind", 100, options=get_args(Kind)),
            weight=text("Weight", 60, "1"),
            essential=field(w.Dropdown, "Essential", 80, options=[("no", ""), ("yes", "yes")]),
            name=text("Name", None, "its first words"),
            since=text("Counts from", 125, "when first said"),
            until=text("Stale from", 110, "2026-12-01"),
            replaced_by=text("Or replaced by", 170, "another probe's name"),
            conversation=text("Only in the conversation", 170, "any"),
        )
        self._save = self._button("Add", self._write, saves=[self._probe])
        self._cancel = self._button("Stop editing", self._stop_editing)
        suggest = self._worker.sender(
            "Suggest probes", self._suggest, lambda: self._judge_of(self._used())
        )
        self._probe.fields["essential"].tooltip = "A bot with a judge holds a dream that loses it"
        fields = list(self._probe)
        return [
            row(self._option("focus"), *suggest),
            fold("The model that writes probes, and judges", row(*self._judge_picker(self._used))),
            self._worker.widget,
            self._view,
            self._notice,
            row(*fields[:4]),
            row(*fields[4:], self._save, self._cancel),
        ]

    def _sync(self) -> None:
        opened = next((each for each in self.bench.probes if each.name == self._editing), None)
        self._editing = opened.name if opened else None
        self._probe.show(
            (self.bench.owner.id, self._editing), **(opened.as_row() if opened else {})
        )
        self._set(self._save, description="Save" if opened else "Add")
        show(self._cancel, opened)

    def _html(self) -> str:
        page = self._page("probes", self.bench.probes, 6)
        return self._render("probes", page=page, editing=self._editing, name=self.bench.owner.name)

    def _static(self) -> str:
        return ""

    def _used(self) -> list[ModelSettings]:
        return self.bench._models([self.bench._unedited])

    def _suggest(self) -> None:
        owner = self._editable()
        if not (writer := self.bench._judge_among(self._used())):
            raise InputError("Writing probes takes a model. Name one first.")
        suggest = partial(
            owner.suggest_probes,
            model=writer.model.name,
            api_base=writer.model.api_base,
            focus=self.bench.options.get("focus"),
            **self.bench._limits,
        )

        def work(progress: Progress, cancel: threading.Event) -> str:
            before = len(owner.probes())
            added = len(suggest(progress=progress, cancel=cancel)) - before
            self.bench.refresh()
            return f"{phrases.count(added, 'new probe')}. A model can err, so review them."

        self._worker.start("Writing probes", work)

    def _write(self) -> str:
        owner, name, typed = self._editable(), self._editing, self._probe.edits

        def written(probes: list[Probe]) -> list[Probe]:
            old = next((each for each in probes if each.name == name), None)
            if name and not old:
                raise RefusedError(f"The probe {name!r} has been removed meanwhile.")
            cells = (old.as_row() if old else {"bot": owner.name, "kind": "fact"}) | typed
            others = [each for each in probes if each is not old]
            rows = [("This probe", cells), *((each.name, each.as_row()) for each in others)]
            if old and (renamed := typed.get("name", "").strip()):
                for _, other in rows[1:]:
                    if other["replaced_by"].casefold() == old.name.casefold():
                        other["replaced_by"] = renamed
            new, *others = from_rows(rows, self._lab.zone)
            others.insert(probes.index(old) if old else len(others), new)
            return others

        self._change(owner, written)
        if not name:
            self._pages["probes"] = -1
        self._stop_editing()
        return self._saved("Saved.")

    def _editable(self) -> MemoryOwner:
        if given := self.bench._given_probes:
            raise RefusedError(f"These probes are from {given}. Edit that file, then Refresh.")
        return self.bench.owner

    def _change(
        self, owner: MemoryOwner, edit: Callable[[list[Probe]], list[Probe]]
    ) -> list[Probe]:
        """Edits the probes as they are now, whatever was shown. Returns those that went."""
        before = read_probes(owner.probes(), self._lab.zone)
        after = read_probes(without_orphans(edit(before)), self._lab.zone)
        # One that names no bot is every bot's, so it lives in the workspace's file.
        file = self._runtime.workspace.probes
        listed = read_probes(file, self._lab.zone) if file.exists() else []
        shared = [each for each in after if not each.bot]
        if shared != [each for each in before if not each.bot]:
            write_probes(file, [*shared, *(each for each in listed if each.bot)])
        owner.set_probes(after)
        return [each for each in before if each not in after]

    def _saved(self, said: str) -> str:
        self.bench.refresh()
        try:
            judged = self.bench.scores.judge
        except NothingToShowError:
            judged = None
        return f"{said} The judge's scores stay until you judge again." if judged else said

    def _stop_editing(self) -> None:
        self._editing = None
        self._probe.clear()

    def _on_edit(self, name: str) -> None:
        self._editing = name

    def _on_remove(self, name: str) -> Offer:
        owner = self._editable()
        gone = self._change(owner, lambda probes: [each for each in probes if each.name != name])

        def undo() -> str:
            self._change(owner, lambda probes: [*probes, *gone])
            return self._saved("It is back, at the end of the list.")

        names = " and ".join(repr(each.name) for each in gone)
        return Offer(self._saved(f"Removed {names or repr(name)}."), "Undo", undo)
