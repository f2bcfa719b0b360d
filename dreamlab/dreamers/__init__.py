"""From a digest and a memory to edits: one dreamer a file, each behind `Dreamer`."""

from typing import Protocol

from dreamlab.dreamers import json_reply, no_model
from dreamlab.dreamers.task import Answer, Task
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.recipe import BUILTIN, Recipe


class Dreamer(Protocol):
    def opening(self, recipe: Recipe, task: Task) -> list[Json]:
        """The messages of its first request."""

    def dream(self, recipe: Recipe, task: Task, gateway: Gateway) -> Answer: ...


_BY_PROTOCOL: dict[str, Dreamer] = {"json": json_reply}


def dreamer_for(recipe: Recipe) -> Dreamer:
    return no_model if recipe.model.name == BUILTIN else _BY_PROTOCOL[recipe.reply.protocol]
