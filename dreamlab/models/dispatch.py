"""Many jobs at once under one budget, paying for no request twice.

A step runs once, on a thread of this process, so the code in it need not be importable or
deterministic. An executor of other processes sends its requests, and runs steps that have no model.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from dreamlab import components
from dreamlab.errors import CallError, CancelledError, ModelError
from dreamlab.models.cache import Cache
from dreamlab.models.gateway import LOADING, Gateway
from dreamlab.models.spending import Amount
from dreamlab.models.steps import Job, Step, StepResult, take
from dreamlab.models.traffic import Traffic
from dreamlab.recipe import Recipe, code_in
from dreamlab.records import Progress, silent
from dreamlab.threads import in_thread

_THREADS = 8
_THREADS_FOR_AN_EXECUTOR = 64
_GRACE_SECONDS = 2
# So many failed steps in a row, retries aside, stop the work: before the first success, and after.
_FAILURES_AT_FIRST = 3
_FAILURES_LATER = 10


class Dispatcher:
    """`run` can be called again and again. The budget covers all of it."""

    def __init__(
        self,
        budget: Amount,
        progress: Progress = silent,
        cancel: threading.Event | None = None,
        executor: Executor | None = None,
        concurrency: int | None = None,
    ) -> None:
        # A Dask client has `submit` too, but futures of its own kind.
        if executor and hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        self.progress = progress
        self._budget = budget
        self._cancel = cancel or threading.Event()
        self._stop = threading.Event()
        self._width = concurrency or (_THREADS_FOR_AN_EXECUTOR if executor else _THREADS)
        self._threads = executor if isinstance(executor, ThreadPoolExecutor) else None
        self._remote = None if self._threads else executor
        self._traffic = Traffic(budget, self._width, self._stop, self._remote)
        self._running: dict[Future[StepResult], Job] = {}
        self._health = _Health()
        self._loading = False

    def affords(self, more: Amount) -> bool:
        return not (self._traffic.spent + more).over(self._budget)

    def run(self, jobs: Sequence[Job], meanwhile: Callable[[], object] = lambda: None) -> None:
        ready = deque(job for job in jobs if job.resume())
        try:
            while ready or self._running:
                if self._cancel.is_set():
                    raise CancelledError("It was cancelled.")
                # A step that is under way may yet show that the model works.
                trouble = self._traffic.over_budget or self._health.verdict()
                if trouble and not self._running:
                    raise trouble
                while ready and not trouble and len(self._running) < self._width:
                    job = ready.popleft()
                    self._running[self._start(job)] = job
                for future in wait(self._running, 0.1, FIRST_COMPLETED).done:
                    job, result = self._running.pop(future), future.result()
                    if self._finish(job, result):
                        ready.append(job)
                if self._loading:
                    self._loading = False
                    self.progress(LOADING)
                meanwhile()
        except BaseException:
            self._stop.set()
            wait([future for future in self._running if not future.cancel()], _GRACE_SECONDS)
            raise

    def _start(self, job: Job) -> Future[StepResult]:
        step = job.step
        assert step
        stays_here = step.is_local or any(map(components.stays_here, code_in(step.recipe)))
        if self._remote and not (step.recipe.model.is_named or stays_here):
            return self._remote.submit(take_without_model, step.recipe, step.work)
        work = partial(self._take, step, Cache(job.replies, job.sample))
        return self._threads.submit(work) if self._threads else in_thread(work)

    def _take(self, step: Step, cache: Cache) -> StepResult:
        recipe = step.recipe
        gateway = Gateway(recipe.model, recipe.budget, self._hear, self._stop, cache, self._traffic)
        result = take(step.work, gateway)
        if gateway.stopped_by:  # A dreamer may have caught it, and gone on without its reply.
            return result._replace(value=None, error=gateway.stopped_by)
        if result.error:
            cache.forget_unusable()
        return result

    def _hear(self, step: str) -> None:
        """A user's `progress` is called only on their own thread."""
        self._loading |= step == LOADING

    def _finish(self, job: Job, result: StepResult) -> bool:
        """Returns whether the job is not over. One that ran out of budget stays where it was."""
        assert job.step
        if result.error and not isinstance(result.error, ModelError) and self._traffic.over_budget:
            return True
        self._health.note(job.step, result)
        return job.resume(result)


def take_without_model(recipe: Recipe, work: Callable[[Gateway], Any]) -> StepResult:
    return take(work, Gateway(recipe.model, recipe.budget))


class _Health:
    """Whether each model works. Bad replies count only until its first good one."""

    def __init__(self) -> None:
        self._proven: set[object] = set()
        self._failures: Counter[object] = Counter()
        self._last_error: dict[object, ModelError] = {}

    def note(self, step: Step, result: StepResult) -> None:
        model = step.recipe.model
        key, error = (model.name, model.api_base), result.error
        if model.recorded and not isinstance(error, CallError):
            return  # It failed where it was recorded, and the work went on.
        unusable = key not in self._proven and bool(result.calls and result.calls[-1].error)
        if isinstance(error, CallError) or (isinstance(error, ModelError) and unusable):
            self._failures[key] += not step.is_retry
            self._last_error[key] = error
        elif result.paid.calls and not error:
            self._proven.add(key)
            del self._failures[key]

    def verdict(self) -> ModelError | None:
        for key, failures in self._failures.items():
            if getattr(self._last_error[key], "is_fatal", False):
                return self._last_error[key]
            if failures >= (_FAILURES_LATER if key in self._proven else _FAILURES_AT_FIRST):
                return ModelError(
                    f"The model failed {failures} times in a row, so the work was stopped. "
                    f"{self._last_error[key]}"
                )
        return None
