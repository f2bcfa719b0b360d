"""The messages for a bot's next turn, in the form that providers accept."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain, count

import msgspec

from dreamlab.chat.side import BotConversation
from dreamlab.compaction.context import is_result
from dreamlab.dreamers.wire import is_json_object
from dreamlab.dreaming.planning import persona_of
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.provider import Json
from dreamlab.records import Message, ToolCall
from dreamlab.store import versions

_NO_RESULT = "(No result was recorded.)"
_EMPTY_RESULT = "(The result was empty.)"
_NO_OPENING = "(The conversation so far follows.)"
_IN_ROOM = (
    "You are in the room {}, with people and other bots. Their messages start with their names. "
    "Speak only as yourself, and put no name before your own."
)


def next_turn(side: BotConversation) -> list[Json]:
    with side.runtime.store.read() as db:
        persona, context = persona_of(db, side.bot(db)), side.context(db)
        sections = {f"Your skill: {name}": text for name, text in persona.skills.items()}
        sections["About the user"] = persona.about_you
        sections["Your memory"] = str(versions.latest(db, side.bot_id).memory)
        if side.room_id:
            sections["The memory of this room"] = str(versions.latest(db, side.room_id).memory)
    place = _IN_ROOM.format(side.name) if side.room_id else ""
    parts = [f"You are {persona.name}.", persona.soul, place]
    parts += (f"# {heading}\n{text}" for heading, text in sections.items() if text)

    # Several providers take system messages only at the start.
    system = ["\n\n".join(filter(None, parts))]
    system += (message.text for message in context.messages if message.role == "system")
    turns = list(as_turns(context.turns))
    if context.summarized_at:
        # Not a system message: it was written with tool output in view.
        when = side.runtime.local(context.summarized_at)
        heading = f"[Summary of the conversation up to {when:%Y-%m-%d %H:%M}, not the user's words]"
        turns.insert(0, {"role": "user", "content": f"{heading}\n{context.summary}"})
    elif turns and turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": _NO_OPENING})
    return [{"role": "system", "content": mask_credentials(text)} for text in system] + turns


def as_turns(messages: Sequence[Message], earlier: Sequence[Json] = ()) -> Iterator[Json]:
    """Each call is followed at once by its result. A result without a call is left out."""
    results = _results(messages)
    used_ids = {call["id"] for turn in earlier for call in turn.get("tool_calls", ())}
    for place, message in enumerate(messages):
        if message.tool_calls:
            calls = [_acceptable(call, used_ids) for call in message.tool_calls]
            listed = [call.as_json() for call in calls]
            yield {"role": "assistant", "content": message.text or None, "tool_calls": listed}
            for number, call in enumerate(calls):
                content = results.get((place, number), _NO_RESULT) or _EMPTY_RESULT
                yield {"role": "tool", "tool_call_id": call.id, "content": content}
        elif message.role == "user" and message.speaker:
            yield {"role": "user", "content": f"{message.speaker}: {message.text}"}
        elif message.role != "tool":
            yield {"role": message.role, "content": message.text}


def _results(messages: Sequence[Message]) -> dict[tuple[int, int], str]:
    """By the place of the calling message, and of the call in it. Logs do reuse ids."""
    unanswered: dict[str, deque[tuple[int, int]]] = defaultdict(deque)
    results = {}
    for place, message in enumerate(messages):
        for call in message.tool_calls:
            unanswered[call.id].clear()
        for number, call in enumerate(message.tool_calls):
            unanswered[call.id].append((place, number))
        if is_result(message) and unanswered[message.tool_call_id]:
            results[unanswered[message.tool_call_id].popleft()] = message.text
    return results


def _acceptable(call: ToolCall, used_ids: set[str]) -> ToolCall:
    """With an id of its own, a plain name, and arguments that are a JSON object."""
    spare_ids = (f"call_{number}_again" for number in count(len(used_ids)))
    call_id = next(each for each in chain([call.id], spare_ids) if each and each not in used_ids)
    used_ids.add(call_id)
    arguments = call.arguments or "{}"
    if not is_json_object(arguments):
        arguments = msgspec.json.encode({"input": call.arguments}).decode()
    return ToolCall(call_id, re.sub(r"[^A-Za-z0-9_-]", "_", call.name) or "tool", arguments)
