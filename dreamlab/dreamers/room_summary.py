"""A room's dream: one call, whose summary becomes the room memory."""

import msgspec
from msgspec import Struct

from dreamlab.dreamers import wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.repair import REPAIR_TOKENS, ask
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.by_hand import rewritten
from dreamlab.memory.edits import unsafe
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.recipe import Recipe

_FORMAT = """\
Reply with one JSON object and nothing else. Its one key, "summary", holds the whole new room \
memory as text, one statement a line."""


class _Reply(Struct):
    summary: str


def opening(recipe: Recipe, task: Task) -> list[Json]:
    return opening_messages(recipe, task, _FORMAT)


def headroom(model: ModelInfo) -> int:
    return REPAIR_TOKENS


def dream(recipe: Recipe, task: Task, gateway: Gateway) -> Answer:
    schema = wire.object_schema(["summary"], summary={"type": "string"})
    messages = opening(recipe, task)
    return ask(gateway, messages, schema, lambda text: _read(text, task), recipe.reply.repairs)


def _read(text: str, task: Task) -> Answer:
    summary = wire.read_reply(text, _Reply).summary.strip()
    if not summary and (task.memory.entries or task.digest.transcripts):
        raise wire.UnusableReplyError("its summary is empty")
    if objection := unsafe(summary):
        raise wire.UnusableReplyError(objection)
    memory = rewritten(task.memory, summary)
    if dropped := [e for e in task.memory.entries if e.pinned and e not in memory.entries]:
        memory = msgspec.structs.replace(memory, entries=(*dropped, *memory.entries))
    wire.require_fit(task, memory)
    return Answer((), summary, rewrite=memory)
