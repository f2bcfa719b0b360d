"""A bench for comparisons: what is to be compared, the experiment in hand, and its scores."""

import inspect
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pandas import DataFrame, concat

from dreamlab.api.arguments import announce_waits
from dreamlab.api.experiment import Estimate, Experiment
from dreamlab.api.lab import Lab
from dreamlab.api.optimizing import Optimization
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.replaying import DEFAULT_COST, LIMITS
from dreamlab.api.scores import Scores
from dreamlab.binding import current_binding
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import InputError, ModelError, RefusedError
from dreamlab.importing import sample
from dreamlab.probes.files import read_probes
from dreamlab.probes.probe import Probe
from dreamlab.recipe import BASE_RECIPE, NEW_BOTS_RECIPE, AnyRecipe, ModelSettings, Recipe
from dreamlab.records import Profile, Progress
from dreamlab.replay.setup import Recipes
from dreamlab.views import phrases
from dreamlab.widgets.bench import Bench, NothingToShowError, Work, check_action

ACTIONS = ("none", "estimate", "replay", "compare", "optimize")
# Each is a method of the lab, with an `estimate_` twin.
_METHODS = ("replay", "compare", "optimize")


class Study(Bench):
    """`options` are those of `Bot.compare`, `replay` and `optimize`. `bot="*"` takes every bot.

    Without `probes`, each bot is scored by its own. With `recorded`, a sample bot that has no
    experiment shows the recorded comparison, which is not stored in the workspace.
    """

    def __init__(
        self,
        lab: Lab | MemoryOwner,
        *,
        bot: str | None = None,
        room: str | None = None,
        recipes: Recipes = None,
        probes: str | Path | None = None,
        recorded: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(lab, bot=None if bot == "*" else bot, room=room)
        self.all_bots = bot == "*"
        self.recipes = self._listed(recipes or None)
        self.options = {key: value for key, value in options.items() if value is not None}
        self._given_probes = probes
        self._wants_recorded = recorded
        # By bot or room, so that work which ends after a switch lands where it belongs.
        self._picked: dict[int, int] = {}
        self._searches: dict[int, Optimization] = {}
        # By method, each with the arguments that it is for.
        self._estimates: dict[str, tuple[object, Estimate]] = {}
        self._read_options()
        for each in self.recipes:
            self._name_of(each)  # So that every panel offers it.

    @property
    def experiment(self) -> Experiment:
        """The one that was run or picked, else the latest of the bot or room in hand."""
        if not (stored := self._experiments["id"].tolist()):
            if self._shows_recorded:
                return self._recorded
            raise NothingToShowError("Compare some recipes to see this.")
        if self._picked.get(self.owner.id) not in stored:
            self._picked[self.owner.id] = stored[-1]
        number = self._picked[self.owner.id]
        return self._cached(f"experiment {number}", lambda: self.lab.experiment(number))

    @experiment.setter
    def experiment(self, experiment: Experiment) -> None:
        with self._lock:
            owners = self._owners_of(experiment) or [self.owner]
            self._picked |= {owner.id: experiment.id for owner in owners}
            self.refresh()

    @property
    def probes(self) -> list[Probe]:
        """Those that were given, else those of the bot or room in hand."""
        return self._cached("study probes", lambda: self._probes_of([self.owner]))

    @property
    def scores(self) -> Scores:
        """The judge's, with your rulings. Until one has judged, probes are matched by words."""
        run = self.experiment

        def score() -> Scores:
            stored = run.scores
            if stored and (stored.judge or run.imported):
                return stored
            return run.score(self._probes_of(self._owners_of(run)))

        return self._cached(f"scores {run.id}", score)

    @property
    def estimate(self) -> Estimate | None:
        """The last of a replay or a comparison, for as long as the settings are the same."""
        return self._estimate_of("compare") or self._estimate_of("replay")

    @property
    def optimization(self) -> Optimization | None:
        """The last search for a better prompt, for the bot or room in hand."""
        return self._searches.get(self.owner.id)

    # Its actions are other than a bench's, and so is its result.
    def run(  # type: ignore[override]
        self,
        action: str,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> Experiment | Scores | Optimization | None:
        """`compare`, `optimize`, `replay`, or `estimate` a replay. `none` does nothing.

        Each raises if it stops early.
        """
        check_action(action, ACTIONS)
        if action == "none":
            return None
        if self._guessed and not self.all_bots:
            self.lab.bot()  # Refuses to choose among several.
        work = self._estimating("replay") if action == "estimate" else self._running(action)
        return work(progress, cancel or threading.Event())  # type: ignore[return-value]

    @property
    def _experiments(self) -> DataFrame:
        """Those of the bot or room in hand, and all that were imported, which are no bot's."""

        def listed() -> DataFrame:
            own, imported = self._frame("experiments"), self.lab.frames.experiments()
            every = concat([own, imported[imported["imported"]]]).drop_duplicates("id")
            return every.sort_values("id", ignore_index=True)

        return self._cached("study experiments", listed)

    @property
    def _subject(self) -> str:
        """Whose history of the experiment is shown."""
        known = self.experiment.bots
        return self.owner.name if self.owner.name in known else known[0]

    def _described(self, bots: Sequence[str]) -> str:
        run = self.experiment
        which = "the recorded comparison" if self._experiments.empty else f"experiment {run.id}"
        whose = " and ".join(bots) if len(bots) < 4 else f"{len(bots)} bots"
        return f"{which}: {run.name}, on the history of {whose}"

    @property
    def _shows_recorded(self) -> bool:
        # A job may write to no store, not even to a temporary one.
        wanted = self._wants_recorded and not current_binding()
        return wanted and sample.is_sample_bot(self._runtime, self.owner.id)

    @cached_property
    def _recorded(self) -> Experiment:
        """In a workspace of its own, since opening a notebook must change nothing."""
        scratch = tempfile.mkdtemp(prefix="dreamlab-")
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        return Lab(scratch, timezone=self.lab.zone.key).sample_experiment()

    def _estimating(self, method: str) -> Work[None]:
        """Like `_running`, it takes the settings now, and so is unmoved by later changes."""
        arguments = self._arguments(method)

        def work(progress: Progress, _cancel: threading.Event) -> None:
            guess = getattr(self.lab, f"estimate_{method}")(progress=progress, **arguments)
            with self._lock:
                self._estimates[method] = _comparable(arguments), guess
                self._announce("choices")

        return work

    def _running(self, method: str) -> Work[object]:
        arguments, estimate = self._arguments(method), self._estimating(method)
        owners = arguments["bots"]
        self._probes_of(owners)  # A fault in their file should cost nothing.

        def work(progress: Progress, cancel: threading.Event) -> object:
            if method == "compare":
                estimate(progress, cancel)
                _check_budget(self._estimates[method][1], arguments.get("max_cost", DEFAULT_COST))
            try:
                result = getattr(self.lab, method)(progress=progress, cancel=cancel, **arguments)
                if isinstance(result, Optimization):
                    self._searches |= {owner.id: result for owner in owners}
            finally:
                # The newest experiment is shown, also if it stopped.
                with self._lock:
                    self._estimates.pop(method, None)
                    for owner in owners if method != "optimize" else ():
                        self._picked.pop(owner.id, None)
                    self.refresh()
            if isinstance(result, Experiment):
                _check_ended_well(result)
            return result

        return work

    def _estimate_of(self, method: str) -> Estimate | None:
        made_for, guess = self._estimates.get(method, (None, None))
        try:
            return guess if guess and made_for == _comparable(self._arguments(method)) else None
        except InputError:
            return None

    def _arguments(self, method: str) -> dict[str, Any]:
        """An option that only another method takes is left out, but a misspelt one is not."""
        taken = {name: inspect.signature(getattr(Lab, name)).parameters for name in _METHODS}
        options: dict[str, Any] = self._read_options() | {"bots": self._owners}
        if self._given_probes:
            options["probes"] = self._given_probes
        if method == "optimize":
            recipes = [options.setdefault("recipe", self.recipe)]
            options["memory_cap"] = _largest(options.get("memory_cap"))
        else:
            recipes = list(options.setdefault("recipes", self._contenders()).values())
        if "judge" in options:
            options["judge"] = self._judge_among(self._models(recipes))
        others = {key for each in taken.values() for key in each} - taken[method].keys()
        return {key: value for key, value in options.items() if key not in others}

    def _read_options(self) -> dict[str, Any]:
        """Fields and papermill give numbers as text."""
        return {
            key: _READERS[key](value) if key in _READERS and isinstance(value, str) else value
            for key, value in self.options.items()
        }

    def _set_options(self, **options: object) -> None:
        """An empty one is left to its default."""
        kept = (self.options | options).items()
        self.options = {key: value for key, value in kept if value not in (None, "")}
        self._announce("choices")

    @property
    def _limits(self) -> dict[str, Any]:
        """The budget, which holds for a fork, a judge and the writing of probes too."""
        return {key: value for key, value in self._read_options().items() if key in LIMITS}

    @property
    def _owners(self) -> list[MemoryOwner]:
        return [*self.lab.bots()] if self.all_bots else [self.owner]

    def _owners_of(self, run: Experiment) -> list[MemoryOwner]:
        return [each for each in self._known() if each.name in run.bots]

    def _probes_of(self, owners: Sequence[MemoryOwner]) -> list[Probe]:
        """One file may serve every bot, so it is no fault if none of its probes is for these."""
        if self._given_probes:
            given = read_probes(self._given_probes, self.lab.zone)
            return [each for each in given if any(each.is_for(owner.name) for owner in owners)]
        frames = (owner.probes().assign(bot=owner.name) for owner in owners)
        return [probe for frame in frames for probe in read_probes(frame, self.lab.zone)]

    @property
    def _draft_name(self) -> str | None:
        """The name under which the recipe in hand takes part, if it has been edited."""
        return f"{self._name_of(self._chosen_recipe)}-edited" if self._is_edited else None

    def _listed(self, recipes: Recipes) -> list[AnyRecipe]:
        if isinstance(recipes, str):  # papermill's command line can give only text.
            return [name.strip() for name in recipes.split(",")]
        if isinstance(recipes, Mapping):
            return [self.lab.recipe(each).change(name=name) for name, each in recipes.items()]
        if isinstance(recipes, Sequence):
            return list(recipes)
        return [recipes] if recipes else [NEW_BOTS_RECIPE, BASE_RECIPE]

    def _contenders(self) -> dict[str, Recipe]:
        named = {self._name_of(each): self.lab.recipe(each) for each in self.recipes}
        if len(named) < len(self.recipes):
            raise InputError("Two of the recipes have the same name. Rename one.")
        if name := self._draft_name:
            named[name] = self.recipe
        if not named:
            raise InputError("Pick at least one recipe.")
        return named

    def _models(self, recipes: Sequence[Recipe]) -> list[ModelSettings]:
        """Those that these recipes would dream on, for each history."""
        profiles = [each.settings for each in self._owners] if self.all_bots else [self._profile]
        return [self._filled_in(each, profile).model for profile in profiles for each in recipes]

    def _filled_in(self, recipe: AnyRecipe, profile: Profile) -> Recipe:
        model, server = self.options.get("model"), self.options.get("api_base")
        chosen = DreamOptions(recipe=recipe, model=model, api_base=server)
        return settle_recipe(self._runtime, profile, chosen)

    def _judge_among(self, used: Sequence[ModelSettings]) -> Recipe | None:
        """The judge that was named, else the first of the models that dreamt, at its server."""
        judge = self.options.get("judge")
        if isinstance(judge, str):
            same = (each.api_base for each in used if each.name == judge)
            judge = self._on_model(judge, next(same, None))
        if not (judge and judge.model.name):
            own = (each for each in used if each.is_named and not each.recorded)
            return next((replace(Recipe.load(), model=each) for each in own), None)
        return settle_recipe(self._runtime, Profile(), DreamOptions(recipe=judge))

    @staticmethod
    def _on_model(name: str | None, api_base: str | None) -> Recipe:
        return Recipe.load().change(model={"name": name, "api_base": api_base})


def _comparable(arguments: dict[str, Any]) -> dict[str, Any]:
    """With the bots' settings, on which the models depend, and without the budget."""
    rest = {key: value for key, value in arguments.items() if key not in LIMITS}
    return rest | {"bots": [(each.id, each.settings) for each in arguments["bots"]]}


def _largest(caps: Sequence[int] | int | None) -> int | None:
    return max(caps, default=None) if isinstance(caps, Sequence) else caps


def _check_budget(guess: Estimate, dollars: float) -> None:
    if guess.cost and guess.cost > dollars:
        raise RefusedError(
            f"This would cost about {phrases.dollars(guess.cost)}, and the budget is "
            f"{phrases.dollars(dollars)}. Nothing was sent. Raise it, or compare less."
        )


def _check_ended_well(run: Experiment) -> None:
    if run.error:
        raise RefusedError(run.error)
    if len(nights := run.nights) and (nights["status"] == "failed").all():
        raise ModelError(f"Every night failed. {nights['error'].iloc[-1]}")


def _whole_numbers(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    # "2,200" would otherwise be the caps 2 and 200.
    if not all(word.isdecimal() for word in words) or re.search(r"(?<!\d)\d\d?,\d{3}(?!\d)", text):
        raise InputError(f"{text!r} is no list of whole numbers such as 600 1200 2200.")
    return list(map(int, words))


def _number(kind: Callable[[str], object], what: str, text: str) -> object:
    try:
        return kind(text.lstrip("$"))
    except ValueError:
        raise InputError(f"{text!r} is no {what}.") from None


_READERS: dict[str, Callable[[str], object]] = {
    "memory_cap": _whole_numbers,
    "repeats": partial(_number, int, "whole number of repeats"),
    "rounds": partial(_number, int, "whole number of rounds"),
    "max_cost": partial(_number, float, "amount of dollars such as 2.50"),
}
