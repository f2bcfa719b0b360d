"""From what a researcher asked for, and the store as it stands, to the worlds to replay."""

import dataclasses
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from dreamlab.bots.rooms import dreaming_profile
from dreamlab.dreaming.planning import DreamOptions, persona_of, settle_recipe
from dreamlab.errors import InputError
from dreamlab.memory.entries import Memory
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import AnyRecipe, Recipe
from dreamlab.records import Profile
from dreamlab.replay.backfill import kept_entries, pinned
from dreamlab.replay.history import is_excluded
from dreamlab.replay.nights import ReplayInput
from dreamlab.store import dreams, marks, owners, past, versions
from dreamlab.store.experiments import BASELINES, Setup, Stage
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import find_zone

Recipes = Mapping[str, AnyRecipe] | Sequence[AnyRecipe] | AnyRecipe | None

MOST_ARMS = 10_000
# So that other processes need not wait for all.
_HISTORIES_A_TRANSACTION = 50


@dataclass(frozen=True)
class ReplayOptions:
    recipes: Recipes = None
    since: datetime | None = None
    until: datetime | None = None
    version: int | None = None
    caps: Sequence[int] = ()
    repeats: int = 1
    model: str | None = None
    api_base: str | None = None
    recompact: bool = False
    backfill: bool = False
    cache: bool = True
    subject: Literal["dreams", "compaction"] = "dreams"
    guard: bool = False


def set_up(runtime: Runtime, owner_ids: Sequence[int], options: ReplayOptions) -> dict[int, Setup]:
    for name, numbers in {"memory_cap": options.caps, "repeats": [options.repeats]}.items():
        if not all(isinstance(n, Integral) and 1 <= n <= 1_000_000 for n in numbers):
            raise InputError(f"{name} must be a whole number from 1 to 1,000,000.")
    if not isinstance(options.version, Integral | None):
        raise InputError("version must be the number of one of the memory's versions.")
    if options.subject not in ("dreams", "compaction"):
        raise InputError('subject must be "dreams" or "compaction".')
    if not owner_ids:
        raise InputError("There is no bot to replay. Import some logs first.")
    variants = cache(partial(_variants, runtime, options))
    with runtime.store.read() as db:
        arrivals = db.last_id("messages")
        setups = {n: _setup(runtime, db, n, options, variants, arrivals) for n in owner_ids}
    if len({tuple(setup.variants) for setup in setups.values()}) > 1:
        raise InputError("These bots have different recipes. Name the ones to replay.")
    arms = sum(len(each.variants) * len(each.caps) * each.repeats for each in setups.values())
    if arms > MOST_ARMS:
        raise InputError(
            f"Histories, recipes, caps and repeats make {arms:,} runs; the limit is {MOST_ARMS:,}."
        )
    if len({setup.persona.name for setup in setups.values()}) < len(setups):
        raise InputError("A bot and a room of the same name cannot be replayed together.")
    if options.backfill and arms > len(setups):
        raise InputError(
            "Only a replay of one recipe, at one cap and without repeats, can be applied."
        )
    return setups


def forked(
    runtime: Runtime,
    setup: Setup,
    trunk: str,
    name: str,
    night: int,
    change: DreamOptions,
    allow_code: bool,
) -> Setup:
    """The trunk, and beside it a branch. A recipe that names no model goes on with the trunk's."""
    check_name(name)
    stages = setup.variants[trunk]
    then = [stage.recipe for stage in stages if stage.first_night <= night][-1]
    profile = Profile(then.model.name or BUILTIN, then.model.api_base)
    given = runtime.recipe(change.recipe or then, allow_code)
    options = dataclasses.replace(change, recipe=given)
    recipe = settle_recipe(
        runtime, Profile() if then.model.recorded else profile, options, setup.persona.room
    )
    # A recorded model stays so, since its name would otherwise be looked up here and called.
    if (model := given.model if given.model.name else then.model).recorded and not change.model:
        recipe = replace(recipe, model=model)
    branch = (*(stage for stage in stages if stage.first_night < night), Stage(night, recipe))
    return replace(setup, variants={trunk: stages, name: branch})


def load_inputs(runtime: Runtime, setups: Mapping[int, Setup]) -> dict[int, ReplayInput]:
    inputs: dict[int, ReplayInput] = {}
    listed = list(setups.items())
    for first in range(0, len(listed), _HISTORIES_A_TRANSACTION):
        some = listed[first : first + _HISTORIES_A_TRANSACTION]
        with runtime.store.read() as db:
            histories = past.load(db, {n: (setup.since, setup.arrivals) for n, setup in some})
            inputs |= {n: _input(runtime, db, n, setup, histories[n]) for n, setup in some}
    return inputs


