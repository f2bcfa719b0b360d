"""From a digest and a memory to edits: one dreamer a file, each behind `Dreamer`."""

from typing import Protocol

from dreamlab.dreamers import json_reply, no_model, room_summary, tool_calls
from dreamlab.dreamers.task import Answer, Task
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.recipe import BUILTIN, Recipe
from dreamlab.records import Persona


class Dreamer(Protocol):
    def opening(self, recipe: Recipe, task: Task) -> list[Json]:
        """The messages of its first request."""

    def headroom(self, model: ModelInfo) -> int:
        """The tokens by which its later requests may be longer."""

    def dream(self, recipe: Recipe, task: Task, gateway: Gateway) -> Answer: ...


_BY_PROTOCOL: dict[str, Dreamer] = {"json": json_reply, "tools": tool_calls}


def dreamer_for(recipe: Recipe, persona: Persona) -> Dreamer:
    if recipe.model.name == BUILTIN:
        return no_model
    return room_summary if persona.room else _BY_PROTOCOL[recipe.reply.protocol]
