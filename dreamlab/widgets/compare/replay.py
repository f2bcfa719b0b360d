"""Choosing what to compare, starting it, and the verdict."""

from collections.abc import Sequence
from functools import partial

import ipywidgets as w

from dreamlab.api.experiment import Experiment
from dreamlab.api.room import Room
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import checkbox, editor, field, fold, row
from dreamlab.widgets.models import Destination
from dreamlab.widgets.worker import Worker


class ReplayPanel(StudyPanel):
    """`value` is the `Experiment` in hand, or None."""

    _follows = ("choices",)

    @property
    def value(self) -> Experiment | None:
        try:
            return self.bench.experiment
        except NothingToShowError:
            return None

    def _controls(self) -> Sequence[w.Widget]:
        self._worker, self._chips = Worker(self), self._clickable()
        self._base = field(w.Dropdown, "Start from", 180)
        self._watch(self._base, lambda name: self.bench.choose(recipe=name))
        self._prompt = self._watch(editor("Prompt", 12, code=True), self._write)
        self._model, self._judge = self._model_picker(), self._judge_picker()
        self._all = self._watch(checkbox("Every bot's history"), self._take_all)
        self._sends, self._replay_sends = Destination(), Destination()
        button = self._worker.button
        compare = button("Compare", partial(self._start, "compare"), primary=True)
        replay = button("Run the replay", partial(self._start, "replay"))
        replay.tooltip = "Without a judge: probes are matched by their words, which is rough"
        return [
            row(self._chips, self._option("subject")),
            fold("Write a prompt of your own", row(self._base), self._prompt),
            row(*self._model.fields, self._option("max_cost")),
            fold(
                "More settings",
                row(*map(self._option, ("since", "memory_cap", "repeats", "name")), self._all),
                row(*self._judge.fields),
                row(replay, self._replay_sends),
            ),
            row(compare, button("Estimate", self._estimate), self._sends),
            self._worker.widget,
            self._notice,
            self._view,
        ]

    def _sync(self) -> None:
        study, known = self.bench, self._lab.recipes()
        base, table = study._unedited, self._table()
        self._chips.html = self._render(
            "recipes",
            known=dict.fromkeys([*known, *study.recipes]),
            chosen=study.recipes,
            draft=study._draft_name,
        )
        self._set(self._base, options=sorted({*known, base.name}))
        self._set(self._base, value=base.name)
        self._set(self._prompt, value=(study._typed[table] if table else study._typed)["prompt"])
        self._set(self._all, value=study.all_bots)
        self._show_options()
        self._show_model(self._model, self._contenders)
        self._show_judge(self._judge, self._used)
        self._sends.show(lambda: self._with_judge(self._used()))
        self._replay_sends.show(self._used, "Without a judge. Sends to")

    def _contenders(self) -> list[Recipe]:
        return list(self.bench._contenders().values())

    def _used(self) -> list[ModelSettings]:
        return self.bench._models(self._contenders())

    def _table(self) -> str | None:
        """The recipe's table that has the prompt which is compared."""
        if self.bench.options.get("subject") == "compaction":
            return "compaction"
        return "room" if isinstance(self.bench.owner, Room) else None

    def _html(self) -> str:
        run = self.value
        verdict = self.bench.scores.verdict if run else None
        return self._render("replay", estimate=self.bench.estimate, run=run, verdict=verdict)

    def _write(self, text: str) -> None:
        table = self._table()
        self.bench.edit(**({table: {"prompt": text}} if table else {"prompt": text}))

    def _take_all(self, on: bool) -> None:
        self.bench.all_bots = on
        self.bench._set_options()

    def _on_pick(self, name: str) -> None:
        self.bench.recipes = [*self.bench.recipes, name]
        self.bench._set_options()

    def _on_drop(self, name: str) -> None:
        self.bench.recipes = [each for each in self.bench.recipes if each != name]
        self.bench._set_options()

    def _on_undo(self, _name: str) -> object:
        return self._undo_edits()

    def _estimate(self) -> None:
        self._worker.start("Estimating", self.bench._estimating("compare"))

    def _start(self, method: str) -> None:
        self._worker.start("Starting", self.bench._running(method))
