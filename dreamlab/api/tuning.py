"""Replaying and comparing recipes: the methods of one bot or room, and those of a whole lab.

Each hands its arguments on as one dictionary, and imports the work late, since most commands
need none of it.
"""

import inspect
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from dreamlab.api.arguments import JUDGING, RUNNING, announce_waits, refuse_unknown, takes
from dreamlab.components import Component
from dreamlab.recipe import AnyRecipe, Recipe
from dreamlab.records import Progress
from dreamlab.store import experiments, owners
from dreamlab.store.runtime import Runtime
from dreamlab.times import When

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from pandas import DataFrame

    from dreamlab.api.experiment import Estimate, Experiment
    from dreamlab.api.optimizing import Optimization
    from dreamlab.api.scores import Scores
    from dreamlab.probes.files import Probes
    from dreamlab.replay.setup import Recipes


P = ParamSpec("P")
R = TypeVar("R")

RECIPES = """
    recipes: `{name: recipe}`, a list, or one. Each is a name, a path, a `Recipe` or a dreamer
        function. Default: the bot's own."""
BOTS = """
    bots: Whose histories. Default: every bot's."""
REPLAYING = """
    model, api_base: For every recipe. Default: the recipe's, else the bot's.
    since, until: The part of the history to replay.
    version: Start from this version of the memory, not from an empty one.
    memory_cap: One cap or several. Each recipe runs at each.
    repeats: Samples of each recipe.
    recompact: Let the recipes compact imported conversations too.
    guard: Discard each dream that the free guard holds. By default it is applied, and flagged.
    cache: False asks the model afresh, and leaves the cached replies as they are.
    name: A label for the experiment.
    executor: A `concurrent.futures.Executor` or a Dask client."""
FOCUS = """
    focus: What matters to you, in a sentence, for the model that writes probes."""
COMPARING = f"""
    judge: The model that writes probes and judges. Default: the recipes' own.
    probes: A file, a frame or a list. Default: the bot's own, which are written if it has none.\
{FOCUS}
    subject: "compaction" compares what survives the recipes' compactions, in place of dreams."""
OPTIMIZING = f"""
    recipe: Whose prompt to start from. Default: the bot's own.
    model, api_base: For the dreams. Default: the recipe's, else the bot's.
    judge: The model that writes probes, judges and proposes prompts. Default: the same.
    probes: A file, a frame or a list. Default: the bot's own, which are written if it has none.\
{FOCUS}
    subject: "compaction" tunes the compaction prompt, in place of the dream's.
    rounds: How many prompts to try, as far as the budget goes.
    since, until: The part of the history to use.
    memory_cap: In place of the bot's."""
BACKFILL = """
    apply: Make the result the bot's memory."""


def with_arguments_of(method: Callable[P, Any]) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """For a method that takes what another takes. It gets the arguments as one dictionary."""
    signature = inspect.signature(method)

    def decorate(work: Callable[..., R]) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            refuse_unknown(kwargs, signature.parameters)
            (bound := signature.bind(*args, **kwargs)).apply_defaults()
            return work(args[0], bound.arguments)

        returned = inspect.signature(work).return_annotation
        vars(call)["__signature__"] = signature.replace(return_annotation=returned)
        call.__name__, call.__qualname__ = work.__name__, work.__qualname__
        _, heading, described = (method.__doc__ or "").partition("\n\nArgs:")
        call.__doc__ = f"{inspect.getdoc(work)}{heading}{described}"
        return call

    return decorate


