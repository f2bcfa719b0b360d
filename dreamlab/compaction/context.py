"""An active context, and where it may be cut."""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

from dreamlab.models.tokens import estimate_tokens
from dreamlab.recipe import CompactionSettings
from dreamlab.records import Message


class Context(Struct, frozen=True):
    """What a model still sees of a conversation."""

    messages: tuple[Message, ...] = ()
    summary: str = ""
    summarized_at: datetime | None = None

    @property
    def turns(self) -> list[Message]:
        """The messages that count toward the limits. System messages never leave."""
        return [message for message in self.messages if message.role != "system"]

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.summary) + sum(map(message_tokens, self.messages))


def message_tokens(message: Message) -> int:
    calls = "".join(call.name + call.arguments for call in message.tool_calls)
    return estimate_tokens(message.text + calls) + 4


def is_reply(message: Message) -> bool:
    """Whether the assistant sent it, with or without words."""
    return message.role == "assistant" or bool(message.tool_calls)


def turn_ends(conversation: Sequence[Message]) -> Callable[[Message], bool]:
    """Which of its messages compaction is checked after. Among people alone, that is each one."""
    return is_reply if any(map(is_reply, conversation)) else lambda message: True


def is_result(message: Message) -> bool:
    """Whether it is a tool's output. A call without words has the role `tool` too."""
    return message.role == "tool" and not message.tool_calls


def messages_to_compact(context: Context, limits: CompactionSettings) -> Sequence[Message]:
    """The older messages that must go: none while the context is within its limits."""
    turns = context.turns
    too_many = len(turns) > limits.max_messages
    if not (too_many or (limits.max_tokens and context.tokens > limits.max_tokens)):
        return ()
    cut = min(max(0, len(turns) - limits.keep_messages), _first_awaited(turns, limits))
    return turns[: _safe_cut(turns, cut)]


def _first_awaited(turns: Sequence[Message], limits: CompactionSettings) -> int:
    """The place of the oldest call whose result may still come.

    A call is given up once the assistant has ended its turn, or a whole context has gone by.
    """
    awaited: dict[str, int] = {}
    for place, message in list(enumerate(turns))[-limits.max_messages :]:
        if message.tool_calls:
            awaited |= {call.id: place for call in message.tool_calls}
        elif message.role == "assistant":
            awaited.clear()
        elif message.role == "tool":
            awaited.pop(message.tool_call_id, None)
    return min(awaited.values(), default=len(turns))


def _safe_cut(turns: Sequence[Message], cut: int) -> int:
    """Move `cut` earlier until no result after it answers a call before it."""
    called_at: dict[str, int] = {}
    answers = []
    for place, message in enumerate(turns):
        if is_result(message):
            answers.append((place, called_at.get(message.tool_call_id, place)))
        called_at |= {call.id: place for call in message.tool_calls}
    for result_place, call_place in reversed(answers):
        if result_place >= cut:
            cut = min(cut, call_place)
    return cut
