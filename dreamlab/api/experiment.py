"""A replay, as stored."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from msgspec.structs import replace

from dreamlab.api import replaying
from dreamlab.api.arguments import announce_waits, refuse_unknown
from dreamlab.api.dream import Dream
from dreamlab.api.replaying import RunOptions
from dreamlab.api.results import Diff, shown
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Memory, split_stamp
from dreamlab.models import estimate as estimating
from dreamlab.probes.files import read_probes
from dreamlab.recipe import BUILTIN, AnyRecipe, Recipe
from dreamlab.records import Profile, Progress
from dreamlab.replay import backfill, running
from dreamlab.replay.adoption import adopt
from dreamlab.replay.setup import forked
from dreamlab.scoring import baselines
from dreamlab.scoring.score import Judge, LoadedExperiment, score
from dreamlab.store import experiments, queries
from dreamlab.store.experiments import Arm, Night, Record
from dreamlab.store.runtime import Runtime
from dreamlab.views import html, leaderboard, paging

if TYPE_CHECKING:
    from pandas import DataFrame

    from dreamlab.api.scores import Scores
    from dreamlab.probes.files import Probes

T = TypeVar("T")


class Which(TypedDict, total=False):
    """`bot` and `cap` are needed where the replay has several. `repeat` counts from 1."""

    bot: str | None
    cap: int | None
    repeat: int


class Estimate(estimating.Estimate):
    def __repr__(self) -> str:
        return leaderboard.estimate(self)


class Experiment:
    """Nights count from 1, and only those on which a recipe dreamt."""

    def __init__(self, runtime: Runtime, record: Record) -> None:
        self._runtime = runtime
        self._record = record
        self.id = record.id
        self.name = record.name
        self.error = record.error

    @property
    def status(self) -> str:
        """`running`, `complete`, `applied`, `interrupted`, or `stopped` by budget or Cancel."""
        return self._record.status

    @property
    def recipes(self) -> dict[str, Recipe]:
        """With their models filled in. Of a fork, the one that it ends on."""
        variants = next(iter(self._record.setups.values())).variants
        return {name: stages[-1].recipe for name, stages in variants.items()}

    @property
    def nights(self) -> "DataFrame":
        return queries.view(self._runtime.store, self._runtime.zone, "nights", experiment=self.id)

    @property
    def changes(self) -> "DataFrame":
        return queries.view(
            self._runtime.store, self._runtime.zone, "night_changes", experiment=self.id
        )

    def night(self, recipe: str, night: int, **which: Unpack[Which]) -> Night:
        """With its `outcome`, and in `calls` its exact requests and replies."""
        arm = self._arm(recipe, which)
        nights = self._nights_of(arm)
        if not (isinstance(night, Integral) and 1 <= night <= len(nights)):
            raise NotFoundError(f"There is no night {night!r}: {recipe} has {len(nights)}.")
        with self._runtime.store.read() as db:
            return replace(
                nights[night - 1], calls=tuple(experiments.calls(db, self.id, arm, int(night)))
            )

    def memory(
        self, recipe: str | None = None, night: int | None = None, **which: Unpack[Which]
    ) -> Memory:
        """After that night: by default the last, and with 0 before the first."""
        arm = self._arm(recipe, which)
        night = len(self._nights_of(arm)) if night is None else night
        if night == 0:
            return self._record.setups[arm.owner_id].start
        return self.night(arm.recipe, night, **which).outcome.after

    def diff(
        self, first: str, second: str, night: int | None = None, **which: Unpack[Which]
    ) -> Diff:
        """From one recipe's memory to the other's, as they stood after that night of the first."""
        before = self.memory(first, night, **which)
        later = self._nights_of(self._arm(second, which))
        if night:
            then = self.night(first, night, **which).at
            later = [each for each in later if each.at <= then]
        after = self.memory(second, 0 if night == 0 else len(later), **which)
        return shown(Diff, diff(before, after, same_lineage=False))

    def score(
        self,
        probes: "Probes" = (),
        *,
        baselines: bool = True,
        judge: str | Recipe | None = None,
        api_base: str | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
    ) -> "Scores":
        """`probes` is a file, a frame, a list of rows or texts, or "sample".

        It calls no model, unless `judge` names one to match entries with probes.
        """
        from dreamlab.api.scores import Scores

        wanted, by = read_probes(probes, self._runtime.zone), None
        if judge:
            recipe = self._judge(judge, api_base)
            by = Judge(recipe, RunOptions.among(locals()).dispatcher([recipe]))
        cards = score(self._loaded, wanted, baselines, by, progress)
        return Scores(self, cards, by.recipe.model.name if by else None, len(wanted))

    def overrule(self, probe: str, entry: str, holds: bool | None, bot: str | None = None) -> None:
        """Say whether an entry's text holds the probe of that name. None takes the ruling back.

        It counts in every later scoring of this bot, whichever recipe wrote the entry.
        """
        owner_id, text = self._owner_id(bot), split_stamp(entry)[0]
        if holds is not None and not self._loaded.has_entry(owner_id, text):
            raise NotFoundError(f"No memory of this replay has the entry {text[:80]!r}.")
        with self._runtime.store.write() as db:
            experiments.rule(db, owner_id, probe, text, holds)

    def fork(
        self,
        night: int,
        *,
        of: str | None = None,
        prompt: str | None = None,
        recipe: AnyRecipe | None = None,
        name: str | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        executor: Executor | None = None,
        concurrency: int | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> "Experiment":
        """Replay the recipe `of` again, beside a fork that takes another prompt or recipe from
        `night` on. Earlier nights come from the cache. `name` names the fork."""
        arguments = dict(locals())
        trunk = self._recipe_name(of)
        longest = max(len(each) for arm, each in self._loaded.nights.items() if arm.recipe == trunk)
        if not (isinstance(night, Integral) and 1 <= night <= longest):
            raise InputError(
                f"{trunk} has the nights 1 to {longest}, so it cannot fork at {night}."
            )
        if prompt is None and recipe is None:
            raise InputError("Give the fork a `prompt` or a `recipe`.")
        if (name := name or f"{trunk} from night {night}") == trunk:
            raise InputError("Give the fork a name of its own.")
        setups = {
            owner_id: forked(
                self._runtime,
                setup,
                trunk,
                name,
                int(night),
                DreamOptions(recipe=recipe, prompt=prompt),
            )
            for owner_id, setup in self._record.setups.items()
        }
        return Experiment(self._runtime, replaying.start(self._runtime, setups, arguments))

    def apply(self, recipe: str | None = None, **which: Unpack[Which]) -> Dream:
        """Append that recipe's versions to the bot's. `bot.restore` of the result undoes it."""
        arm = self._arm(self._recipe_name(recipe), which)
        dream = backfill.apply(self._runtime, self._record, arm, self._nights_of(arm))
        self._record = replace(self._record, status="applied")
        return Dream(self._runtime, dream, self._record.setups[arm.owner_id].persona.name)

    def adopt(self, recipe: str | None = None, bot: str | None = None) -> str:
        """Have the bot dream with that recipe and its model. Returns the name it is saved by."""
        owner_id, name = self._owner_id(bot), self._recipe_name(recipe)
        return adopt(
            self._runtime, owner_id, name, self._record.setups[owner_id].variants[name][-1].recipe
        )

    def delete(self) -> None:
        """Its replies stay in the cache."""
        running.delete(self._runtime, self.id)

    @cached_property
    def _loaded(self) -> LoadedExperiment:
        return LoadedExperiment.load(self._runtime, self.id)

    def _judge(self, judge: str | Recipe, api_base: str | None) -> Recipe:
        """A model that the replay used is asked at the same server."""
        if isinstance(judge, Recipe):
            recipe = settle_recipe(
                self._runtime, Profile(), DreamOptions(recipe=judge, api_base=api_base)
            )
        else:
            used = (each.model for each in self.recipes.values() if each.model.name == judge)
            server = api_base or next((model.api_base for model in used), None)
            recipe = settle_recipe(
                self._runtime, Profile(), DreamOptions(model=judge, api_base=server)
            )
        if recipe.model.name == BUILTIN:
            raise InputError("builtin cannot judge. Name a model, or leave `judge` out.")
        return recipe

    def _nights_of(self, arm: Arm) -> list[Night]:
        return (self._loaded.nights if arm in self._loaded.nights else self._loaded.baselines)[arm]

    def _recipe_name(self, name: str | None) -> str:
        return _one_of("recipe", name, list(self.recipes))

    def _owner_id(self, name: str | None) -> int:
        ids = {setup.persona.name: owner_id for owner_id, setup in self._record.setups.items()}
        return ids[_one_of("bot", name, list(ids))]

    def _arm(self, recipe: str | None, which: Which) -> Arm:
        refuse_unknown(which, Which.__annotations__)
        owner_id = self._owner_id(which.get("bot"))
        setup = self._record.setups[owner_id]
        cap = _one_of("cap", which.get("cap"), setup.caps)
        if recipe in baselines.NAMES and recipe not in setup.variants:
            return Arm(owner_id, str(recipe), cap, 1)
        repeat = _one_of("repeat", which.get("repeat", 1), range(1, setup.repeats + 1))
        return Arm(owner_id, self._recipe_name(recipe), cap, repeat)

    def _overview(self) -> "DataFrame":
        return queries.experiment_overview(self._runtime.store, self._runtime.zone, self.id)

    def __repr__(self) -> str:
        return f"<Experiment {self.id} {self.name!r}, {self.status}>"

    def _repr_html_(self) -> str:
        return html.view("experiment", run=self, rows=paging.records(self._overview()))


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
