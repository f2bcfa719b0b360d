"""A replay, as stored."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from dreamlab.api import replaying
from dreamlab.api.arguments import JUDGING, RUNNING, announce_waits, takes
from dreamlab.api.dream import Dream
from dreamlab.api.results import Diff, shown
from dreamlab.components import Component, is_code
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import CallError, InputError, NotFoundError, RefusedError, suggest
from dreamlab.exporting.syncing import take_in_edits
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Memory, split_stamp
from dreamlab.models import estimate as estimating
from dreamlab.probes.files import read_probes
from dreamlab.probes.probe import Probe
from dreamlab.recipe import AnyRecipe, Recipe, refuse_untrusted
from dreamlab.records import Progress
from dreamlab.replay import backfill, running
from dreamlab.replay.adoption import adopt
from dreamlab.replay.setup import forked, recipes_of
from dreamlab.scoring import baselines
from dreamlab.scoring.judging import Judgement, Method, stored_scoring
from dreamlab.scoring.score import LoadedExperiment
from dreamlab.store import experiments, queries
from dreamlab.store.experiments import Arm, Night, Record, Setup
from dreamlab.store.runtime import Runtime
from dreamlab.views import html, leaderboard, paging

if TYPE_CHECKING:
    from pandas import DataFrame

    from dreamlab.api.lab import Lab
    from dreamlab.api.scores import Scores
    from dreamlab.probes.files import Probes

T = TypeVar("T")


_WHICH = """
    bot, cap: Needed where the replay has several.
    repeat: Counts from 1."""
_ALLOW = """
    allow_code: Run the functions that an imported experiment names. Only if you trust the file."""


class Estimate(estimating.Estimate):
    def __repr__(self) -> str:
        return leaderboard.estimate(self)


class Experiment:
    """A stored replay, with its `id` and `name`, and in `error` why it stopped early.

    Nights count from 1, and only those on which a recipe dreamt. One that came from a file is
    `imported`, as are its reruns and forks, and has the file's `note`.

    Example: run = bot.replay(["standard", "hexbot"])
    """

    def __init__(self, runtime: Runtime, record: Record) -> None:
        self._runtime = runtime
        self._record = record
        self.id = record.id
        self.name = record.name
        self.error = record.error
        self.imported = bool(record.origin)
        self.note = record.note

    @property
    def status(self) -> str:
        """`running`, `complete`, `applied`, `interrupted`, or `stopped` by budget or Cancel."""
        return self._record.status

    @property
    def lab(self) -> "Lab":
        """The lab that stores it."""
        from dreamlab.api.lab import Lab

        return Lab(self._runtime.workspace.home, clock=self._runtime.clock)

    @property
    def recipes(self) -> dict[str, Recipe]:
        """With their models filled in. Of a fork, the one that it ends on."""
        variants = next(iter(self._record.setups.values())).variants
        return {name: stages[-1].recipe for name, stages in variants.items()}

    @property
    def nights(self) -> "DataFrame":
        """A row for each night of each run: status, size, calls, tokens, cost and error."""
        return queries.view(self._runtime.store, self._runtime.zone, "nights", experiment=self.id)

    @property
    def changes(self) -> "DataFrame":
        """A row for each change of each night, with the edit's reason."""
        return queries.view(
            self._runtime.store, self._runtime.zone, "night_changes", experiment=self.id
        )

    @property
    def bots(self) -> list[str]:
        """The names of the bots and rooms whose histories it replays."""
        return [setup.persona.name for setup in self._record.setups.values()]

    @property
    def overview(self) -> "DataFrame":
        """Nights, failures, calls and cost, for each recipe and cap."""
        return queries.experiment_overview(self._runtime.store, self._runtime.zone, self.id)

    @property
    def rulings(self) -> "DataFrame":
        """What you have said with `overrule`. Probes' names are in lower case."""
        from pandas import DataFrame

        with self._runtime.store.read() as db:
            rows = [
                (setup.persona.name, *pair, holds)
                for owner_id, setup in self._record.setups.items()
                for pair, holds in experiments.rulings(db, owner_id).items()
            ]
        return DataFrame(rows, columns=["bot", "probe", "entry", "holds"])

    @property
    def scores(self) -> "Scores | None":
        """Those of its comparison or its last judged scoring, with your rulings, for free."""
        from dreamlab.api.scores import Scores

        scoring = stored_scoring(self._runtime, self._record)
        return scoring and Scores(self._loaded, *scoring)

    @takes(_WHICH)
    def night(
        self,
        recipe: str,
        night: int,
        *,
        bot: str | None = None,
        cap: int | None = None,
        repeat: int = 1,
    ) -> Night:
        """That `night` of that `recipe`, with its `outcome`, and in `calls` what was sent.

        Example: run.night("standard", 3).calls
        """
        arm = self._arm(recipe, bot, cap, repeat)
        found = self._night(arm, night)
        with self._runtime.store.read() as db:
            return replace(found, calls=tuple(experiments.calls(db, self.id, arm, found.number)))

    @takes(_WHICH)
    def memory(
        self,
        recipe: str | None = None,
        night: int | None = None,
        *,
        bot: str | None = None,
        cap: int | None = None,
        repeat: int = 1,
    ) -> Memory:
        """Of that `recipe` after that `night`: by default the last, and with 0 before the first.

        Example: print(run.memory("standard"))
        """
        return self._memory(self._arm(recipe, bot, cap, repeat), night)

    @takes(_WHICH)
    def diff(
        self,
        first: str,
        second: str,
        night: int | None = None,
        *,
        bot: str | None = None,
        cap: int | None = None,
        repeat: int = 1,
    ) -> Diff:
        """From the `first` recipe's memory to the `second`'s, after that `night` of the first.

        Example: run.diff("standard", "hexbot")
        """
        ours, theirs = (self._arm(recipe, bot, cap, repeat) for recipe in (first, second))
        before, later = self._memory(ours, night), self._nights_of(theirs)
        if night:
            later = [each for each in later if each.at <= self._night(ours, night).at]
        after = self._memory(theirs, 0 if night == 0 else len(later))
        return shown(Diff, diff(before, after, same_lineage=False))

    @takes(JUDGING + RUNNING)
    def score(
        self,
        probes: "Probes" = (),
        *,
        baselines: bool | None = None,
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
        """Score the memories by `probes`: a file, a frame, a list of rows or texts, or "sample".

        It calls no model, unless `judge` names one; `api_base` is its server. `baselines` adds an
        empty memory, the recent messages and builtin. It is on by default, except that an imported
        experiment's own judge is first asked as it was, so that its recorded replies can answer.

        Example: scores = run.score(bot.probes())
        """
        arguments = dict(locals())
        from dreamlab.api import comparing

        self._require_histories()
        wanted = read_probes(probes, next(iter(self._loaded.inputs.values())).zone)
        scores = self._score_as_recorded(wanted, arguments) if judge else None
        if not scores:
            recipe = comparing.judge_of(self._runtime, judge, api_base, list(self.recipes.values()))
            arguments["baselines"] = baselines is None or baselines
            scores = comparing.scores_of(self._loaded, wanted, recipe, arguments)
        if judge:
            scores._store()
        return scores

    @takes(_ALLOW + RUNNING)
    def rescore(
        self,
        *,
        allow_code: bool = False,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Scores":
        """Judge it again, by the probes and the judge of `scores`. Known replies are not asked for.

        Example: run.rescore().verdict
        """
        options = replaying.RunOptions.among(locals())
        from dreamlab.api import comparing

        if not (scoring := self._scoring(allow_code)):
            raise NotFoundError(f"Experiment {self.id} has no stored scoring. Use run.score.")
        dispatcher = options.dispatcher([comparing.recipe_of(scoring[1])])
        return comparing.rescored(self._loaded, *scoring, dispatcher)

    @takes(_ALLOW + RUNNING)
    def rerun(
        self,
        *,
        allow_code: bool = False,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        executor: Executor | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Experiment":
        """Replay it again as a new experiment, and judge that too if this one has `scores`.

        Known replies are not asked for. `executor` is as for a replay.

        Example: run.rerun().scores
        """
        options = replaying.RunOptions.among(locals())
        from dreamlab.api import comparing

        setups, scoring = self._setups(allow_code), self._scoring(allow_code)
        judges = [comparing.recipe_of(scoring[1])] if scoring else []
        dispatcher = options.dispatcher([*recipes_of(setups), *judges])
        again = Experiment(self._runtime, running.run(self._runtime, setups, self.name, dispatcher))
        if again.error:
            raise RefusedError(f"The rerun, experiment {again.id}, stopped. {again.error}")
        if scoring:
            comparing.rescored(again._loaded, *scoring, dispatcher)
        return again

    def export(self, path: str | Path, histories: bool = True, *, note: str = "") -> Path:
        """Write it as one file at `path`, for `lab.import_experiment`. It says what is private.

        Args:
            histories: With False, the file shows the memories and the scores, but has no message,
                and cannot be rerun.
            note: A sentence to show under the verdict, wherever the file is opened.

        Example:
            run.export("experiment.zip")
        """
        from dreamlab.api import sharing

        return sharing.export(self._runtime, self.id, Path(path).expanduser(), histories, note)

    def overrule(self, probe: str, entry: str, holds: bool | None, bot: str | None = None) -> None:
        """Say whether an entry's text holds the probe of that name. None takes the ruling back.

        It counts in every later scoring of this bot, whichever recipe wrote the entry.

        Example: run.overrule("canoe", "Sold the canoe", holds=False)
        """
        self._require_histories()
        owner_id, text = self._owner_id(bot), split_stamp(entry)[0]
        if holds is not None and not self._loaded.has_entry(owner_id, text):
            raise NotFoundError(f"No memory of this replay has the entry {text[:80]!r}.")
        with self._runtime.store.write() as db:
            experiments.rule(db, owner_id, probe, text, holds)

    @takes(_ALLOW + RUNNING)
    def fork(
        self,
        night: int,
        *,
        of: str | None = None,
        prompt: str | None = None,
        recipe: AnyRecipe | None = None,
        model: str | None = None,
        api_base: str | None = None,
        name: str | None = None,
        allow_code: bool = False,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        executor: Executor | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Experiment":
        """Replay the recipe `of` again, beside a fork that takes another `prompt`, `recipe` or
        `model` from `night` on. Earlier nights come from the cache. `name` names the fork.

        `api_base` is the model's server. `executor` is as for a replay.

        Example: run.fork(5, of="standard", prompt="Keep only preferences.")
        """
        arguments = dict(locals())
        trunk = self._recipe_name(of)
        longest = max(len(each) for arm, each in self._loaded.nights.items() if arm.recipe == trunk)
        if not (isinstance(night, Integral) and 1 <= night <= longest):
            raise InputError(
                f"{trunk} has the nights 1 to {longest}, so it cannot fork at {night}."
            )
        if prompt is None and recipe is None and model is None:
            raise InputError("Give the fork a `prompt` or a `recipe`, or a `model`.")
        if (name := name or f"{trunk} from night {night}") == trunk:
            raise InputError("Give the fork a name of its own.")
        change = DreamOptions(recipe=recipe, prompt=prompt, model=model, api_base=api_base)
        setups = {
            owner_id: forked(self._runtime, setup, trunk, name, int(night), change, allow_code)
            for owner_id, setup in self._setups(allow_code, trunk).items()
        }
        return Experiment(self._runtime, replaying.start(self._runtime, setups, arguments))

    @takes(_WHICH)
    def apply(
        self,
        recipe: str | None = None,
        *,
        bot: str | None = None,
        cap: int | None = None,
        repeat: int = 1,
    ) -> Dream:
        """Append that recipe's versions to the bot's. `bot.restore` of the result undoes it.

        Pinned, user-written and unstamped imported entries stay, and the replay's replace all
        others. It is logged as one dream, and consumes no proposal. Versions get their nights'
        times, unless the memory has changed since the first night. The cutoff advances to the last
        successful night, and never goes back. It is refused if the memory changed since the replay
        began, if the replay stopped early, or if the result would pass the cap.

        Example: dream = run.apply("standard")
        """
        self._require_own()
        arm = self._arm(self._recipe_name(recipe), bot, cap, repeat)
        dream = backfill.apply(self._runtime, self._record, arm, self._nights_of(arm))
        self._record = replace(self._record, status="applied")
        return Dream(self._runtime, dream, self._record.setups[arm.owner_id].persona.name)

    def adopt(self, recipe: str | None = None, bot: str | None = None) -> str:
        """Have the bot dream with that recipe and its model. Returns the name it is saved by.

        Example: run.adopt("terse")
        """
        self._require_own()
        owner_id, name = self._owner_id(bot), self._recipe_name(recipe)
        return adopt(
            self._runtime, owner_id, name, self._record.setups[owner_id].variants[name][-1].recipe
        )

    def rename(self, name: str) -> None:
        """Give it another `name`.

        Example: run.rename("terse against the default")
        """
        if not (name := name.strip()) or not name.isprintable():
            raise InputError("Name the experiment with one line of text.")
        with self._runtime.store.write() as db:
            db.update("experiments", self.id, name=name)
        self.name, self._record = name, replace(self._record, name=name)

    def delete(self) -> None:
        """Delete it. Its replies stay in the cache.

        Example: run.delete()
        """
        running.delete(self._runtime, self.id)

    @cached_property
    def _loaded(self) -> LoadedExperiment:
        return LoadedExperiment.load(self._runtime, self.id)

    def _require_own(self) -> None:
        if self.imported:
            raise RefusedError(
                "An imported experiment has no bot here. To use one of its recipes, save it: "
                'run.recipes[NAME].save(lab.home / "recipes" / "NAME.toml").'
            )

    def _require_histories(self) -> None:
        if not self._record.has_histories:
            raise RefusedError(
                "This experiment was exported without its histories, so it can only be read."
            )

    def _setups(self, allow_code: bool, only: str | None = None) -> dict[int, Setup]:
        """To run again: all of its recipes, or `only` that one."""
        self._require_histories()
        self._runtime.find_code()
        for setup in () if allow_code else self._record.setups.values():
            for name in [only] if only else setup.variants:
                for stage in setup.variants[name]:
                    refuse_untrusted(stage.recipe)
        return self._record.setups

    def _scoring(self, allow_code: bool) -> tuple[dict[int, Judgement], Method] | None:
        """The stored one, to run again."""
        self._require_histories()
        scoring = stored_scoring(self._runtime, self._record)
        named = (scoring[1].matcher, *scoring[1].scorers) if scoring else ()
        if (code := next(filter(is_code, named), None)) and self.imported and not allow_code:
            raise RefusedError(
                f"The imported scoring would run {code!r}. If you trust it, give allow_code=True."
            )
        return scoring

    def _score_as_recorded(
        self, probes: Sequence[Probe], arguments: dict[str, Any]
    ) -> "Scores | None":
        """None unless the judge is the one whose replies were imported, and they are enough."""
        from dreamlab.api import comparing

        _, method = stored_scoring(self._runtime, self._record) or ({}, Method())
        if not (method.model and method.model.recorded and method.judge == arguments["judge"]):
            return None
        if arguments["baselines"] is None:
            arguments = arguments | {"baselines": method.baselines}
        try:
            return comparing.scores_of(self._loaded, probes, comparing.recipe_of(method), arguments)
        except CallError:
            return None

    def _night(self, arm: Arm, number: int) -> Night:
        nights = self._nights_of(arm)
        if not (isinstance(number, Integral) and 1 <= number <= len(nights)):
            raise NotFoundError(f"There is no night {number!r}: {arm.recipe} has {len(nights)}.")
        return nights[number - 1]

    def _memory(self, arm: Arm, night: int | None) -> Memory:
        night = len(self._nights_of(arm)) if night is None else night
        if night == 0:
            return self._record.setups[arm.owner_id].start
        return self._night(arm, night).outcome.after

    def _nights_of(self, arm: Arm) -> list[Night]:
        return (self._loaded.nights if arm in self._loaded.nights else self._loaded.baselines)[arm]

    def _recipe_name(self, name: str | None) -> str:
        return _one_of("recipe", name, list(self.recipes))

    def _owner_id(self, name: str | None) -> int:
        ids = {setup.persona.name: owner_id for owner_id, setup in self._record.setups.items()}
        return ids[_one_of("bot", name, list(ids))]

    def _arm(self, recipe: str | None, bot: str | None, cap: int | None, repeat: int) -> Arm:
        owner_id = self._owner_id(bot)
        setup = self._record.setups[owner_id]
        cap = _one_of("cap", cap, setup.caps)
        if recipe in baselines.NAMES and recipe not in setup.variants:
            return Arm(owner_id, str(recipe), cap, 1)
        repeat = _one_of("repeat", repeat, range(1, setup.repeats + 1))
        return Arm(owner_id, self._recipe_name(recipe), cap, repeat)

    def __repr__(self) -> str:
        return f"<Experiment {self.id} {self.name!r}, {self.status}>"

    def _repr_html_(self) -> str:
        return html.view("experiment", run=self, rows=paging.records(self.overview))


def _one_of(what: str, given: T | None, known: Sequence[T]) -> T:
    if given is None and len(known) == 1:
        return known[0]
    if given is None:
        raise InputError(f"Say which {what}: {', '.join(map(str, known[:20]))}.")
    if given not in known:
        raise NotFoundError(
            f"This replay has no {what} {given!r}. {suggest(str(given), map(str, known))}"
        )
    return given


def run_replay(runtime: Runtime, owner_ids: Sequence[int], arguments: dict[str, Any]) -> Experiment:
    for owner_id in owner_ids if arguments["apply"] else ():
        take_in_edits(runtime, owner_id)
    setups = replaying.setups_of(runtime, owner_ids, arguments)
    run = Experiment(runtime, replaying.start(runtime, setups, arguments))
    if arguments["apply"] and not run.error:
        # One empty history among several is no reason to leave the others unapplied.
        dreamt = [arm.owner_id for arm, nights in run._loaded.nights.items() if nights]
        for owner_id in dreamt or setups:
            run.apply(bot=setups[owner_id].persona.name)
    return run


def estimate_replay(
    runtime: Runtime, owner_ids: Sequence[int], arguments: dict[str, Any]
) -> Estimate:
    setups = replaying.setups_of(runtime, owner_ids, arguments)
    return shown(Estimate, running.estimate(runtime, setups, arguments["progress"]))


def estimate_compare(
    runtime: Runtime, owner_ids: Sequence[int], arguments: dict[str, Any]
) -> Estimate:
    from dreamlab.api.comparing import Plan

    return shown(Estimate, Plan.of(runtime, owner_ids, arguments).estimate())


def estimate_optimize(
    runtime: Runtime, owner_ids: Sequence[int], arguments: dict[str, Any]
) -> Estimate:
    from dreamlab.api.optimizing import Plan

    return shown(Estimate, Plan.of(runtime, owner_ids, arguments).estimate())
