"""What some jobs would take, worked out without a model call."""

from collections.abc import Iterable

from msgspec import Struct

from dreamlab.models.cache import Cache
from dreamlab.models.catalogue import look_up
from dreamlab.models.gateway import Gateway
from dreamlab.models.steps import Job, StepResult, take
from dreamlab.recipe import ModelSettings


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
    # What makes the work pointless.
    warnings: list[str] = []

    def add(self, settings: ModelSettings, calls: int, read: int, written: int) -> None:
        """So many more calls, with the tokens of each."""
        model = look_up(settings)
        read, written = calls * read, calls * min(written, model.max_output)
        self.calls += calls
        self.input_tokens += read
        self.output_tokens += written
        self.cost = _plus(self.cost, model.price(read, written))
        self.most_cost = _plus(self.most_cost, model.price(read, calls * model.longest_reply))

    def add_times(self, other: "Estimate", times: float) -> None:
        for name in ("nights", "calls", "input_tokens", "output_tokens"):
            setattr(self, name, getattr(self, name) + round(times * getattr(other, name)))
        self.cost = _plus(self.cost, other.cost and other.cost * times)
        self.most_cost = _plus(self.most_cost, other.most_cost and other.most_cost * times)

    def add_jobs(self, jobs: Iterable[Job]) -> None:
        """Each is followed through the cache, and from there with its steps' placeholders."""
        # Jobs that have sent the same requests all along are paid for once.
        trails: set[int] = set()
        for job in jobs:
            trail = hash(job.replies.path)
            job.resume()
            while step := job.step:
                recipe, cache = step.recipe, Cache(job.replies, job.sample, offline=True)
                if not recipe.model.is_named:
                    job.resume(StepResult(step.placeholder()))
                    continue
                result = take(step.work, Gateway(recipe.model, recipe.budget, cache=cache))
                self.cached_calls += len(result.calls)
                calls = max(1, step.calls - len(result.calls) - len(cache.missing) + 1)
                for key, _, tokens in cache.missing:
                    if (trail := hash((trail, key))) not in trails:
                        trails.add(trail)
                        self.add(
                            recipe.model, calls, tokens + step.unseen_tokens, step.reply_tokens
                        )
                job.resume(StepResult(step.placeholder()) if cache.missing else result)


def _plus(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a + b
