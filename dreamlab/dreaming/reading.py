"""A window as digests that fit the model's context."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from msgspec.structs import replace

from dreamlab.digest.build import build_digest
from dreamlab.digest.contents import Digest
from dreamlab.digest.history import History
from dreamlab.digest.window import Window
from dreamlab.dreamers import dreamer_for
from dreamlab.dreamers.task import Task
from dreamlab.errors import ModelError
from dreamlab.memory.entries import Memory
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import request_tokens
from dreamlab.models.provider import Json
from dreamlab.recipe import Recipe
from dreamlab.records import Persona

# Room for sending a bad reply back with its reason.
_REPAIR_TOKENS = 120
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

    def task(self, digest: Digest) -> Task:
        return Task(self.persona, self.memory, self.cap, digest)

    def request(self, digest: Digest) -> list[Json]:
        return dreamer_for(self.recipe).opening(self.recipe, self.task(digest))


def read(plan: Plan, history: History, model: ModelInfo) -> list[Digest]:
    """Tokens per byte depend on the text, so the byte budget shrinks until the request fits."""
    caps = plan.recipe.digest
    while True:
        digests = [build_digest(history, plan.window, caps, plan.zone, plan.exclude)]
        if model.input_room is None:
            return digests
        blank = Digest(plan.window, digests[0].clock, 0)
        fixed = request_tokens(plan.request(blank))
        room = model.input_room - _REPAIR_TOKENS - fixed
        tokens, size = max((request_tokens(plan.request(d)) - fixed, d.size) for d in digests)
        if tokens <= room:
            return digests
        smaller = int(size * room / max(tokens, 1) * 0.97)
        if smaller < _SMALLEST_DIGEST:
            raise ModelError(
                f"The prompt and the memory take about {fixed:,} of the {model.input_room:,} "
                f"tokens that {plan.recipe.model.name} can read, which leaves no room for a "
                "digest: shorten the prompt, or use a larger context (model.context_tokens)."
            )
        caps = replace(caps, total_bytes=smaller)
