"""One real turn, in which the bot may use its tool for memory and notes."""

import logging
import threading
from collections.abc import Sequence
from functools import partial

import msgspec

from dreamlab.binding import refuse_in_job
from dreamlab.bots import notes
from dreamlab.bots.revising import revise
from dreamlab.chat.appending import after_reply, append
from dreamlab.chat.prompt import as_turns, next_turn
from dreamlab.chat.side import BotConversation, logged_calls
from dreamlab.dreamers import memory_tool
from dreamlab.errors import ExportError, InputError, ModelError, RefusedError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import apply_edits, unsafe
from dreamlab.memory.entries import Memory, month_of
from dreamlab.models.provider import Json
from dreamlab.models.replies import UnusableReplyError
from dreamlab.records import Message, Progress, ToolCall

_TOOL = memory_tool.definition(
    "Keep something for later conversations. add, replace and remove edit your long-term memory, "
    "which is short and for lasting facts. note jots down something about today.",
    ["add", "replace", "remove", "note"],
)


def reply(
    side: BotConversation,
    heard: Sequence[Message],
    progress: Progress,
    cancel: threading.Event | None,
) -> str:
    """All that the bot says in the turn, after `heard` is appended.

    The budget's cap on calls ends a model that never stops calling its tool.
    """
    refuse_in_job()
    with side.runtime.store.read() as db:
        recipe = side.recipe(db)
    if not recipe.model.is_named:
        raise RefusedError("builtin cannot chat. Give the bot a model: bot.configure(model=...).")
    append(side, heard)
    sources = _prompted_by(side)

    # Built once: Anthropic refuses a thinking block if anything before it, memory too, changed.
    messages = list(map(_masked, next_turn(side)))
    spoken: list[str] = []
    with logged_calls(side, recipe, progress, cancel) as gateway:
        while True:
            said = gateway.complete(messages, tools=[_TOOL])
            text, now = said.text.strip(), side.runtime.now()
            # Some models say their piece beside a tool call, and have nothing to add after it.
            if said.truncated or not (text or said.tool_calls or spoken):
                fault = "truncated at model.max_tokens" if said.truncated else "empty"
                gateway.mark_unusable(f"it is {fault}")
                raise ModelError(f"The reply of {recipe.model.name} was {fault}.")
            turn = Message("assistant" if text else "tool", text, now, tool_calls=said.tool_calls)
            results = [
                Message("tool", _use_tool(side, call, sources), now, tool_call_id=call.id)
                for call in said.tool_calls
            ]
            if text or results:
                append(side, [turn, *results])
            if text:
                spoken.append(text)
            if not results:
                break
            calling, *answers = map(_masked, as_turns([turn, *results], messages))
            messages = [*messages, calling | said.reasoning, *answers]
    after_reply(side)
    return "\n\n".join(spoken)


def _prompted_by(side: BotConversation) -> tuple[int, ...]:
    """The id of the last thing said to the bot, which its edits cite, if that is still in view."""
    with side.runtime.store.read() as db:
        turns = side.context(db).turns
    if not turns or (turns[-1].role == "assistant" and not turns[-1].tool_calls):
        raise RefusedError("There is nothing to reply to. Append a user's message first.")
    return tuple(message.id for message in turns if message.role == "user")[-1:]


def _masked(turn: Json) -> Json:
    masked: Json = turn | {"content": turn["content"] and mask_credentials(turn["content"])}
    for call in masked.get("tool_calls", ()):
        arguments = call["function"]["arguments"]
        if (hidden := mask_credentials(arguments)) != arguments:
            # Masking can take a quote with it, and the arguments must stay JSON.
            call["function"]["arguments"] = msgspec.json.encode({"input": hidden}).decode()
    return masked


def _use_tool(side: BotConversation, call: ToolCall, sources: tuple[int, ...]) -> str:
    """What the tool answers. A refusal is the model's to deal with."""
    runtime = side.runtime
    month = month_of(runtime.local(runtime.now()))

    def edited(arguments: memory_tool.Arguments, memory: Memory) -> Memory:
        edit = arguments.as_edit(memory, (), {})
        edit = msgspec.structs.replace(edit, sources=sources)
        after, (ruled,) = apply_edits(memory, [edit], dict.fromkeys(sources, month), month)
        if ruled.rejected:
            raise RefusedError(ruled.rejected)
        return after

    try:
        arguments = memory_tool.read_call(call)
        if arguments.action != "note":
            revise(runtime, side.bot_id, "bot", partial(edited, arguments))
        elif objection := unsafe(arguments.words):
            raise RefusedError(objection)
        else:
            notes.add(runtime, side.bot_id, arguments.words)
    except (UnusableReplyError, RefusedError, InputError) as error:
        return f"Not saved: {error}"
    except ExportError as error:
        logging.getLogger("dreamlab").warning("%s", error)
    return "Saved."
