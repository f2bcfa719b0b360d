"""The leaderboard, its charts, and what to do with a winner."""

import threading
from collections.abc import Sequence
from functools import partial

import ipywidgets as w
from pandas import DataFrame

from dreamlab.errors import InputError, RefusedError
from dreamlab.recipe import ModelSettings
from dreamlab.records import Progress
from dreamlab.views import html, leaderboard, paging, recall
from dreamlab.widgets.compare.base import StudyPanel
from dreamlab.widgets.controls import field, fold, row
from dreamlab.widgets.models import Destination
from dreamlab.widgets.worker import Worker


class LeaderboardPanel(StudyPanel):
    """`value` is the leaderboard's frame. `bench.scores` has the others."""

    _follows = ("choices",)

    @property
    def value(self) -> DataFrame:
        return self.bench.scores.leaderboard

    def _controls(self) -> Sequence[w.Widget]:
        self._worker, self._judge = Worker(self), self._judge_picker()
        self._winner = self._watch(field(w.Dropdown, "Recipe", 240), lambda _: None)
        self._adopted, self._sends = Destination(), Destination()
        return [
            self._view,
            row(self._winner, self._button("Make it the bot's own", self._adopt), self._adopted),
            fold(
                "Judge these memories, or judge them again",
                row(*self._judge.fields),
                row(self._worker.button("Judge", self._ask), self._sends),
            ),
            self._worker.widget,
            self._notice,
        ]

    def _sync(self) -> None:
        own = self.value.query("not baseline")
        ranked = list(zip(own["recipe"], own["cap"].tolist(), strict=True))
        self._set(
            self._winner, options=[(f"{name}, cap {cap:,}", (name, cap)) for name, cap in ranked]
        )
        self._winner.value = self._winner.value or ranked[0]
        model = self.bench.experiment.recipes[self._winner.value[0]].model
        self._adopted.show(lambda: [model], f"{self.bench.owner.name}'s dreams would go to")
        self._show_judge(self._judge, self._used)
        self._sends.show(lambda: self._with_judge(self._used())[len(self._used()) :])

    def _used(self) -> list[ModelSettings]:
        return [recipe.model for recipe in self.bench.experiment.recipes.values()]

    def _html(self) -> str:
        return self.bench._cached(f"leaderboard {self.bench.experiment.id}", self._board)

    def _board(self) -> str:
        scores, rows = self.bench.scores, paging.records(self.value)
        board = html.fragment(
            "leaderboard", rows=rows, cells=leaderboard.cells, remarks=scores.remarks
        )
        return board + self._render(
            "recall",
            by_night=recall.by_night(scores.nights, self._lab.zone),
            by_cap=recall.by_cap(self.value, list(dict.fromkeys(scores.nights["recipe"]))),
            causes=paging.records(scores.causes),
        )

    def _adopt(self) -> str:
        bot, run, (recipe, cap) = self.bench._bot, self.bench.experiment, self._winner.value
        nights = run.nights.query("recipe == @recipe and cap == @cap")
        if (nights["status"] == "failed").all():
            raise RefusedError(f"{recipe} did not dream well on any night, so it was not adopted.")
        name = run.adopt(recipe, bot=bot.name)
        bot.configure(memory_cap=cap)
        self.bench.refresh()
        return f"{bot.name} now dreams with {name} on {bot.settings.model}, at a cap of {cap:,}."

    def _ask(self) -> None:
        bench, run = self.bench, self.bench.experiment
        if not (judge := bench._judge_among(self._used())):
            raise InputError("Name a model first.")
        probes = bench._probes_of(bench._owners_of(run))
        score = partial(run.score, probes, judge=judge, **bench._limits)

        def work(progress: Progress, cancel: threading.Event) -> str:
            score(progress=progress, cancel=cancel)
            bench.refresh()
            return f"{judge.model.name} has judged experiment {run.id}."

        self._worker.start(f"Judging experiment {run.id}", work)
