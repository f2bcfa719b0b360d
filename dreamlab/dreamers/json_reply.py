"""The `json` dreamer: one call, whose reply lists the edits."""

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.dreamers import wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.task import MOST_EDITS, Answer, Task
from dreamlab.memory.edits import FULL, Edit
from dreamlab.memory.outcome import Outcome
from dreamlab.models.model import Model
from dreamlab.models.provider import Json
from dreamlab.models.replies import UnusableReplyError, read_reply
from dreamlab.models.schemas import record

_FORMAT = """\
Reply with one JSON object and nothing else: {"edits": [...], "summary": "..."}
Each edit is one of these:
{"op": "add", "text": "...", "sources": ["m1"]}
{"op": "replace", "ids": ["e1", "e2"], "text": "...", "sources": ["m1"]}
{"op": "confirm", "ids": ["e1"], "text": "", "sources": ["m1"]}
{"op": "remove", "ids": ["e1"], "text": ""}
"ids" are entries and "sources" are the messages, summaries or notes that show it: none, for a \
mere rewording or merge. An edit may also have a short "reason" and a "kind": user, project, \
feedback or reference. Entries that you do not name stay. \
The summary tells the user in a few sentences what you changed and why."""

_VERDICTS = """
Also give a verdict on each proposal, and make the edit for any that you apply:
"proposals": [{"id": "p1", "verdict": "applied" or "ignored", "reason": "..."}]"""


class _Reply(Struct):
    edits: list[wire.WireEdit]
    summary: str | None = None
    proposals: list[wire.WireVerdict] | None = None


def opening(task: Task) -> list[Json]:
    return opening_messages(task, _FORMAT + (_VERDICTS if task.digest.proposals else ""))


def dream(task: Task, model: Model) -> Answer:
    without_room: list[Edit] = []

    def read(text: str) -> Answer:
        answer = _read(text, task)
        try:
            wire.require_fit(task, task.apply(answer.changes))
        except UnusableReplyError:
            added = (edit for edit in task.rule(answer.changes)[1] if edit.op == "add")
            without_room[:] = without_room or (replace(edit, rejected=FULL) for edit in added)
            raise
        return answer

    answer: Answer = model.ask(opening(task), schema=_schema(task), parse=read)
    if not without_room:
        return answer
    # What it gave up after a reply that was too long is put on record.
    after, ruled = task.rule(answer.changes)
    given_up = Outcome(task.memory, after, edits=(*ruled, *without_room)).kept_out
    return replace(answer, changes=(*ruled, *(e for e in without_room if e.text in given_up)))


def _schema(task: Task) -> Json:
    bounds = task.recipe.reply
    fields = {
        "edits": {"type": "array", "items": wire.edit_schema(bounds), "maxItems": bounds.max_edits},
        "summary": wire.bounded_text(bounds.summary_chars),
    }
    if count := len(task.digest.proposals):
        verdict = wire.verdict_schema(bounds)
        fields["proposals"] = {"type": "array", "items": verdict, "maxItems": count}
    return record(None, **fields)


def _read(text: str, task: Task) -> Answer:
    reply = read_reply(text, _Reply)
    if len(reply.edits) > MOST_EDITS:
        raise UnusableReplyError(f"it has more than {MOST_EDITS} edits")
    entry_ids = [entry.id for entry in task.memory.entries]
    source_ids = task.source_ids
    edits = tuple(edit.resolve(entry_ids, source_ids) for edit in reply.edits)
    verdicts = wire.resolve_verdicts(reply.proposals or (), task.digest)
    return Answer(edits, reply.summary or "", verdicts)
