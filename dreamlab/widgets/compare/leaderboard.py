"""The leaderboard, its charts, and what to do with a winner."""

import threading
from collections.abc import Sequence
from functools import partial

import ipywidgets as w
from pandas import DataFrame

from dreamlab.errors import InputError, RefusedError
from dreamlab.recipe import ModelSettings
from dreamlab.records import Progress
from dreamlab.views import leaderboard, paging, recall
from dreamlab.views.verdict import CAUSES
from dreamlab.widgets.compare.base import ResultPanel
from dreamlab.widgets.controls import field, fold, row, show
from dreamlab.widgets.pickers import destination
from dreamlab.widgets.worker import Worker


class LeaderboardPanel(ResultPanel):
    """`value` is the leaderboard's frame. `bench.scores` has the others."""

    _follows = ("choices",)

    @property
    def value(self) -> DataFrame:
        return self.bench.scores.leaderboard

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        self._winner = self._watch(field(w.Dropdown, "Recipe", 240))
        adopted = destination(self, self._winners_model, "{}'s dreams would go to")
        self._adoption = row(
            self._winner, self._button("Make it the bot's own", self._adopt), adopted
        )
        judge = self._worker.sender("Judge", self._ask, lambda: self._judge_of(self._used()))
        return [
            self._view,
            self._adoption,
            fold(
                "Judge these memories, or judge them again",
                row(*self._judge_picker(self._used), *judge),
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
        show(self._adoption, not self.bench.experiment.imported)

    def _winners_model(self) -> list[ModelSettings]:
        return [self.bench.experiment.recipes[self._winner.value[0]].model]

    def _used(self) -> list[ModelSettings]:
        return [recipe.model for recipe in self.bench.experiment.recipes.values()]

    def _html(self) -> str:
        return self.bench._cached(f"leaderboard {self.bench.experiment.id}", self._board)

    def _board(self) -> str:
        scores, rows = self.bench.scores, paging.records(self.value)
        board = self._render(
            "/leaderboard", rows=rows, cells=leaderboard.cells, remarks=scores.remarks
        )
        return board + self._render(
            "recall",
            by_night=recall.by_night(scores.nights, self._lab.zone),
            by_cap=recall.by_cap(self.value, list(dict.fromkeys(scores.nights["recipe"]))),
            cause_words=CAUSES,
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
