"""A step of a replay that may call a model. It can be pickled, and done where there is no store."""

import threading
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from dreamlab.errors import DreamlabError
from dreamlab.models.cache import Cache, NotCachedError
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Reply
from dreamlab.models.spending import Amount
from dreamlab.recipe import Recipe
from dreamlab.records import ModelCall

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    recipe: Recipe
    work: Callable[[Gateway], Any]
    # For an estimate: what to go on with in place of the result, and what to expect of the work.
    stand_in: Callable[[], Any]
    calls: int = 1
    reply_tokens: int = 400
    unseen_tokens: int = 0


class StepResult(NamedTuple):
    value: Any
    error: DreamlabError | None = None
    calls: tuple[ModelCall, ...] = ()
    paid: Amount = Amount()


class Attempt(NamedTuple):
    result: StepResult
    # Those that it has had so far, cached or not.
    replies: dict[str, Reply]

    @property
    def missing(self) -> NotCachedError | None:
        """The request at which it stopped."""
        error = self.result.error
        return error if isinstance(error, NotCachedError) else None


# Work that hands out errands, is sent their results, and in the end returns something.
Steps = Generator[Step, StepResult, T]


def attempt(
    recipe: Recipe,
    work: Callable[[Gateway], Any],
    known: Mapping[str, Reply],
    sample: int,
    fetch: bool = False,
    cancel: threading.Event | None = None,
) -> Attempt:
    """An error is returned, not raised, so that the replies that were paid for come back too."""
    cache = Cache(known, sample, fetch)
    gateway = Gateway(recipe.model, recipe.budget, cancel=cancel, cache=cache)
    value, error = None, None
    try:
        value = work(gateway)
    except DreamlabError as failure:
        error = failure
    result = StepResult(value, error, tuple(gateway.calls), gateway.paid)
    return Attempt(result, cache.used)
