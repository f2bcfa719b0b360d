"""Messages as `append` takes them: a role and content, dicts, or a client library's objects."""

from collections.abc import Iterable, Mapping
from typing import Any

from dreamlab.errors import InputError

Turns = str | Mapping[str, Any] | Iterable[Any]

FIELDS = """
    role, content: Who speaks, and what they say. In place of both, one OpenAI-style message or
        a list of them.
    name: The speaker's name.
    created_at: When it was said. By default, now.
    tool_calls: The tools that an assistant's message calls.
    tool_call_id: The call that a tool's message answers."""
_KEYS = ("name", "created_at", "tool_calls", "tool_call_id")


def plain_turns(role: Turns, content: Any, arguments: Mapping[str, Any]) -> list[Any]:
    """The arguments of `append` as a list of plain messages."""
    fields = {key: arguments[key] for key in _KEYS if arguments.get(key) is not None}
    if isinstance(role, str):
        return [_plain({"role": role, "content": content, **fields})]
    if content is not None:
        raise InputError("Give either a role and its content, or whole messages.")
    one = isinstance(role, Mapping) or hasattr(role, "model_dump") or not isinstance(role, Iterable)
    turns = map(_plain, [role] if one else role)
    return [_plain({**turn, **fields}) if isinstance(turn, dict) else turn for turn in turns]


def _plain(turn: Any) -> Any:
    """A client library's objects as dicts: the message, its tool calls, its content's blocks."""

    def dumped(value: Any) -> Any:
        return value.model_dump() if hasattr(value, "model_dump") else value

    turn = dumped(turn)
    if not isinstance(turn, Mapping):
        return turn
    return {k: list(map(dumped, v)) if isinstance(v, list) else v for k, v in turn.items()}
