"""Long work as a series of steps that may call a model, so that it can be run or only estimated."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from dreamlab.errors import DreamlabError
from dreamlab.models.cache import Replies
from dreamlab.models.gateway import Gateway
from dreamlab.models.spending import Amount
from dreamlab.recipe import Recipe
from dreamlab.records import ModelCall

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    # For its model and its budget.
    recipe: Recipe
    work: Callable[[Gateway], Any]
    # For an estimate: what to go on with in place of the result, and what to expect of the work.
    placeholder: Callable[[], Any]
    calls: int = 1
    reply_tokens: int = 400
    unseen_tokens: int = 0
    # Whether its work cannot be sent to another process.
    is_local: bool = False
    # Whether it repeats work that failed, so that another failure tells nothing new of the model.
    is_retry: bool = False


class StepResult(NamedTuple):
    value: Any
    error: DreamlabError | None = None
    calls: tuple[ModelCall, ...] = ()
    paid: Amount = Amount()


# Work that hands out steps, is sent their results, and in the end returns something.
Steps = Generator[Step, StepResult, T]


@dataclass
class Job:
    """Steps, and the replies that they draw on."""

    steps: Steps[object]
    replies: Replies = field(default_factory=Replies)
    sample: int | str = 1
    # The one that it waits for.
    step: Step | None = None

    def resume(self, result: StepResult | None = None) -> bool:
        """Returns whether it has another step."""
        try:
            self.step = self.steps.send(result) if result else next(self.steps)
        except StopIteration:
            self.step = None
        return self.step is not None


def take(work: Callable[[Gateway], Any], gateway: Gateway) -> StepResult:
    """An error is returned, not raised, so that the calls that were paid for come back too."""
    value, error = None, None
    try:
        value = work(gateway)
    except DreamlabError as failure:
        error = failure
    return StepResult(value, error, tuple(gateway.calls), gateway.paid)
