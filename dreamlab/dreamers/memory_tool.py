"""The `memory` tool, shaped like the one that Hexbot's and Hermes's bots call."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreamlab.dreamers import wire
from dreamlab.errors import DreamlabError
from dreamlab.memory.by_hand import find_entry
from dreamlab.memory.edits import Edit
from dreamlab.memory.entries import Memory
from dreamlab.models.provider import Json, Reply
from dreamlab.models.replies import UnusableReplyError
from dreamlab.models.schemas import record
from dreamlab.records import KINDS, ToolCall

NAME = "memory"


class Arguments(Struct):
    action: str
    text: str | None = None
    # Hermes's name for `text`.
    content: str | None = None
    old_text: str | None = None
    ids: wire.Refs = None
    sources: wire.Refs = None
    kind: str | None = None
    reason: str | None = None
    proposal: str | int | None = None

    @property
    def words(self) -> str:
        return self.text or self.content or ""

    def as_edit(
        self, memory: Memory, entry_ids: Sequence[int], source_ids: Mapping[str, int]
    ) -> Edit:
        edit = wire.WireEdit(
            self.action, self.words, self.ids, None, self.sources, self.kind, self.reason
        ).resolve(entry_ids, source_ids)
        if self.ids or not self.old_text or edit.op == "add":
            return edit
        try:
            return replace(edit, targets=(find_entry(memory, self.old_text).id,))
        except DreamlabError as error:
            return replace(edit, rejected=f"it names an unknown entry: {error}")


def definition(description: str, actions: Sequence[str], **more: Json) -> Json:
    parameters = record(
        ["action"],
        action={"type": "string", "enum": list(actions)},
        text={"type": "string", "description": "The new text."},
        old_text={"type": "string", "description": "Some text that only the entry meant holds."},
        kind={"type": "string", "enum": list(KINDS)},
        **more,
    )
    function = {"name": NAME, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def read_call(call: ToolCall) -> Arguments:
    if call.name != NAME:
        raise UnusableReplyError(f"there is no tool {call.name[:40]!r}, only {NAME!r}")
    try:
        arguments = msgspec.json.decode(call.arguments, type=Arguments)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusableReplyError(f"its arguments cannot be parsed ({error})") from None
    arguments.action = arguments.action.strip().lower()
    return arguments


def assistant_turn(reply: Reply) -> Json:
    calls = [_sendable(call).as_json() for call in reply.tool_calls]
    return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}


def _sendable(call: ToolCall) -> ToolCall:
    return call if wire.is_json_object(call.arguments) else replace(call, arguments="{}")


def result_turn(call: ToolCall, result: str) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": result}
