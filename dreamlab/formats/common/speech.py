"""Telling an exchange with a person from one that an agent's own automation began.

A format marks the messages that start a turn, and those that hold a person's words among other
text. `settled` then gives each its role. That comes after the keys are made, which may depend on
role and text, so a new mark corrects an earlier import and does not repeat it.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, TypeVar

from msgspec.structs import astuple, replace

from dreamlab.records import Log, Message

# A `schedule` (a heartbeat, a cron job) starts a turn of its own. An `event` (a finished task, a
# hook's feedback) may also arrive while the assistant is still working for a person.
Author = Literal["person", "schedule", "event"]
# What the assistant asked, which may be nothing, and what the person answered.
Answer = tuple[str, str]
_M = TypeVar("_M", bound=Message)


class _Prompt(Message, frozen=True, gc=False):
    author: Author = "person"
    # The person's words, if the text holds more than those.
    typed: str | None = None


class _Result(Message, frozen=True, gc=False):
    answers: tuple[Answer, ...] = ()


def sent_by(author: Author | None, messages: list[Message], time: datetime) -> list[Message]:
    """Marks a prompt. One without text, such as an image, starts a turn all the same."""
    if author is None:
        return messages
    marked = messages or [Message("system", "", time)]
    return [replace(_as(_Prompt, message), author=author) for message in marked]


def with_typed(message: Message, typed: str) -> Message:
    """Marks a person's prompt, of which only `typed` is speech."""
    return replace(_as(_Prompt, message), author="person", typed=typed.strip())


def with_answers(result: Message, answers: Iterable[Answer]) -> Message:
    """Marks a tool's result that passes on what a person answered."""
    given = tuple((asked.strip(), answer.strip()) for asked, answer in answers if answer.strip())
    return replace(_as(_Result, result), answers=given) if given else result


def typed_in(message: Message) -> str:
    """What a person typed, if this is their prompt."""
    if isinstance(message, _Prompt) and message.author != "person":
        return ""
    if isinstance(message, _Prompt) and message.typed is not None:
        return message.typed
    return message.text if message.role == "user" else ""


def settled(log: Log) -> Log:
    """The log without marks. Automation and the replies to it have the role `system`."""
    if all(type(message) is Message for message in log.messages):
        return log
    result = replace(log, messages=tuple(_settled(log.messages)))
    if result.is_blank and not log.is_blank:
        # It will not be stored, so an earlier import's speech has to be taken back.
        return replace(log, messages=(), withdrawn=tuple(each.key for each in log.messages))
    return result


def _settled(messages: Iterable[Message]) -> Iterator[Message]:
    # Whether the turn is automation's, and whether a person still waits for their answer.
    is_automated = is_waiting = False
    last_role = ""
    for message in messages:
        if isinstance(message, _Prompt) and message.author != "person":
            is_waiting = is_waiting and (message.author == "event" or last_role == "user")
            is_automated = not is_waiting
            if message.text:
                yield replace(_as(Message, message), role="system")
            continue
        if message.role == "user" or type(message) is not Message:
            is_automated, is_waiting, last_role = False, True, "user"
            yield from _unmarked(message)
            continue
        if message.role in ("assistant", "tool"):
            is_waiting = not is_automated and (message.role == "tool" or bool(message.tool_calls))
        last_role = message.role
        is_reply = is_automated and message.role == "assistant"
        yield replace(message, role="system") if is_reply else message


def _unmarked(message: Message) -> Iterator[Message]:
    plain, time, key = _as(Message, message), message.created_at, message.key
    if isinstance(message, _Result):
        yield plain
        for number, (asked, answer) in enumerate(message.answers, start=1):
            if asked:
                yield Message("assistant", asked, time, key=f"{key}/question{number}")
            yield Message("user", answer, time, key=f"{key}/answer{number}")
    elif not isinstance(message, _Prompt) or message.typed is None:
        if message.text or message.role == "tool":
            yield plain
    elif message.typed:
        before, _, after = message.text.rpartition(message.typed)
        if context := (before + after).strip():
            yield Message("system", context, time, key=f"{key}/context")
        yield replace(plain, role="user", text=message.typed)
    else:
        yield replace(plain, role="system")


def _as(kind: type[_M], message: Message) -> _M:
    return kind(*astuple(message)[: len(Message.__struct_fields__)])
