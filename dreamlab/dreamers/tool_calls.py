"""The `tools` dreamer: the model calls a `memory` tool until it is done."""

from msgspec.structs import replace

from dreamlab.dreamers import memory_tool, wire
from dreamlab.dreamers.prompt import opening_messages
from dreamlab.dreamers.task import MOST_EDITS, Answer, Task
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import Edit
from dreamlab.models.catalogue import ModelInfo
from dreamlab.models.gateway import request_tokens
from dreamlab.models.model import TRUNCATED, Model, complaint
from dreamlab.models.provider import Json, Reply
from dreamlab.models.replies import UnusableReplyError
from dreamlab.records import ToolCall, Verdict

_FORMAT = """\
Make each change with the memory tool, several in one turn where you can, and cite the messages \
that show it. Make room before you add. End with the action "done", whose text tells the user in \
a few sentences what you changed and why."""

_VERDICTS = """
Before that, give each proposal the action "applied" or "ignored", with a reason."""

_IDS = {"type": "array", "items": {"type": "string"}}
_TOOLS = [
    memory_tool.definition(
        "Edit long-term memory. To merge entries, replace several ids with one text.",
        ["add", "replace", "confirm", "remove", "applied", "ignored", "done"],
        ids=_IDS | {"description": "The entries meant, such as e1, in place of old_text."},
        sources=_IDS | {"description": "The messages that show it, such as m4."},
        proposal={"type": "string", "description": "For applied and ignored, such as p1."},
        reason={"type": "string"},
    )
]


def opening(task: Task) -> list[Json]:
    return opening_messages(task, _FORMAT + (_VERDICTS if task.digest.proposals else ""))


def headroom(model: ModelInfo) -> int:
    """Every turn is sent again with the next."""
    return request_tokens([], _TOOLS) + model.max_output


def dream(task: Task, model: Model) -> Answer:
    """The budget's cap on calls ends a model that never finishes."""
    session = _Session(task)
    messages = opening(task)
    bad_replies = 0
    while session.summary is None:
        turns, fault = session.hear(model.chat(messages, _TOOLS))
        messages = [*messages, *turns]
        if fault:
            model.reject(fault)
            bad_replies += 1
            if bad_replies > task.recipe.reply.repairs:
                raise model.gave_up(bad_replies, fault)
    return Answer(tuple(session.edits), session.summary, tuple(session.verdicts))


class _Session:
    def __init__(self, task: Task) -> None:
        self.edits: list[Edit] = []
        self.verdicts: list[Verdict] = []
        self.summary: str | None = None
        self._task = task
        self._memory = task.memory
        self._entry_ids = [entry.id for entry in task.memory.entries]
        self._source_ids = task.source_ids

    def hear(self, reply: Reply) -> tuple[list[Json], str]:
        """The turns to add to the conversation, and what was wrong with the reply, if anything."""
        if reply.truncated:
            return complaint("", TRUNCATED), TRUNCATED
        if len(self.edits) + len(reply.tool_calls) > MOST_EDITS:
            fault = f"it brings the dream to more than {MOST_EDITS} edits"
            return complaint("", fault), fault
        if not reply.tool_calls:
            # Prose can end a dream that has used the tool. Alone, it could be anything.
            if reply.text.strip() and (self.edits or self.verdicts):
                self.summary = reply.text
                return [], ""
            fault = 'it calls no tool; if nothing is to change, use the action "done"'
            return complaint(reply.text, fault), fault
        turns, fault = [memory_tool.assistant_turn(reply) | reply.reasoning], ""
        for call in reply.tool_calls:
            try:
                result = self._carry_out(call)
            except UnusableReplyError as error:
                fault, result = str(error), f"Not done: {error}."
            # A rejection quotes the entry, which a person may have written a key into.
            turns.append(memory_tool.result_turn(call, mask_credentials(result)))
        if fault:
            self.summary = None
        return turns, fault

    def _carry_out(self, call: ToolCall) -> str:
        arguments = memory_tool.read_call(call)
        if arguments.action == "done":
            self.summary = arguments.words
            return "Done."
        if arguments.action in ("applied", "ignored"):
            verdict = wire.WireVerdict(arguments.proposal or "", arguments.action, arguments.reason)
            known = wire.resolve_verdicts([verdict], self._task.digest)
            self.verdicts += known
            return "Recorded." if known else 'Rejected: "proposal" names none in the digest.'
        return self._edit(arguments.as_edit(self._memory, self._entry_ids, self._source_ids))

    def _edit(self, edit: Edit) -> str:
        task = replace(self._task, memory=self._memory)
        memory, (ruled,) = task.rule((edit,))
        try:
            wire.require_fit(task, memory)
        except UnusableReplyError as error:
            self.edits.append(replace(edit, rejected=str(error)))
            raise
        self.edits.append(ruled)
        self._memory = memory
        if ruled.rejected:
            return f"Rejected: {ruled.rejected}."
        if edit.op == "add":
            self._entry_ids.append(memory.entries[-1].id)
        saved = f"Saved as e{len(self._entry_ids)}" if edit.op == "add" else "Saved"
        return f"{saved}. Memory holds {memory.size} of {task.cap} characters."
