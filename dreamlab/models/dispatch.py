"""Many courses at once on any executor, under one budget, paying for no request twice.

An errand is first tried here, on cached replies alone. It goes to the executor to fetch the one
request that it lacks, and comes back when it is done or lacks another.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.errors import CancelledError, RefusedError
from dreamlab.models.cache import ReplyFile
from dreamlab.models.gateway import LOADING
from dreamlab.models.provider import Reply, is_loaded
from dreamlab.models.spending import Amount
from dreamlab.models.steps import Attempt, Step, StepResult, Steps, attempt
from dreamlab.recipe import BUILTIN
from dreamlab.records import Progress

_MOST_IN_FLIGHT = 512
_GRACE_SECONDS = 2
# A server that has left so many requests in a row unanswered gets one try for each further one.
_SILENCES = 5


class OverBudgetError(RefusedError):
    """The next call could have passed the budget."""


@dataclass
class Runner:
    """A course, the cache that it draws on, and the errand that it waits for."""

    steps: Steps[object]
    file: ReplyFile
    known: dict[str, Reply]
    sample: int
    step: Step | None = None
    # How far the errand has come, and what has been paid for it.
    tried: Attempt | None = None
    paid: Amount = field(default_factory=Amount)
    silences: int = 0

    def resume(self, result: StepResult | None) -> bool:
        """Returns whether it has another errand."""
        try:
            self.step = self.steps.send(result) if result else next(self.steps)
        except StopIteration:
            self.step = None
        self.tried, self.paid = None, Amount()
        return self.step is not None

    def from_cache(self) -> Attempt:
        assert self.step
        missing = self.tried and self.tried.missing
        if not (self.tried and missing) or missing.key in self.known:
            self.tried = attempt(self.step.recipe, self.step.work, self.known, self.sample)
        return self.tried


class _Flight(NamedTuple):
    runner: Runner
    # Of the request that it fetches.
    key: str | None
    set_aside: Amount


class Dispatcher:
    def __init__(
        self, executor: Executor, budget: Amount, progress: Progress, cancel: threading.Event
    ) -> None:
        self._executor = executor
        self._budget = budget
        self._progress = progress
        self._cancel = cancel
        self._stop = threading.Event()
        self._spent = Amount()
        self._set_aside = Amount()
        self._ready: deque[Runner] = deque()
        # Each needs a reply that another is fetching, or money that others have set aside.
        self._parked: list[Runner] = []
        self._flying: dict[Future[Attempt], _Flight] = {}
        self._fetching: set[str | None] = set()

    def run(self, runners: Sequence[Runner], meanwhile: Callable[[], object]) -> None:
        self._ready.extend(runner for runner in runners if runner.resume(None))
        try:
            while self._ready or self._flying:
                if self._cancel.is_set():
                    raise CancelledError("It was cancelled.")
                for _ in range(self._launchable()):
                    self._launch(self._ready.popleft())
                timeout = 0 if self._launchable() else 0.1
                for future in wait(self._flying, timeout, FIRST_COMPLETED).done:
                    self._land(future)
                meanwhile()
        finally:
            self._abandon()

    def _launchable(self) -> int:
        return min(len(self._ready), _MOST_IN_FLIGHT - len(self._flying))

    def _launch(self, runner: Runner) -> None:
        assert runner.step
        recipe, work = runner.step.recipe, runner.step.work
        if recipe.model.name == BUILTIN:
            future = self._executor.submit(attempt, recipe, work, {}, runner.sample)
            self._flying[future] = _Flight(runner, None, Amount())
            return
        tried = runner.from_cache()
        if not (missing := tried.missing):
            self._go_on(runner, tried.result)
            return
        wanted = 1 if runner.silences >= _SILENCES else 1 + recipe.model.retries
        if missing.key in self._fetching or not (tries := self._affordable(missing.most, wanted)):
            self._parked.append(runner)
            return
        if not (is_loaded() or self._spent.calls or self._fetching):
            self._progress(LOADING)
        recipe = replace(recipe, model=replace(recipe.model, retries=tries - 1))
        # An event cannot be sent to another process, whose call then runs to its end.
        cancel = self._stop if isinstance(self._executor, ThreadPoolExecutor) else None
        future = self._executor.submit(
            attempt, recipe, work, tried.replies, runner.sample, True, cancel
        )
        self._flying[future] = flight = _Flight(runner, missing.key, missing.most * tries)
        self._fetching.add(flight.key)
        self._set_aside += flight.set_aside

    def _affordable(self, most: Amount, wanted: int) -> int:
        """All the tries, or none while others may leave money over, or as many as still fit."""
        for tries in range(wanted, 0, -1):
            if not (key := (self._spent + self._set_aside + most * tries).over(self._budget)):
                return tries
            if self._fetching:
                return 0
        assert key
        raise OverBudgetError(
            f"The next call could have passed the budget of {getattr(self._budget, key):,.12g} for "
            f"{key}. Run it again with a higher max_{key}: what was paid for is cached."
        )

    def _land(self, future: Future[Attempt]) -> None:
        runner, key, _ = self._flying.pop(future)
        self._fetching.discard(key)
        self._set_aside = sum((flight.set_aside for flight in self._flying.values()), Amount())
        runner.tried = done = future.result()
        self._keep(runner, done)
        runner.silences = 0 if key in done.replies else runner.silences + bool(key)
        self._ready.extend(self._parked)
        self._parked.clear()
        if done.missing:
            self._ready.append(runner)
        else:
            self._go_on(runner, done.result)

    def _keep(self, runner: Runner, done: Attempt) -> None:
        self._spent += done.result.paid
        runner.paid += done.result.paid
        fresh = {key: reply for key, reply in done.replies.items() if key not in runner.known}
        runner.known.update(fresh)
        runner.file.add(fresh)

    def _go_on(self, runner: Runner, result: StepResult) -> None:
        if runner.resume(result._replace(paid=runner.paid)):
            self._ready.append(runner)

    def _abandon(self) -> None:
        """Calls under way are called off. A reply that still comes in time is kept."""
        self._stop.set()
        under_way = [future for future in self._flying if not future.cancel()]
        for future in wait(under_way, _GRACE_SECONDS).done:
            if not future.exception():
                self._keep(self._flying[future].runner, future.result())
