"""The arguments of a replay, as people give them."""

import logging
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from dreamlab.api.arguments import announce_waits
from dreamlab.errors import InputError
from dreamlab.models.catalogue import look_up
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.spending import Amount
from dreamlab.recipe import Recipe
from dreamlab.records import Progress
from dreamlab.replay import running
from dreamlab.replay.setup import ReplayOptions, recipes_of, set_up
from dreamlab.store.experiments import Record, Setup
from dreamlab.store.runtime import Runtime

DEFAULT_COST = 10.0
LIMITS = ("max_calls", "max_tokens", "max_cost")

log = logging.getLogger("dreamlab")


@dataclass(frozen=True)
class RunOptions:
    """How work that calls a model is run. The limits leave cached replies out."""

    max_calls: float | None = None
    max_tokens: float | None = None
    max_cost: float | None = None
    executor: Executor | None = None
    concurrency: int | None = None
    progress: Progress = announce_waits
    cancel: threading.Event | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "RunOptions":
        return cls(**_fields_among(cls, arguments))

    def dispatcher(self, recipes: Iterable[Recipe]) -> Dispatcher:
        """One budget for all that it runs with these recipes' models."""
        calls, tokens, cost = limits = self.max_calls, self.max_tokens, self.max_cost
        if not all(each is None or (isinstance(each, Real) and each >= 0) for each in limits):
            raise InputError("max_calls, max_tokens and max_cost must be numbers, 0 or more.")
        width: object = 1 if self.concurrency is None else self.concurrency
        if not (isinstance(width, Integral) and 1 <= int(width) <= 512):
            raise InputError("concurrency must be a whole number from 1 to 512.")
        for model in {recipe.model for recipe in recipes} if cost is not None else ():
            if look_up(model).price(0, 0) is None:
                raise InputError(
                    f"No price is known for {model.name}, so max_cost could not be kept. Set the "
                    "recipe's model.input_price and model.output_price, or limit calls or tokens."
                )
        budget = Amount(
            math.inf if calls is None else calls,
            math.inf if tokens is None else tokens,
            DEFAULT_COST if cost is None else cost,
        )
        return Dispatcher(budget, self.progress, self.cancel, self.executor, self.concurrency)


def setups_of(
    runtime: Runtime, owner_ids: Sequence[int], arguments: Mapping[str, Any]
) -> dict[int, Setup]:
    caps = arguments.get("memory_cap")
    read = {
        "since": runtime.time(arguments.get("since")),
        "until": runtime.time(arguments.get("until")),
        "caps": () if caps is None else list(caps) if isinstance(caps, Iterable) else [caps],
        "backfill": arguments.get("apply", False),
    }
    options = ReplayOptions(**_fields_among(ReplayOptions, arguments) | read)
    return set_up(runtime, owner_ids, options)


def start(runtime: Runtime, setups: Mapping[int, Setup], arguments: Mapping[str, Any]) -> Record:
    dispatcher = RunOptions.among(arguments).dispatcher(recipes_of(setups))
    record = running.run(runtime, setups, name_of(setups, arguments), dispatcher)
    if record.error and dispatcher.progress is announce_waits:
        log.warning("Experiment %s stopped early. %s", record.id, record.error)
    return record


def name_of(setups: Mapping[int, Setup], arguments: Mapping[str, Any]) -> str:
    return arguments.get("name") or " vs ".join(next(iter(setups.values())).variants)


def _fields_among(kind: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: arguments[each.name] for each in fields(kind) if each.name in arguments}
