"""A room's dream: one call, whose summary becomes the room memory."""

from msgspec import Struct

from dreamlab.dreamers import wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.task import Task
from dreamlab.memory.edits import unsafe
from dreamlab.memory.entries import split_stamp
from dreamlab.models.model import Model
from dreamlab.models.replies import UnusableReplyError, read_reply
from dreamlab.models.schemas import TEXT, record

_FORMAT = """\
Reply with one JSON object and nothing else. Its one key, "summary", holds the whole new room \
memory as text, one statement a line."""


class _Reply(Struct):
    summary: str


def dream(task: Task, model: Model) -> list[str]:
    messages, schema = opening_messages(task, _FORMAT), record(summary=TEXT)
    lines: list[str] = model.ask(messages, schema=schema, parse=lambda text: _read(text, task))
    return lines


def _read(text: str, task: Task) -> list[str]:
    # Stamps are not a model's to write. A line that is carried over keeps the one it had.
    lines = [split_stamp(line)[0] for line in read_reply(text, _Reply).summary.splitlines()]
    if not any(lines) and (task.memory.entries or task.digest.transcripts):
        raise UnusableReplyError("its summary is empty")
    # What a person wrote was never scanned, and must not fail every dream that keeps it.
    known = {entry.text for entry in task.memory.entries}
    if objection := unsafe("\n".join(line for line in lines if line not in known)):
        raise UnusableReplyError(objection)
    wire.require_fit(task, task.apply(lines))
    return lines
