"""Opening, renaming, forking and deleting stored experiments."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import ipywidgets as w
from pandas import DataFrame

from dreamlab.api.experiment import Experiment
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.records import Profile, Progress
from dreamlab.views import paging, phrases
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import field, fold, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer
from dreamlab.widgets.pickers import places
from dreamlab.widgets.worker import Worker


class ExperimentsPanel(StudyPanel):
    """`value` is the frame of experiments, newest first."""

    _follows = ("choices",)
    _heading = "{}'s experiments"

    @property
    def value(self) -> DataFrame:
        return self.bench._experiments.iloc[::-1].reset_index(drop=True)

    @property
    def _run(self) -> Experiment:
        """The recorded comparison is not stored here, so it cannot be forked or deleted."""
        if self.value.empty:
            raise NothingToShowError("Compare some recipes to see this.")
        return self.bench.experiment

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        self._stored = self._watch(field(w.Dropdown, "Experiment"), self._open)
        self._trunk = self._watch(field(w.Dropdown, "Switch", 150))
        self._night = field(w.BoundedIntText, "at night", 70, value=1, min=1, max=10**6)
        self._branch = self._watch(field(w.Dropdown, "to the recipe", 150))
        self._name = Form(text=field(w.Text, "Its name", 220, continuous_update=True))
        rename = self._button("Rename", self._rename, saves=[self._name])
        fork = self._worker.sender("Fork", self._fork, self._fork_models)
        return [
            row(self._stored, *self._name, rename, self._button("Delete", self._confirm_deletion)),
            self._view,
            fold(
                "Fork it: change the recipe from some night on",
                row(self._trunk, self._night, self._branch, *fork),
            ),
            self._worker.widget,
            self._notice,
        ]

    def _sync(self) -> None:
        run = self._run
        options = [(self._label(each), each["id"]) for each in paging.records(self.value)]
        self._name.show(run.id, text=run.name)
        self._set(self._stored, options=options)
        self._set(self._stored, value=run.id)
        for control, names in ((self._trunk, run.recipes), (self._branch, self.bench._recipes)):
            self._set(control, options=list(names))
            control.value = control.value or control.options[0]

    def _label(self, listed: dict[str, Any]) -> str:
        number, made = listed["id"], phrases.moment(listed["created_at"], self._lab.zone)
        run = self.bench._cached(f"experiment {number}", lambda: self._lab.experiment(number))
        models = dict.fromkeys(str(recipe.model.name) for recipe in run.recipes.values())
        return f"{number}: {run.name}, {made}, {' and '.join(models)}"

    def _fork_models(self) -> list[ModelSettings]:
        return [self._run.recipes[self._trunk.value].model, self._forked().model]

    def _rename(self) -> None:
        self._run.rename(self._name.values["text"])
        self._name.clear()
        self.bench.refresh()

    def _html(self) -> str:
        run = self._run
        used = places(recipe.model for recipe in run.recipes.values())
        overview = self._render("/experiment", run=run, rows=paging.records(run.overview))
        return overview + self._render("destination", places=used, lead="It ran on")

    def _open(self, experiment_id: int) -> None:
        self.bench.experiment = self._lab.experiment(experiment_id)

    def _confirm_deletion(self) -> Offer:
        run = self.bench.experiment

        def delete() -> str:
            run.delete()
            self.bench.refresh()
            return f"Experiment {run.id} is deleted."

        said = f"Delete experiment {run.id}, {run.name}? Its replies stay in the cache."
        return Offer(said, "Delete it", delete, "warn")

    def _forked(self) -> Recipe:
        """On the model that is chosen, else on its own, else on that of the recipe it follows."""
        before = self.bench.experiment.recipes[self._trunk.value].model
        fallback = Profile(before.name or BUILTIN, before.api_base)
        own = self.bench._profile  # An imported experiment's model is never called.
        recipe = self.bench._recipes[self._branch.value]
        return self.bench._filled_in(recipe, own if before.recorded else fallback)

    def _fork(self) -> None:
        trunk, night = self._trunk.value, self._night.value
        fork = partial(
            self.bench.experiment.fork,
            night,
            of=trunk,
            recipe=self._forked(),
            name=f"{trunk}, then {self._branch.value} from night {night}",
            **self.bench._limits,
        )

        def work(progress: Progress, cancel: threading.Event) -> None:
            self.bench.experiment = fork(progress=progress, cancel=cancel)

        self._worker.start("Starting", work)
