"""The leaderboard, its charts, and what to do with a winner."""

import threading
from collections.abc import Sequence
from functools import partial

import ipywidgets as w
from pandas import DataFrame

from dreamlab.errors import InputError
from dreamlab.records import Progress
from dreamlab.views import html, leaderboard, paging, recall
from dreamlab.widgets.compare.study import StudyPanel
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.worker import Worker


class LeaderboardPanel(StudyPanel):
    """`value` is the leaderboard's frame. `bench.scores` has the others."""

    @property
    def value(self) -> DataFrame:
        return self.bench.scores.leaderboard

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        self._winner = field(w.Dropdown, "Recipe", 180)
        self._judge = field(
            w.Text, "A model as judge", placeholder="any litellm model", continuous_update=True
        )
        adopt = self._button("Make it the bot's own", self._adopt)
        return [
            self._view,
            row(self._winner, adopt, self._judge, self._button("Judge", self._ask)),
            self._worker.widget,
            self._notice,
        ]

    def _sync(self) -> None:
        ranked = list(dict.fromkeys(self.value.query("not baseline")["recipe"]))
        self._set(self._winner, options=ranked)
        self._set(self._winner, value=ranked[0])

    def _html(self) -> str:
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
        bot = self.bench._bot
        name = self.bench.experiment.adopt(self._winner.value, bot=bot.name)
        self.bench.refresh()
        return f"{bot.name} now dreams with {name} on {bot.settings.model}."

    def _ask(self) -> None:
        study, run, model = self.bench, self.bench.experiment, self._judge.value.strip()
        if not model:
            raise InputError("Name a model first.")
        score = partial(run.score, study._own_probes(run), judge=model, **study._limits)

        def work(progress: Progress, cancel: threading.Event) -> None:
            study._judged = score(progress=progress, cancel=cancel)
            study.refresh()

        self._worker.start("Judging", work)
