"""`builtin` in the shape of a dreamer. It makes no request, and ignores the prompt."""

from dreamlab.dreamers.task import Answer, Task
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.recipe import Recipe


def opening(recipe: Recipe, task: Task) -> list[Json]:
    return []


def headroom(model: ModelInfo) -> int:
    return 0


def dream(recipe: Recipe, task: Task, gateway: Gateway) -> Answer:
    # Its patterns take a while to compile, and most commands never dream.
    from dreamlab.dreamers import builtin

    return builtin.dream(task)
