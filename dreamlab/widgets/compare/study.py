"""A bench for replays: what is to be replayed, the experiment in hand, its probes and scores."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dreamlab.api.arguments import announce_waits
from dreamlab.api.experiment import Estimate, Experiment
from dreamlab.api.lab import Lab
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.replaying import LIMITS
from dreamlab.api.scores import Scores
from dreamlab.errors import InputError, ModelError, RefusedError
from dreamlab.probes.files import read_probes
from dreamlab.probes.probe import Probe
from dreamlab.recipe import BASE_RECIPE, NEW_BOTS_RECIPE
from dreamlab.records import Progress
from dreamlab.widgets.bench import Bench, NothingToShowError, check_action
from dreamlab.widgets.panel import Panel

ACTIONS = ("none", "estimate", "replay")


class Study(Bench):
    """`options` are those of `Bot.replay`. `bot="*"` replays every bot's history.

    Without `probes`, they are in the workspace's probes.csv. A sample bot starts with its own.
    """

    def __init__(
        self,
        lab: Lab | MemoryOwner,
        *,
        bot: str | None = None,
        room: str | None = None,
        recipes: Sequence[str] | str | None = None,
        probes: str | Path | None = None,
        **options: Any,
    ) -> None:
        super().__init__(lab, bot=None if bot == "*" else bot, room=room)
        self.all_bots = bot == "*"
        # papermill's command line can give only text.
        listed = recipes.split(",") if isinstance(recipes, str) else recipes
        self.recipes = [name.strip() for name in listed or (NEW_BOTS_RECIPE, BASE_RECIPE)]
        self.options = {key: value for key, value in options.items() if value is not None}
        if isinstance(caps := self.options.get("memory_cap"), str):
            self.options["memory_cap"] = whole_numbers(caps)
        self.estimate: Estimate | None = None
        self._given_probes = probes
        self._picked: Experiment | None = None
        self._judged: Scores | None = None

    @property
    def experiment(self) -> Experiment:
        """The one that was run or picked, else the latest of the bot or room in hand."""
        if self._picked and self.owner._id in self._picked._record.setups:
            return self._picked
        if (stored := self._frame("experiments")).empty:
            raise NothingToShowError("Run a replay to see this.")
        self._picked, self._judged = self.lab.experiment(int(stored["id"].iloc[-1])), None
        return self._picked

    @experiment.setter
    def experiment(self, experiment: Experiment) -> None:
        with self._lock:
            self._picked, self._judged = experiment, None
            self.refresh()

    @property
    def probes(self) -> list[Probe]:
        if given := self._given_probes:
            return self._cached("given probes", lambda: read_probes(given, self.lab.zone))
        return self._probes

    @property
    def scores(self) -> Scores:
        run = self.experiment
        return self._judged or self._cached("scores", lambda: run.score(self._own_probes(run)))

    def _own_probes(self, run: Experiment) -> list[Probe]:
        """One file serves every bot, so it is no fault if none of its probes is for these."""
        names = [setup.persona.name for setup in run._record.setups.values()]
        return [probe for probe in self.probes if any(map(probe.is_for, names))]

    # Its actions are other than a bench's, and so is its result.
    def run(  # type: ignore[override]
        self,
        action: str,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> Experiment | None:
        """`estimate`, or `replay`, which raises if it stops early. `none` does nothing."""
        check_action(action, ACTIONS)
        if action == "none":
            return None
        if not self.recipes:
            raise InputError("Pick at least one recipe.")
        whose = None if self.all_bots else [self.lab.bot() if self._guessed else self.owner]
        if action == "estimate":
            self.estimate = self.lab.estimate_replay(
                self.recipes, whose, progress=progress, **self.options
            )
            return None
        _ = self.probes  # A fault in their file should cost nothing.
        self.estimate = None
        self.experiment = run = self.lab.replay(
            self.recipes, whose, progress=progress, cancel=cancel, **self.options
        )
        if run.error:
            raise RefusedError(run.error)
        if len(nights := run.nights) and (nights["status"] == "failed").all():
            raise ModelError(f"Every night failed. {nights['error'].iloc[-1]}")
        return run

    @property
    def _limits(self) -> dict[str, Any]:
        """The budget, which holds for a fork and a judge as for the replay."""
        return {key: value for key, value in self.options.items() if key in LIMITS}

    def _rescore(self) -> None:
        self._judged = None
        self.refresh()


class StudyPanel(Panel):
    """Takes a shared `Study`, or a lab, bot, room or experiment to work on alone."""

    bench: Study

    def __init__(self, source: Bench | Lab | MemoryOwner | Experiment) -> None:
        super().__init__(source if isinstance(source, Study) else _study_of(source))
        self._alone = not isinstance(source, Study)


def whole_numbers(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    # "2,200" would otherwise be the caps 2 and 200.
    if not all(word.isdecimal() for word in words) or re.search(r"(?<!\d)\d\d?,\d{3}(?!\d)", text):
        raise InputError(f"{text!r} is no list of whole numbers such as 600 1200 2200.")
    return list(map(int, words))


def _study_of(source: Bench | Lab | MemoryOwner | Experiment) -> Study:
    if not isinstance(source, Experiment):
        return Study(source.lab if isinstance(source, Bench) else source)
    lab = Lab(source._runtime.workspace.home, clock=source._runtime.clock)
    study = Study(next(o for o in (*lab.bots(), *lab.rooms()) if o._id in source._record.setups))
    study.experiment = source
    return study
