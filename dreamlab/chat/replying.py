"""One real turn, in which the bot may use its tool for memory and notes."""

import threading

import msgspec

from dreamlab.binding import refuse_in_job
from dreamlab.chat.appending import after_reply, append
from dreamlab.chat.compacting import logged_calls
from dreamlab.chat.prompt import next_turn
from dreamlab.chat.side import Side
from dreamlab.dreamers import memory_tool
from dreamlab.dreamers.wire import UnusableReplyError
from dreamlab.dreaming import notes
from dreamlab.dreaming.revising import revise
from dreamlab.errors import InputError, ModelError, RefusedError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import apply_edits, unsafe
from dreamlab.memory.entries import Memory, month_of
from dreamlab.models.provider import Json
from dreamlab.recipe import BUILTIN
from dreamlab.records import Message, Progress, ToolCall

_TOOL = memory_tool.definition(
    "Keep something for later conversations. add, replace and remove edit your long-term memory, "
    "which is short and for lasting facts. note jots down something about today.",
    ["add", "replace", "remove", "note"],
)


def reply(side: Side, progress: Progress, cancel: threading.Event | None) -> str:
    """The budget's cap on calls ends a model that never stops calling its tool."""
    refuse_in_job()
    with side.runtime.store.read() as db:
        recipe, heard = side.recipe(db), [m for m in side.context(db).turns if m.role == "user"]
    if recipe.model.name == BUILTIN:
        raise RefusedError("builtin cannot chat. Give the bot a model: bot.configure(model=...).")
    if not heard:
        raise RefusedError("There is nothing to reply to. Append a user's message first.")

    with logged_calls(side, recipe, progress, cancel) as gateway:
        while True:
            said = gateway.complete(list(map(_masked, next_turn(side))), tools=[_TOOL])
            text, now = said.text.strip(), side.runtime.now()
            if said.truncated or not (text or said.tool_calls):
                fault = "truncated at model.max_tokens" if said.truncated else "empty"
                gateway.mark_unusable(f"it is {fault}")
                raise ModelError(f"The reply of {recipe.model.name} was {fault}.")
            turn = Message("assistant" if text else "tool", text, now, tool_calls=said.tool_calls)
            results = [
                Message("tool", _use_tool(side, call, heard[-1]), now, tool_call_id=call.id)
                for call in said.tool_calls
            ]
            append(side, [turn, *results])
            if not results:
                break
    after_reply(side)
    return text


def _masked(turn: Json) -> Json:
    masked: Json = turn | {"content": turn["content"] and mask_credentials(turn["content"])}
    for call in masked.get("tool_calls", ()):
        arguments = call["function"]["arguments"]
        if (hidden := mask_credentials(arguments)) != arguments:
            # Masking can take a quote with it, and the arguments must stay JSON.
            call["function"]["arguments"] = msgspec.json.encode({"input": hidden}).decode()
    return masked


def _use_tool(side: Side, call: ToolCall, prompted_by: Message) -> str:
    """What the tool answers. A refusal is the model's to deal with."""
    runtime = side.runtime
    month = month_of(runtime.local(runtime.now()))

    def edited(memory: Memory) -> Memory:
        edit = arguments.as_edit(memory, (), ())
        edit = msgspec.structs.replace(edit, sources=(prompted_by.id,))
        after, (ruled,) = apply_edits(memory, [edit], {prompted_by.id: month}, month)
        if ruled.rejected:
            raise RefusedError(ruled.rejected)
        return after

    try:
        arguments = memory_tool.read_call(call)
        if arguments.action != "note":
            revise(runtime, side.bot_id, "bot", edited)
        elif objection := unsafe(arguments.words):
            raise RefusedError(objection)
        else:
            notes.add(runtime, side.bot_id, arguments.words)
    except (UnusableReplyError, RefusedError, InputError) as error:
        return f"Not saved: {error}"
    return "Saved."
