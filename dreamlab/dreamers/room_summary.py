"""A room's dream: one call, whose summary becomes the room memory."""

import msgspec
from msgspec import Struct

from dreamlab.dreamers import wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.repair import REPAIR_TOKENS, ask
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.by_hand import rewritten
from dreamlab.memory.edits import unsafe
from dreamlab.memory.entries import split_stamp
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
    # Stamps are not a model's to write. A line that is carried over keeps the one it had.
    lines = [split_stamp(line)[0] for line in wire.read_reply(text, _Reply).summary.splitlines()]
    summary = "\n".join(dict.fromkeys(filter(None, lines)))
    if not summary and (task.memory.entries or task.digest.transcripts):
        raise wire.UnusableReplyError("its summary is empty")
    # What a person wrote was never scanned, and must not fail every dream that keeps it.
    known = {entry.text for entry in task.memory.entries}
    if objection := unsafe("\n".join(line for line in lines if line not in known)):
        raise wire.UnusableReplyError(objection)
    memory = rewritten(task.memory, summary)
    if dropped := [e for e in task.memory.entries if e.pinned and e not in memory.entries]:
        memory = msgspec.structs.replace(memory, entries=(*dropped, *memory.entries))
    wire.require_fit(task, memory)
    return Answer((), summary, rewrite=memory)