class OwnerTuning:
    _runtime: Runtime
    _id: int

    @takes(RECIPES + REPLAYING + BACKFILL + RUNNING)
    def replay(
        self,
        recipes: "Recipes" = None,
        *,
        since: When | None = None,
        until: When | None = None,
        version: int | None = None,
        memory_cap: int | Sequence[int] | None = None,
        repeats: int = 1,
        model: str | None = None,
        api_base: str | None = None,
        recompact: bool = False,
        guard: bool = False,
        apply: bool = False,
        cache: bool = True,
        name: str | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        executor: "Executor | None" = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Experiment":
        """Dream through the history night by night with each recipe, on the side.

        Example:
            run = bot.replay({"mine": two_stage, "default": "standard"}, max_cost=5)
        """
        arguments = dict(locals())
        from dreamlab.api.experiment import run_replay

        return run_replay(self._runtime, [self._id], arguments)

    @with_arguments_of(replay)
    def estimate_replay(self, arguments: dict[str, Any]) -> "Estimate":
        """The calls, tokens and cost of `replay` with the same arguments. It calls no model.

        It leaves out what is cached, and assumes no retry or repair, replies of 400 tokens, and two
        turns for the `tools` protocol.

        Example:
            print(bot.estimate_replay(["standard", "hexbot"]))
        """
        from dreamlab.api.experiment import estimate_replay

        return estimate_replay(self._runtime, [self._id], arguments)

    @takes(RECIPES + COMPARING + JUDGING + REPLAYING + RUNNING)
    def compare(
        self,
        recipes: "Recipes",
        *,
        model: str | None = None,
        api_base: str | None = None,
        judge: str | Recipe | None = None,
        probes: "Probes | None" = None,
        focus: str | None = None,
        subject: str = "dreams",
        matcher: Component | None = None,
        scorers: Sequence[Component] = (),
        truth: bool = True,
        since: When | None = None,
        until: When | None = None,
        version: int | None = None,
        memory_cap: int | Sequence[int] | None = None,
        repeats: int = 1,
        recompact: bool = False,
        guard: bool = False,
        cache: bool = True,
        name: str | None = None,
        executor: "Executor | None" = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Scores":
        """Find out which recipe is better: write probes if need be, replay, and judge.

        Example:
            print(bot.compare(["standard", "hexbot"], max_cost=5).verdict)
        """
        arguments = dict(locals())
        from dreamlab.api.comparing import Plan

        return Plan.of(self._runtime, [self._id], arguments).run()

    @with_arguments_of(compare)
    def estimate_compare(self, arguments: dict[str, Any]) -> "Estimate":
        """The calls, tokens and cost of all of `compare`. It calls no model.

        Example:
            print(bot.estimate_compare(["standard", "hexbot"]))
        """
        from dreamlab.api.experiment import estimate_compare

        return estimate_compare(self._runtime, [self._id], arguments)

    @takes(OPTIMIZING + RUNNING)
    def optimize(
        self,
        recipe: AnyRecipe | None = None,
        *,
        model: str | None = None,
        api_base: str | None = None,
        judge: str | Recipe | None = None,
        probes: "Probes | None" = None,
        focus: str | None = None,
        subject: str = "dreams",
        rounds: int = 8,
        since: When | None = None,
        until: When | None = None,
        memory_cap: int | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Optimization":
        """Search for a better prompt, and test it on history that the search never saw.

        Run it again to resume it: nothing is paid for twice.

        Example:
            best = bot.optimize("standard", max_cost=20)
        """
        arguments = dict(locals())
        from dreamlab.api.optimizing import Plan

        return Plan.of(self._runtime, [self._id], arguments).run()

    @with_arguments_of(optimize)
    def estimate_optimize(self, arguments: dict[str, Any]) -> "Estimate":
        """The most that all of `optimize` is likely to take. It calls no model.

        Example:
            print(bot.estimate_optimize("standard", rounds=4))
        """
        from dreamlab.api.experiment import estimate_optimize

        return estimate_optimize(self._runtime, [self._id], arguments)

    def probes(self) -> "DataFrame":
        """The probes that `compare` scores by: yours, and those that a model wrote.

        Example:
            bot.probes().query("weight == 3")
        """
        from dreamlab.api.comparing import probes_of
        from dreamlab.probes.files import as_frame

        return as_frame(probes_of(self._runtime, self._id))

    def set_probes(self, probes: "Probes") -> None:
        """Replace its `probes` with those in a file, a frame or a list: to edit or delete some.

        Example:
            bot.set_probes(bot.probes().query("weight > 1"))
        """
        from dreamlab.probes.files import read_probes
        from dreamlab.scoring.own_probes import set_probes

        set_probes(self._runtime, self._id, read_probes(probes, self._runtime.zone))

    @takes(FOCUS + RUNNING)
    def suggest_probes(
        self,
        *,
        model: str | None = None,
        api_base: str | None = None,
        focus: str | None = None,
        again: bool = False,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "DataFrame":
        """Have a model read what is new in the history, and write what a good memory should hold.

        `model` and `api_base` default to the bot's. `again` reads all of the history anew, in
        place of the probes that a model wrote. Returns all the bot's probes.

        Example:
            probes = bot.suggest_probes(focus="How I want code to be written")
        """
        arguments = dict(locals())
        from dreamlab.api import comparing

        comparing.suggest_probes(self._runtime, self._id, arguments)
        return self.probes()

    @takes(JUDGING + RUNNING)
    def score(
        self,
        memory: "str | Path | Iterable[object] | Mapping[str, Any]",
        probes: "Probes | None" = None,
        *,
        judge: str | Recipe | None = None,
        api_base: str | None = None,
        matcher: Component | None = None,
        scorers: Sequence[Component] = (),
        truth: bool = True,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Scores":
        """Score a `memory` that was made elsewhere against this history.

        It is text with an entry on each line, a list, a `Path`, or `{name: memory}` for several.
        `probes` default to the bot's own. `judge` names a model, and `api_base` its server.

        Example:
            bot.score({"theirs": ["Prefers tea"], "ours": bot.memory})
        """
        arguments = dict(locals())
        from dreamlab.api.comparing import score_memories

        return score_memories(self._runtime, self._id, arguments)


Owners = Sequence[OwnerTuning | str] | None


class LabTuning:
    _runtime: Runtime

    @takes(RECIPES + BOTS + REPLAYING + BACKFILL + RUNNING)
    def replay(
        self,
        recipes: "Recipes" = None,
        bots: Owners = None,
        *,
        since: When | None = None,
        until: When | None = None,
        version: int | None = None,
        memory_cap: int | Sequence[int] | None = None,
        repeats: int = 1,
        model: str | None = None,
        api_base: str | None = None,
        recompact: bool = False,
        guard: bool = False,
        apply: bool = False,
        cache: bool = True,
        name: str | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        executor: "Executor | None" = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Experiment":
        """As a bot's `replay`, over several histories at once: by default every bot's.

        Example:
            run = lab.replay(["standard", "hexbot"], bots=["ada", "juniper"])
        """
        arguments = dict(locals())
        from dreamlab.api.experiment import run_replay

        return run_replay(self._runtime, self._ids_of(bots), arguments)

    @with_arguments_of(replay)
    def estimate_replay(self, arguments: dict[str, Any]) -> "Estimate":
        """The calls, tokens and cost of `replay` with the same arguments. It calls no model.

        Example:
            print(lab.estimate_replay(["standard", "hexbot"]))
        """
        from dreamlab.api.experiment import estimate_replay

        return estimate_replay(self._runtime, self._ids_of(arguments["bots"]), arguments)

    @takes(RECIPES + BOTS + COMPARING + JUDGING + REPLAYING + RUNNING)
    def compare(
        self,
        recipes: "Recipes",
        bots: Owners = None,
        *,
        model: str | None = None,
        api_base: str | None = None,
        judge: str | Recipe | None = None,
        probes: "Probes | None" = None,
        focus: str | None = None,
        subject: str = "dreams",
        matcher: Component | None = None,
        scorers: Sequence[Component] = (),
        truth: bool = True,
        since: When | None = None,
        until: When | None = None,
        version: int | None = None,
        memory_cap: int | Sequence[int] | None = None,
        repeats: int = 1,
        recompact: bool = False,
        guard: bool = False,
        cache: bool = True,
        name: str | None = None,
        executor: "Executor | None" = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Scores":
        """As a bot's `compare`, with one verdict over several histories.

        Example:
            print(lab.compare(["standard", "hexbot"]).verdict)
        """
        arguments = dict(locals())
        from dreamlab.api.comparing import Plan

        return Plan.of(self._runtime, self._ids_of(bots), arguments).run()

    @with_arguments_of(compare)
    def estimate_compare(self, arguments: dict[str, Any]) -> "Estimate":
        """The calls, tokens and cost of all of `compare`. It calls no model.

        Example:
            print(lab.estimate_compare(["standard", "hexbot"]))
        """
        from dreamlab.api.experiment import estimate_compare

        return estimate_compare(self._runtime, self._ids_of(arguments["bots"]), arguments)

    @takes(OPTIMIZING + BOTS + RUNNING)
    def optimize(
        self,
        recipe: AnyRecipe | None = None,
        bots: Owners = None,
        *,
        model: str | None = None,
        api_base: str | None = None,
        judge: str | Recipe | None = None,
        probes: "Probes | None" = None,
        focus: str | None = None,
        subject: str = "dreams",
        rounds: int = 8,
        since: When | None = None,
        until: When | None = None,
        memory_cap: int | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Optimization":
        """As a bot's `optimize`. Three histories or more go whole to training or to a test.

        Example:
            best = lab.optimize("standard", max_cost=20)
        """
        arguments = dict(locals())
        from dreamlab.api.optimizing import Plan

        return Plan.of(self._runtime, self._ids_of(bots), arguments).run()

    @with_arguments_of(optimize)
    def estimate_optimize(self, arguments: dict[str, Any]) -> "Estimate":
        """The most that all of `optimize` is likely to take. It calls no model.

        Example:
            print(lab.estimate_optimize("standard", rounds=4))
        """
        from dreamlab.api.experiment import estimate_optimize

        return estimate_optimize(self._runtime, self._ids_of(arguments["bots"]), arguments)

    def experiment(self, experiment_id: int) -> "Experiment":
        """The stored replay whose id is `experiment_id`.

        Example:
            lab.experiment(1).nights
        """
        from dreamlab.api.experiment import Experiment
        from dreamlab.replay import running

        running.notice_interruptions(self._runtime)
        with self._runtime.store.read() as db:
            return Experiment(self._runtime, experiments.get(db, experiment_id))

    def import_experiment(self, path: str | Path) -> "Experiment":
        """Open the file at `path`, which `run.export` wrote. It runs no code, and changes no bot.

        Example:
            lab.import_experiment("experiment.zip").scores.verdict
        """
        from dreamlab.api import sharing

        return self.experiment(sharing.import_file(self._runtime, Path(path).expanduser()).id)

    def sample_experiment(self) -> "Experiment":
        """The recorded comparison that comes with the sample. The first call imports it, as -1.

        Example:
            lab.sample_experiment().scores.verdict
        """
        from dreamlab.api import sharing

        return self.experiment(sharing.import_sample(self._runtime))

    def _ids_of(self, bots: Owners) -> list[int]:
        listed = [bots] if isinstance(bots, OwnerTuning | str) else bots
        with self._runtime.store.read() as db:
            if listed is None:
                return [bot.id for bot in owners.every(db, "bot")]
            return [
                owners.named(db, "bot", each).id if isinstance(each, str) else each._id
                for each in listed
            ]
