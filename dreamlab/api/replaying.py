"""The arguments of a replay, as people give them."""

import logging
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import TypedDict

from dreamlab.api.arguments import announce_waits, refuse_unknown
from dreamlab.errors import InputError
from dreamlab.models.catalogue import look_up
from dreamlab.models.spending import Amount
from dreamlab.recipe import Recipe
from dreamlab.records import Progress
from dreamlab.replay import running
from dreamlab.replay.setup import Recipes, ReplayOptions, set_up
from dreamlab.store.experiments import Record, Setup
from dreamlab.store.runtime import Runtime
from dreamlab.times import When

DEFAULT_COST = 10.0

log = logging.getLogger("dreamlab")


class Limits(TypedDict, total=False):
    """A hard budget. Cached replies do not count. `max_cost` is in dollars: 10 unless given."""

    max_calls: int | None
    max_tokens: int | None
    max_cost: float | None


class Running(Limits, total=False):
    """How a replay is run. `executor` is any `concurrent.futures.Executor`, or a Dask client."""

    name: str
    executor: Executor | None
    progress: Progress
    cancel: threading.Event | None


class Replaying(Running, total=False):
    """What is replayed. Several values of `memory_cap` replay each recipe at each."""

    since: When | None
    until: When | None
    version: int | None
    memory_cap: int | Sequence[int] | None
    repeats: int
    model: str | None
    api_base: str | None
    recompact: bool
    apply: bool


def setups_of(
    runtime: Runtime, owner_ids: Sequence[int], recipes: Recipes, options: Replaying
) -> dict[int, Setup]:
    refuse_unknown(options, Replaying.__annotations__)
    caps = options.get("memory_cap")
    wish = ReplayOptions(
        recipes,
        runtime.time(options.get("since")),
        runtime.time(options.get("until")),
        options.get("version"),
        () if caps is None else list(caps) if isinstance(caps, Iterable) else [caps],
        options.get("repeats", 1),
        options.get("model"),
        options.get("api_base"),
        options.get("recompact", False),
        options.get("apply", False),
    )
    return set_up(runtime, owner_ids, wish)


def start(runtime: Runtime, setups: Mapping[int, Setup], options: Running) -> Record:
    variants = [stages for setup in setups.values() for stages in setup.variants.values()]
    budget = budget_of(options, (stage.recipe for stages in variants for stage in stages))
    name = options.get("name") or " vs ".join(next(iter(setups.values())).variants)
    progress = options.get("progress", announce_waits)
    record = running.run(
        runtime, setups, name, budget, options.get("executor"), progress, options.get("cancel")
    )
    if record.error and "progress" not in options:
        log.warning("Experiment %s stopped early. %s", record.id, record.error)
    return record


def budget_of(limits: Limits, recipes: Iterable[Recipe]) -> Amount:
    given = limits.get("max_calls"), limits.get("max_tokens"), limits.get("max_cost")
    if not all(each is None or (isinstance(each, Real) and each >= 0) for each in given):
        raise InputError("max_calls, max_tokens and max_cost must be numbers, 0 or more.")
    calls, tokens, cost = given
    for model in {recipe.model for recipe in recipes} if cost is not None else ():
        if look_up(model).price(0, 0) is None:
            raise InputError(
                f"No price is known for {model.name}, so max_cost could not be kept. Set the "
                "recipe's model.input_price and model.output_price, or limit calls or tokens."
            )
    return Amount(
        math.inf if calls is None else calls,
        math.inf if tokens is None else tokens,
        DEFAULT_COST if cost is None else cost,
    )
