"""Frozen values that every layer shares. All times carry a zone."""

import os
from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct, json

Clock = Callable[[], datetime]
Progress = Callable[[str], None]

Role = Literal["user", "assistant", "tool", "system", "summary"]
Kind = Literal["user", "project", "feedback", "reference"]
Author = Literal["user", "bot", "dream", "restore", "import"]
Action = Literal["add", "replace", "remove", "note"]

SPEECH = ("user", "assistant")
KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}


def silent(_step: str) -> None:
    """The `Progress` that shows nothing."""


class ToolCall(Struct, frozen=True, gc=False):
    id: str
    name: str
    arguments: str

    def as_json(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": self.arguments}
        return {"id": self.id, "type": "function", "function": function}


class Message(Struct, frozen=True, gc=False):
    """One thing in a conversation.

    `user` and `assistant` are speech and nothing else, so a turn that only calls tools has the
    role `tool`. A compaction summary has the role `summary`.
    """

    role: Role
    text: str
    created_at: datetime
    speaker: str = ""
    # Unique among one bot's imported messages, and the same at every import.
    key: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    # Given by the store.
    id: int = 0


class Log(Struct, frozen=True):
    """One conversation as a file holds it."""

    name: str
    messages: tuple[Message, ...]
    title: str = ""
    project: str = ""
    # Keys of messages that the file still holds but that were rewound.
    withdrawn: tuple[str, ...] = ()
    # Set where one file holds several independent histories.
    history: str = ""

    @property
    def is_blank(self) -> bool:
        """Whether it brings a dream nothing, and takes nothing back from an earlier import."""
        read = (*SPEECH, "summary")
        return not (self.withdrawn or any(message.role in read for message in self.messages))


class Profile(Struct, frozen=True):
    """A bot's settings. A room has only a memory cap and a switch of its own."""

    model: str = "builtin"
    api_base: str | None = None
    recipe: str = "hexbot"
    soul: str = ""
    skills: dict[str, str] = {}
    memory_cap: Annotated[int, Meta(ge=1, le=1_000_000)] = 2200
    exclude: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    dreaming: bool = True
    # A cron expression, in place of the recipe's.
    schedule: str | None = None
    # Absolute paths of logs that the scheduler imports again.
    sources: tuple[str, ...] = ()
    # The absolute path that the memory is exported to after each successful dream.
    export_to: str | None = None
    # A shell command, which is told of holds and failures.
    notify: str | None = None
    # The model that checks each dream before it is applied.
    judge: str | None = None

    @property
    def missing_sources(self) -> tuple[str, ...]:
        """Those that are gone, or out of this user's reach."""
        return tuple(source for source in self.sources if not os.access(source, os.R_OK))


class Persona(Struct, frozen=True):
    """What a dream has in view besides memory and digest."""

    name: str
    soul: str = ""
    skills: dict[str, str] = {}
    about_you: str = ""
    room: bool = False


class NoteDay(Struct, frozen=True):
    day: date
    text: str


class Proposal(Struct, frozen=True):
    """A change that a job asked for. `old_text` names what to replace or remove."""

    action: Action
    text: str
    old_text: str
    job: str
    created_at: datetime
    id: int = 0
    status: str = "pending"
    reason: str = ""


class Verdict(Struct, frozen=True):
    proposal_id: int
    applied: bool
    reason: str = ""


class ModelCall(Struct, frozen=True):
    """One request to a model, and what came of it. `cost` is None where no price is known."""

    model: str
    request: str
    reply: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0
    error: str = ""

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The request's messages."""
        messages: list[dict[str, Any]] = json.decode(self.request)["messages"]
        return messages


class Compaction(Struct, frozen=True):
    """The active context losing every message up to the one with the id `through`."""

    created_at: datetime
    policy: str
    through: int
    messages: int
    tokens_saved: int
    summary: str = ""
