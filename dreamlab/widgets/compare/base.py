"""What the panels of a study share: its settings as controls, and a choice among its runs."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import ipywidgets as w
from pandas import DataFrame

from dreamlab.api.experiment import Experiment
from dreamlab.api.lab import Lab
from dreamlab.api.owner import MemoryOwner
from dreamlab.errors import DreamlabError
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.views import paging
from dreamlab.widgets.bench import Bench
from dreamlab.widgets.compare.study import Study
from dreamlab.widgets.controls import field
from dreamlab.widgets.panel import Panel
from dreamlab.widgets.pickers import ModelAndServer, Models, model_picker

SUBJECTS = [("dream prompts", "dreams"), ("compaction prompts", "compaction")]
# Each option's label, width and placeholder.
_OPTIONS = {
    "max_cost": ("Budget, $", 70, "10"),
    "since": ("From", 110, "all"),
    "memory_cap": ("Memory caps", 130, "600 1200 2200"),
    "repeats": ("Repeats", 70, "1"),
    "name": ("Name of the experiment", None, "the recipes' names"),
    "rounds": ("Prompts to try", 90, "8"),
    "focus": ("What matters to you", None, "How I want code to be written"),
}


class Run(NamedTuple):
    """One recipe's way through one history. The fields are columns of the scores' frames."""

    bot: str
    recipe: str
    cap: int
    repeat: int

    @property
    def which(self) -> dict[str, Any]:
        return {"bot": self.bot, "cap": self.cap, "repeat": self.repeat}

    def rows(self, frame: DataFrame) -> list[dict[str, Any]]:
        return paging.records(frame[(frame[list(self._fields)] == list(self)).all(axis=1)])


class StudyPanel(Panel):
    """Takes a shared `Study`, or a lab, bot, room or experiment to work on alone."""

    bench: Study

    def __init__(self, source: Bench | Lab | MemoryOwner | Experiment) -> None:
        super().__init__(source if isinstance(source, Study) else _study_of(source))
        self._alone = not isinstance(source, Study)

    def _option(self, key: str) -> w.Widget:
        """A field for one of the study's options."""
        if key == "subject":
            control = field(w.Dropdown, "What to tune", 170, options=SUBJECTS)
        else:
            label, width, placeholder = _OPTIONS[key]
            control = field(w.Text, label, width, placeholder=placeholder)

        def shows() -> str:
            value = self.bench.options.get(key, "dreams" if key == "subject" else "")
            return " ".join(map(str, value if isinstance(value, list | tuple) else [value]))

        return self._watch(control, lambda v: self.bench._set_options(**{key: v.strip()}), shows)

    def _model_picker(self, used: Models) -> list[w.Widget]:
        """Where all the recipes would use one model, the picker shows it, chosen or not."""

        def pick(model: str | None, api_base: str | None) -> None:
            self.bench._set_options(model=model, api_base=api_base)

        def shows() -> ModelAndServer:
            with suppress(DreamlabError):  # The destination says what is wrong.
                if len(models := {(each.name, each.api_base) for each in used()}) == 1:
                    return models.pop()
            return self.bench.options.get("model"), self.bench.options.get("api_base")

        return model_picker(self, pick, shows, placeholder="each recipe's, else the bot's")

    def _judge_picker(self, used: Models) -> list[w.Widget]:
        def pick(model: str | None, api_base: str | None) -> None:
            self.bench._set_options(judge=self.bench._on_model(model, api_base))

        def shows() -> ModelAndServer:
            judge = self.bench.options.get("judge")  # A server that is typed first stays.
            with suppress(DreamlabError):
                judge = self.bench._judge_among(used()) or judge
            if isinstance(judge, Recipe):
                return judge.model.name, judge.model.api_base
            return judge, None

        return model_picker(self, pick, shows, ("A model as judge", "The judge's server"))

    def _judge_of(self, used: Sequence[ModelSettings]) -> list[ModelSettings]:
        return [judge.model] if (judge := self.bench._judge_among(used)) else []

    def _with_judge(self, used: Sequence[ModelSettings]) -> list[ModelSettings]:
        return [*used, *self._judge_of(used)]

    def _runs(self) -> dict[str, Run]:
        """Those of the bot or room in hand, by label. Your recipes come before the baselines."""
        board, name = self.bench.scores.leaderboard, self.bench._subject
        order = list(dict.fromkeys([*self.bench.experiment.recipes, *board["recipe"]]))
        caps = sorted(set(board["cap"].tolist()), reverse=True)
        repeats = max(self.bench.scores.nights["repeat"].tolist(), default=1)
        runs = {}
        for cap, recipe in ((cap, recipe) for cap in caps for recipe in order):
            for repeat in range(1, 1 + (repeats if recipe in self.bench.experiment.recipes else 1)):
                parts = [f"cap {cap:,}"] * (len(caps) > 1) + [f"repeat {repeat}"] * (repeats > 1)
                runs[", ".join([recipe, *parts])] = Run(name, recipe, cap, repeat)
        return runs

    def _rows(self, run: Run, frame: str) -> list[dict[str, Any]]:
        """That run's part of one of the scores' frames."""
        key = f"{frame} {self.bench.experiment.id} {run}"
        return self.bench._cached(key, lambda: run.rows(getattr(self.bench.scores, frame)))

    def _times(self, run: Run) -> list[datetime]:
        return [night["dreamt_at"] for night in self._rows(run, "nights")]


class ResultPanel(StudyPanel):
    """It names the experiment that it shows, which is picked in another panel."""

    _heading = "From {}"
    _shows_one_history: ClassVar[bool] = False

    def _heading_subject(self) -> str:
        study = self.bench
        bots = [study._subject] if self._shows_one_history else study.experiment.bots
        return study._described(bots)


def _study_of(source: Bench | Lab | MemoryOwner | Experiment) -> Study:
    if not isinstance(source, Experiment):
        return Study(source.lab if isinstance(source, Bench) else source)
    study = Study(source.lab)
    study.owner = next(iter(study._owners_of(source)), None) or study.owner
    study.experiment = source
    return study
