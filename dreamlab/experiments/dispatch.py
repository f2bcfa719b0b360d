"""Many courses at once on any executor, under one budget, paying for no request twice."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import astuple

from dreamlab.errors import CancelledError, RefusedError
from dreamlab.experiments.errands import Attempt, Course, Errand, Result, attempt
from dreamlab.models.cache import ReplyFile
from dreamlab.models.provider import Reply
from dreamlab.models.spending import Amount
from dreamlab.recipe import BUILTIN

_NOTHING = Amount()
_GRACE_SECONDS = 2


class OverBudgetError(RefusedError):
    """The next call could have passed the budget."""


@dataclass
class Runner:
    """A course, the cache that it draws on, and the errand that it waits for."""

    course: Course[object]
    file: ReplyFile
    known: dict[str, Reply]
    sample: int
    errand: Errand | None = None
    paid: Amount = field(default_factory=Amount)

    def resume(self, result: Result | None) -> bool:
        """Returns whether it has another errand."""
        try:
            self.errand = self.course.send(result) if result else next(self.course)
        except StopIteration:
            self.errand = None
        self.paid = _NOTHING
        return self.errand is not None

    def from_cache(self) -> Attempt:
        assert self.errand
        return attempt(self.errand.recipe, self.errand.work, self.known, self.sample, _NOTHING)


class Dispatcher:
    def __init__(self, executor: Executor, budget: Amount, cancel: threading.Event) -> None:
        self._executor = executor
        self._budget = budget
        self._cancel = cancel
        self._stop = threading.Event()
        self._spent = _NOTHING
        self._ready: deque[Runner] = deque()
        # Each needs a reply that another is fetching, or money that others have set aside.
        self._parked: list[Runner] = []
        # With what was set aside for it, and the request that it is fetching.
        self._flying: dict[Future[Attempt], tuple[Runner, Amount, str]] = {}

    def run(self, runners: Sequence[Runner], meanwhile: Callable[[], object]) -> None:
        self._ready.extend(runner for runner in runners if runner.resume(None))
        try:
            while self._ready or self._flying:
                if self._cancel.is_set():
                    raise CancelledError("It was cancelled.")
                for _ in range(len(self._ready)):
                    self._launch(self._ready.popleft())
                timeout = 0 if self._ready else 0.1
                for future in wait(self._flying, timeout, FIRST_COMPLETED).done:
                    self._land(future)
                meanwhile()
        finally:
            self._abandon()

    def _launch(self, runner: Runner) -> None:
        assert runner.errand
        recipe, work = runner.errand.recipe, runner.errand.work
        known, allowance, key = {}, _NOTHING, ""
        if recipe.model.name != BUILTIN:
            tried = runner.from_cache()
            if not tried.refusal:
                return self._go_on(runner, tried.result)
            known, key = tried.reused, tried.missing
            if any(key == fetched for _, _, fetched in self._flying.values()):
                return self._parked.append(runner)
            if not (granted := self._grant(tried.refusal.need, runner)):
                return self._parked.append(runner)
            allowance = granted
        # An event cannot be sent to another process, whose errand then runs to its end.
        cancel = self._stop if isinstance(self._executor, ThreadPoolExecutor) else None
        future = self._executor.submit(
            attempt, recipe, work, known, runner.sample, allowance, cancel
        )
        self._flying[future] = runner, allowance, key
        return None

    def _grant(self, need: Amount, runner: Runner) -> Amount | None:
        """Enough for one call and its retries where the budget has that, else for the call."""
        assert runner.errand
        set_aside = sum((granted for _, granted, _ in self._flying.values()), self._spent)
        for allowance in (need * (1 + runner.errand.recipe.model.retries), need):
            if not (set_aside + allowance).over(self._budget):
                # A figure without a limit must not cut a dream's retries short.
                limits = zip(astuple(allowance), astuple(self._budget), strict=True)
                return Amount(*(share if limit < inf else inf for share, limit in limits))
        if any(granted.calls for _, granted, _ in self._flying.values()):
            return None
        key = (self._spent + need).over(self._budget) or "calls"
        raise OverBudgetError(
            f"The next call could have passed the budget of {getattr(self._budget, key):,g} for "
            f"{key}. Run it again with a higher max_{key}: what was paid for is cached."
        )

    def _land(self, future: Future[Attempt]) -> None:
        runner, _, _ = self._flying.pop(future)
        done = future.result()
        self._keep(runner, done)
        self._ready.extend(self._parked)
        self._parked.clear()
        if done.refusal:
            # Its replies so far are cached now, so it goes on from there with a new allowance.
            self._ready.append(runner)
        else:
            self._go_on(runner, done.result)

    def _keep(self, runner: Runner, done: Attempt) -> None:
        self._spent += done.result.paid
        runner.paid += done.result.paid
        runner.known.update(done.fresh)
        runner.file.add(done.fresh)

    def _go_on(self, runner: Runner, result: Result) -> None:
        if runner.resume(result._replace(paid=runner.paid)):
            self._ready.append(runner)

    def _abandon(self) -> None:
        """Errands under way are called off. The replies that they have had are kept."""
        self._stop.set()
        under_way = [future for future in self._flying if not future.cancel()]
        for future in wait(under_way, _GRACE_SECONDS).done:
            if not future.exception():
                self._keep(self._flying[future][0], future.result())
