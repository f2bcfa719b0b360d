"""Setting up a replay, estimating it, running it and forking it."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as w

from dreamlab.api.experiment import Experiment
from dreamlab.errors import InputError
from dreamlab.records import Progress
from dreamlab.views import html, paging
from dreamlab.widgets.bench import NothingToShowError
from dreamlab.widgets.compare.study import StudyPanel, whole_numbers
from dreamlab.widgets.controls import View, checkbox, field, row, show
from dreamlab.widgets.worker import Worker

_LISTED_EXPERIMENTS = 100


class ReplayPanel(StudyPanel):
    """`value` is the `Experiment` in hand, or None."""

    @property
    def value(self) -> Experiment | None:
        try:
            return self.bench.experiment
        except NothingToShowError:
            return None

    def _controls(self) -> Sequence[w.Widget]:
        options = self.bench.options
        self._worker, self._recipes = Worker(self), View()
        self._recipes.on_msg(self._clicked)
        caps = options.get("memory_cap", ())
        self._fields = {
            "model": field(w.Text, "Model", placeholder="the recipe's, else the bot's"),
            "api_base": field(w.Text, "Server (api_base)", 150, placeholder="the provider's"),
            "since": field(w.Text, "From", 90, placeholder="all"),
            "memory_cap": field(w.Text, "Memory caps", 120, placeholder="600 1200 2200"),
            "repeats": field(w.BoundedIntText, "Repeats", 60, min=1, max=1000),
            "max_cost": field(w.Text, "Budget, $", 70, placeholder="10"),
        }
        typed = options | {
            "memory_cap": caps if isinstance(caps, int) else " ".join(map(str, caps))
        }
        for key, control in self._fields.items():
            control.value = typed.get(key, 1) if key == "repeats" else str(typed.get(key, ""))
            self._watch(control, self._forget_estimate)
        self._all = self._watch(
            checkbox("Every bot's history", self.bench.all_bots), self._forget_estimate
        )
        self._stored = self._watch(field(w.Dropdown, "Experiment", 330), self._open)
        self._trunk = field(w.Dropdown, "Switch", 130)
        self._night = field(w.BoundedIntText, "at night", 70, value=1, min=1, max=10**6)
        self._branch = field(w.Dropdown, "to the recipe", 130)
        self._past = row(
            self._stored, self._trunk, self._night, self._branch, self._button("Fork", self._fork)
        )
        estimate = self._button("Estimate", partial(self._start, "estimate"))
        run = self._button("Run the replay", partial(self._start, "replay"), primary=True)
        settings, buttons = row(*self._fields.values()), row(estimate, run, self._all)
        return [
            self._recipes,
            settings,
            buttons,
            self._worker.widget,
            self._notice,
            self._view,
            self._past,
        ]

    def _sync(self) -> None:
        chosen, known = self.bench.recipes, self._lab.recipes()
        self._recipes.html = self._render(
            "recipes", known=dict.fromkeys([*known, *chosen]), chosen=chosen
        )
        stored = paging.records(self.bench._frame("experiments").tail(_LISTED_EXPERIMENTS))
        run = self.value
        show(self._past, run)
        if run:
            labels = {each["id"]: f"{each['id']}: {each['name']}" for each in reversed(stored)}
            labels.setdefault(run.id, f"{run.id}: {run.name}")
            self._set(self._stored, options=[(label, number) for number, label in labels.items()])
            self._set(self._stored, value=run.id)
            for control, names in ((self._trunk, list(run.recipes)), (self._branch, known)):
                self._set(control, options=names)
                control.value = control.value or names[0]

    def _html(self) -> str:
        guess, run = self.bench.estimate, self.value
        rows = paging.records(run.overview) if run else ()
        return self._render("replay", estimate=guess) + (
            html.fragment("experiment", run=run, rows=rows) if run else ""
        )

    def _forget_estimate(self, _value: object) -> None:
        self.bench.estimate = None

    def _on_recipe(self, name: str) -> None:
        chosen = self.bench.recipes
        self.bench.recipes = [n for n in chosen if n != name] if name in chosen else [*chosen, name]
        self.bench.estimate = None

    def _open(self, experiment_id: int) -> None:
        self.bench.experiment = self._lab.experiment(experiment_id)

    def _take_settings(self) -> None:
        typed = {key: str(control.value).strip() for key, control in self._fields.items()}
        options = {key: value for key, value in self.bench.options.items() if key not in typed}
        self.bench.options = options | {
            k: _READERS.get(k, str)(text) for k, text in typed.items() if text
        }
        self.bench.all_bots, self.bench._guessed = self._all.value, False

    def _start(self, action: str) -> None:
        def work(progress: Progress, cancel: threading.Event) -> None:
            self.bench.run(action, progress=progress, cancel=cancel)

        self._take_settings()
        self._worker.start("Starting", work)

    def _fork(self) -> None:
        self._take_settings()
        trunk, night, recipe = self._trunk.value, self._night.value, self._branch.value
        limits = self.bench._limits
        fork = partial(self.bench.experiment.fork, night, of=trunk, recipe=recipe, **limits)

        def work(progress: Progress, cancel: threading.Event) -> None:
            name = f"{trunk}, then {recipe} from night {night}"
            self.bench.experiment = fork(name=name, progress=progress, cancel=cancel)

        self._worker.start("Starting", work)


def _dollars(text: str) -> float:
    try:
        return float(text.lstrip("$"))
    except ValueError:
        raise InputError(f"{text!r} is no amount of dollars such as 2.50.") from None


_READERS: dict[str, Callable[[str], object]] = {
    "memory_cap": whole_numbers,
    "repeats": int,
    "max_cost": _dollars,
}
