"""Searching for a better prompt, and keeping what was found."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.optimizing import Optimization
from dreamlab.errors import RefusedError
from dreamlab.recipe import ModelSettings
from dreamlab.views import paging, recall
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import field, row, show
from dreamlab.widgets.forms import Form
from dreamlab.widgets.pickers import destination, recipe_picker
from dreamlab.widgets.worker import Worker


class OptimizePanel(StudyPanel):
    """`value` is the result of the last search, or None."""

    _follows = ("choices",)
    _heading = "A search on {}'s history"

    @property
    def value(self) -> Optimization | None:
        return self.bench.optimization

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        name = field(w.Text, "Name for the recipe", 150, placeholder="mine", continuous_update=True)
        self._name = Form(text=name)
        self._keep = row(
            name,
            self._button("Save as a recipe", self._save),
            self._button("Save and make it the bot's own", self._adopt),
            destination(self, self._found_model, "{}'s dreams would go to"),
        )
        start, sends = self._worker.sender(
            "Optimize", self._start, lambda: self._with_judge(self._used()), primary=True
        )
        options = map(self._option, ("subject", "rounds", "max_cost"))
        return [
            row(recipe_picker(self, "Improve", 200), *options),
            row(*self._model_picker(self._used)),
            row(start, self._worker.button("Estimate", self._estimate), sends),
            self._worker.widget,
            self._notice,
            self._view,
            self._keep,
        ]

    def _sync(self) -> None:
        self._name.show(self.bench.owner.id)
        show(self._keep, self.value and self.value.improved)

    def _used(self) -> list[ModelSettings]:
        return self.bench._models([self.bench.recipe])

    def _found_model(self) -> list[ModelSettings]:
        return [self.value.recipe.model] if self.value else []

    def _html(self) -> str:
        best = self.value
        return self._render(
            "optimize",
            estimate=self.bench._estimate_of("optimize"),
            draft=self.bench._draft_name,
            best=best,
            lineage=best and paging.records(best.lineage),
            candidates=best and self._page("candidates", best.candidates, 10),
            chart=best and recall.by_spend(best.candidates),
        )

    def _estimate(self) -> None:
        self._worker.start("Estimating", self.bench._estimating("optimize"))

    def _start(self) -> None:
        self._worker.start("Starting", self.bench._running("optimize"))

    def _improved(self) -> Optimization:
        if not (self.value and self.value.improved):
            raise RefusedError("No better prompt was found, so there is nothing to save.")
        return self.value

    def _store(self) -> str:
        return self._improved().save(self._name.values["text"].strip() or None).stem

    def _save(self) -> str:
        name = self._store()
        self.bench.refresh()
        return f"Saved as recipes/{name}.toml."

    def _adopt(self) -> str:
        bot, best = self.bench._bot, self._improved()
        name, model = self._store(), best.recipe.model
        cap = int(best.scores.leaderboard["cap"].max()) if best.scores else bot.memory.cap
        bot.configure(recipe=name, model=str(model.name), api_base=model.api_base, memory_cap=cap)
        self.bench.refresh()
        return f"{bot.name} now dreams with {name} on {model.name}, at a cap of {cap:,}."
