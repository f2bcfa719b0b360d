"""A window as digests that fit the model's context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from msgspec.structs import replace

from dreamlab.digest.build import build_digest
from dreamlab.digest.contents import Digest
from dreamlab.digest.history import History
from dreamlab.digest.sweep import sweep
from dreamlab.digest.window import Window
from dreamlab.dreamers import json_reply, tool_calls
from dreamlab.dreamers.task import Task
from dreamlab.dreaming.engine import consolidate
from dreamlab.errors import ModelError
from dreamlab.memory.entries import Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import Gateway, request_tokens
from dreamlab.models.model import REPAIR_TOKENS
from dreamlab.models.provider import Json
from dreamlab.recipe import DigestCaps, Recipe
from dreamlab.records import Persona

_SMALLEST_DIGEST = 400


@dataclass(frozen=True)
class Plan:
    """All that decides a dream, apart from the history. The recipe names its model."""

    recipe: Recipe
    persona: Persona
    memory: Memory
    cap: int
    window: Window
    zone: tzinfo
    exclude: Sequence[str] = ()
    # Whether the history is to be read as it stood at the window's end.
    as_then: bool = False

    def task(self, digest: Digest) -> Task:
        return Task(self.persona, self.memory, max(self.cap, self.memory.size), digest, self.recipe)

    def work(self, digests: Sequence[Digest]) -> Callable[[Gateway], Outcome]:
        """The dream itself, in a form that can be pickled."""
        return partial(consolidate, self.task(digests[0]), digests, self.cap)

    def request(self, digest: Digest) -> list[Json]:
        """What the digest is sized by. A dreamer is not run just to be measured."""
        opening = tool_calls.opening if self._uses_tools else json_reply.opening
        return opening(self.task(digest))

    def headroom(self, model: ModelInfo) -> int:
        """The tokens by which later requests may be longer than the first."""
        return tool_calls.headroom(model) if self._uses_tools else REPAIR_TOKENS

    @property
    def _uses_tools(self) -> bool:
        name = self.recipe.dreamer or self.recipe.reply.protocol
        return name == "tools" and not self.persona.room


def read(plan: Plan, history: History, model: ModelInfo) -> list[Digest]:
    """Tokens per byte depend on the text, so the byte budget shrinks until the requests fit."""
    caps = plan.recipe.digest
    while True:
        digests = _digests(plan, history, caps)
        if model.input_room is None:
            return digests
        fixed = request_tokens(plan.request(Digest(plan.window, digests[0].clock, 0)))
        spare = model.input_room - plan.headroom(model) - fixed
        if len(digests) > 1:
            # Later passes show a memory that may have grown to its cap, at worst by a token a
            # character. A small context cannot spare that; the gateway checks each request anyway.
            spare -= max(0, min(plan.cap - plan.memory.size, spare // 2))
        tokens, size = max((request_tokens(plan.request(d)) - fixed, d.size) for d in digests)
        if tokens <= spare:
            return digests
        smaller = int(size * spare / max(tokens, 1) * 0.97)
        if smaller < _SMALLEST_DIGEST:
            raise ModelError(
                f"The prompt and the memory take about {fixed:,} of the "
                f"{model.input_room:,} tokens that {plan.recipe.model.name} can read, which leaves "
                "no room for a digest: shorten the prompt, or use a larger context."
            )
        caps = replace(caps, total_bytes=smaller)


def _digests(plan: Plan, history: History, caps: DigestCaps) -> list[Digest]:
    single = build_digest(history, plan.window, caps, plan.zone, plan.exclude)
    lost = [e for e in single.omissions if e.what == "conversation" and e.reason != "excluded"]
    if not (caps.sweep and lost):
        return [single]
    # Checked before the whole window is loaded, which could be years of it.
    fewest_passes = sum(each.characters for each in lost) // caps.total_bytes
    if plan.recipe.model.is_named and fewest_passes > plan.recipe.budget.calls:
        raise ModelError(
            f"This sweep needs at least {fewest_passes:,} calls, over the budget of "
            f"{plan.recipe.budget.calls}: raise budget.calls, or pick a shorter window."
        )
    return sweep(history, plan.window, caps, plan.zone, plan.exclude)
