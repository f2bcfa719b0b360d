"""Choosing what to compare, starting it, and the verdict."""

from collections.abc import Sequence
from functools import partial

import ipywidgets as w

from dreamlab.api.experiment import Experiment
from dreamlab.api.room import Room
from dreamlab.errors import DreamlabError
from dreamlab.recipe import ModelSettings
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import checkbox, editor, fold, row
from dreamlab.widgets.pickers import recipe_picker
from dreamlab.widgets.worker import Worker


class ReplayPanel(StudyPanel):
    """`value` is the `Experiment` in hand, or None."""

    _follows = ("choices",)
    _heading = "A new comparison, for {}"

    @property
    def value(self) -> Experiment | None:
        try:
            return self.bench.experiment
        except NothingToShowError:
            return None

    def _controls(self) -> Sequence[w.Widget]:
        self._worker, study = Worker(self), self.bench
        self._prompt = self._watch(editor("Prompt", 12, code=True), self._write)
        every = self._watch(checkbox("Every bot's history"), self._take_all, lambda: study.all_bots)
        compare, sends = self._worker.sender(
            "Compare", partial(self._start, "compare"), lambda: self._with_judge(self._used()), True
        )
        replay = self._worker.sender("Run the replay", partial(self._start, "replay"), self._used)
        replay[0].tooltip = "Without a judge: probes are matched by their words, which is rough"
        return [
            row(self._shows(self._chips), self._option("subject")),
            fold(
                "Write a prompt of your own",
                row(recipe_picker(self, "Start from", 180)),
                self._prompt,
            ),
            row(*self._model_picker(self._used), self._option("max_cost")),
            fold(
                "More settings",
                row(*map(self._option, ("since", "memory_cap", "repeats", "name")), every),
                row(*self._judge_picker(self._used)),
                row(*replay),
            ),
            row(compare, self._worker.button("Estimate", self._estimate), sends),
            self._worker.widget,
            self._notice,
            self._view,
        ]

    def _sync(self) -> None:
        study, table = self.bench, self._table()
        self._set(self._prompt, value=(study._typed[table] if table else study._typed)["prompt"])

    def _chips(self) -> str:
        study = self.bench
        chosen, known = list(map(study._name_of, study.recipes)), study._recipes
        aside = [name for name, each in known.items() if study._draft_key(each) in study._drafts]
        return self._render(
            "recipes", known=sorted(known), chosen=chosen, draft=study._draft_name, aside=aside
        )

    def _used(self) -> list[ModelSettings]:
        return self.bench._models(list(self.bench._contenders().values()))

    def _has_model(self) -> bool:
        try:
            return any(model.is_named for model in self._used())
        except DreamlabError:  # The destination says what is wrong.
            return True

    def _table(self) -> str | None:
        """The recipe's table that has the prompt which is compared."""
        if self.bench.options.get("subject") == "compaction":
            return "compaction"
        return "room" if isinstance(self.bench.owner, Room) else None

    def _html(self) -> str:
        run = self.value
        verdict = self.bench.scores.verdict if run else None
        return self._render(
            "replay",
            estimate=self.bench.estimate,
            mute=not self._has_model(),
            run=run,
            title=run and self.bench._described(run.bots),
            verdict=verdict,
        )

    def _write(self, text: str) -> None:
        table = self._table()
        self.bench.edit(**({table: {"prompt": text}} if table else {"prompt": text}))

    def _take_all(self, on: bool) -> None:
        self.bench.all_bots = on
        self.bench._set_options()

    def _on_pick(self, name: str) -> None:
        self.bench.recipes = [*self.bench.recipes, self.bench._recipes[name]]
        self.bench._set_options()

    def _on_drop(self, name: str) -> None:
        study = self.bench
        study.recipes = [each for each in study.recipes if study._name_of(each) != name]
        study._set_options()

    def _on_resume(self, name: str) -> None:
        self.bench.choose(recipe=self.bench._recipes[name])

    def _on_undo(self, _name: str) -> object:
        return self._undo_edits()

    def _estimate(self) -> None:
        self._worker.start("Estimating", self.bench._estimating("compare"))

    def _start(self, method: str) -> None:
        self._worker.start("Starting", self.bench._running(method))