def _input(
    runtime: Runtime, db: Session, owner_id: int, setup: Setup, history: past.HistorySnapshot
) -> ReplayInput:
    settings = setup.settings or runtime.workspace.settings
    zone = find_zone(settings.timezone)
    if setup.origin:
        for imported in marks.get(db, owner_id, "history", past.ImportedHistory).values():
            return ReplayInput(setup, *imported, settings, zone)
    # An imported conversation was compacted by the agent that had it, and is never live here.
    own = [t.id for t in history.talks.values() if setup.recompact or not t.imported]
    limits = [stage.recipe.compaction for stages in setup.variants.values() for stage in stages]
    shortest = [0 if each.max_tokens else each.max_messages for each in limits if each.enabled]
    # No dream reads the summaries of an excluded conversation, and a room's own dream reads none.
    wanted = [n for n in own if not is_excluded(history.talks[n], setup.exclude)]
    sides = {}
    if wanted and shortest and not setup.persona.room:
        sides = past.sides(db, owner_id, wanted, min(shortest), setup.since)
    return ReplayInput(setup, history, set(own), sides, settings, zone)


def _variants(
    runtime: Runtime,
    options: ReplayOptions,
    own_recipe: str,
    model: str,
    api_base: str | None,
) -> dict[str, tuple[Stage, ...]]:
    """For every bot that has this recipe, model and server."""
    profile, variants = Profile(model, api_base), dict[str, tuple[Stage, ...]]()
    for name, recipe in _named(runtime, options.recipes or own_recipe).items():
        order = DreamOptions(recipe=recipe, model=options.model, api_base=options.api_base)
        variants[name] = (Stage(1, settle_recipe(runtime, profile, order)),)
    return variants


def _setup(
    runtime: Runtime,
    db: Session,
    owner_id: int,
    options: ReplayOptions,
    variants_for: Callable[..., dict[str, tuple[Stage, ...]]],
    arrivals: int,
) -> Setup:
    owner = owners.get(db, owner_id)
    profile = dreaming_profile(db, owner)
    variants = variants_for(profile.recipe, profile.model, profile.api_base)
    latest = versions.latest(db, owner_id)
    start, since = Memory(), options.since
    if options.version is not None:
        start = versions.get(db, owner_id, options.version).memory
        since = since or dreams.cutoff_at(db, owner_id, options.version)
    if options.backfill:
        if max(options.caps, default=0) > owner.profile.memory_cap:
            raise InputError(
                f"A larger memory than {owner.name}'s cap of {owner.profile.memory_cap:,} could "
                "not be applied. Raise that cap first."
            )
        start = pinned(start, kept_entries(db, owner), latest.memory.next_id)
    until = min(options.until or runtime.now(), runtime.now())
    if options.since and options.since >= until:
        raise InputError("The replay starts at or after its end. Give an earlier start.")
    return Setup(
        variants,
        tuple(dict.fromkeys(map(int, options.caps))) or (owner.profile.memory_cap,),
        int(options.repeats),
        persona_of(db, owner),
        start,
        since,
        until,
        owner.profile.exclude,
        owner.profile.schedule or profile.schedule,
        options.recompact or options.subject == "compaction",
        latest.number,
        arrivals,
        "" if options.cache else secrets.token_hex(4),
        options.subject,
        replace(runtime.workspace.settings, models={}),
        guard=bool(options.guard),
    )


def check_name(name: object) -> None:
    if not (isinstance(name, str) and name.strip()):
        raise InputError("Name each recipe with some text.")
    if name in BASELINES:
        raise InputError(f"{name} is the name of a baseline. Give the recipe another.")


def _named(runtime: Runtime, recipes: Recipes) -> dict[str, Recipe]:
    if isinstance(recipes, Mapping):
        named = [(name, runtime.recipe(recipe)) for name, recipe in recipes.items()]
    else:
        is_one = isinstance(recipes, Recipe | str | Path) or callable(recipes)
        listed: Any = [recipes] if is_one else recipes or ()
        named = [(recipe.name, recipe) for recipe in map(runtime.recipe, listed)]
    for name, _ in named:
        check_name(name)
    if len(dict(named)) < len(named):
        raise InputError(
            "Two of the recipes have the same name. Rename one, or give {name: recipe}."
        )
    return dict(named)


def recipes_of(setups: Mapping[int, Setup]) -> list[Recipe]:
    variants = (stages for setup in setups.values() for stages in setup.variants.values())
    return [stage.recipe for stages in variants for stage in stages]
