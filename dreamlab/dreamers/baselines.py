"""Two simple ways to keep a memory, for other dreamers to be measured against."""

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.dreamers import wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.edits import FULL, Edit
from dreamlab.models import schemas
from dreamlab.models.model import Model
from dreamlab.models.replies import UnusableReplyError, read_reply

_REWRITE = """\
Do not list edits. Reply with the whole new memory, as one JSON object and nothing else:
{"memory": ["an entry", "another entry"], "summary": "..."}
An entry that you leave out is removed. The summary tells the user what you changed and why."""

_APPEND = """\
You can only add entries, and the oldest make room for them by themselves. Reply with one JSON \
object and nothing else:
{"add": [{"text": "...", "sources": ["m1"]}], "summary": "..."}
"sources" are the messages that show it. The summary tells the user what you added."""


class _Rewritten(Struct):
    memory: list[str]
    summary: str = ""


class _New(Struct):
    text: str
    sources: wire.Refs = None


class _Added(Struct):
    add: list[_New]
    summary: str = ""


def rewrite(task: Task, model: Model) -> Answer:
    """The model returns the whole memory each night."""

    def parse(text: str) -> Answer:
        reply = read_reply(text, _Rewritten)
        if task.memory.entries and not reply.memory:
            raise UnusableReplyError("its memory is empty")
        wire.require_fit(task, task.apply(reply.memory))
        return Answer(reply.memory, reply.summary)

    schema = schemas.record(memory=schemas.array(schemas.TEXT), summary=schemas.TEXT)
    answer: Answer = model.ask(opening_messages(task, _REWRITE), schema=schema, parse=parse)
    return answer


def append(task: Task, model: Model) -> Answer:
    """The model only adds. The oldest entries that dreams wrote go when room runs out."""
    new = schemas.record(text=schemas.TEXT, sources=schemas.array(schemas.TEXT))
    reply: _Added = model.ask(
        opening_messages(task, _APPEND),
        schema=schemas.record(add=schemas.array(new), summary=schemas.TEXT),
        parse=lambda text: read_reply(text, _Added),
    )
    oldest = [entry.id for entry in task.memory if entry.stamp and not entry.pinned]
    edits: list[Edit] = []
    for each in reply.add:
        edit = wire.WireEdit("add", each.text, sources=each.sources).resolve((), task.source_ids)
        for going in range(len(oldest) + 1):
            removals = [Edit("remove", targets=(n,), reason="the oldest") for n in oldest[:going]]
            if task.fits([*edits, edit, *removals]):
                edits += [edit, *removals]
                del oldest[:going]
                break
        else:
            edits.append(replace(edit, rejected=FULL))
    return Answer(edits, reply.summary)
