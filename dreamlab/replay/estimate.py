"""What a replay would take, worked out without a model call."""

from collections.abc import Mapping

from msgspec import Struct

from dreamlab.models.catalogue import look_up
from dreamlab.models.steps import Step, StepResult
from dreamlab.recipe import BUILTIN
from dreamlab.records import Progress
from dreamlab.replay.running import runners_of
from dreamlab.store.experiments import Record, Setup
from dreamlab.store.runtime import Runtime


class Estimate(Struct):
    """Of what is not cached, if no reply has to be sent back. A cost is None where unknown."""

    nights: int = 0
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    # With every reply at its greatest length.
    most_cost: float | None = 0.0


def estimate(runtime: Runtime, setups: Mapping[int, Setup], progress: Progress) -> Estimate:
    """Each arm is followed through the cache, and from there as if no dream changed anything."""
    total = Estimate()

    def count_night(*_: object) -> None:
        total.nights += 1
        progress(f"Estimating: {total.nights:,} nights so far")

    record = Record(0, "", runtime.now(), "running", None, dict(setups))
    # Arms that have sent the same requests all along are paid for once.
    trails: set[int] = set()
    for runner in runners_of(runtime, record, count_night):
        trail = hash(runner.file.path)
        runner.resume(None)
        while step := runner.step:
            tried = None if step.recipe.model.name == BUILTIN else runner.from_cache()
            total.cached_calls += len(tried.result.calls) if tried else 0
            if (
                tried
                and tried.missing
                and (trail := hash((trail, tried.missing.key))) not in trails
            ):
                trails.add(trail)
                calls = max(1, step.calls - len(tried.result.calls))
                _add(total, step, calls, tried.missing.input_tokens)
            runner.resume(
                tried.result if tried and not tried.missing else StepResult(step.stand_in())
            )
    return total


def _add(total: Estimate, step: Step, calls: int, request_tokens: int) -> None:
    model = look_up(step.recipe.model)
    read = calls * (request_tokens + step.unseen_tokens)
    written = calls * min(step.reply_tokens, model.max_output)
    total.calls += calls
    total.input_tokens += read
    total.output_tokens += written
    total.cost = _plus(total.cost, model.price(read, written))
    total.most_cost = _plus(total.most_cost, model.price(read, calls * model.longest_reply))


def _plus(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a + b
