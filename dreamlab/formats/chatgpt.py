"""`conversations.json` of a ChatGPT export, in which each conversation is a tree of nodes.

Not speech: custom instructions, hidden messages, memory writes and citation markers. Chats marked
"do not remember" are left out.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import paragraphs, said
from dreamlab.formats.common.branches import live_branch
from dreamlab.formats.common.naming import fingerprint, under_id
from dreamlab.formats.io.json_file import decode
from dreamlab.formats.io.source import UNDATED, Source
from dreamlab.records import Log, Message, ToolCall

_SPOKEN = ("text", "multimodal_text")
_LEFT_OUT = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
# Citations in both spellings. Between private-use marks, only an entity's name is ever shown.
_MARKER = re.compile(
    r"【[^【】†]{0,40}†[^【】]*】"
    r'|\ue200entity\ue202\["[^"\ue200]*",\s*"(?P<name>[^"\ue200]*)"[^\ue200\ue201]*\ue201'
    r"|\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]"
)


class _Author(Struct, gc=False):
    role: str


class _Content(Struct, gc=False):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: Any = None
    result: Any = None


class _Metadata(Struct, gc=False):
    is_visually_hidden_from_conversation: bool | None = None
    is_user_system_message: bool | None = None


class _Message(Struct, gc=False):
    author: _Author
    content: _Content | None
    create_time: Any = None
    recipient: str | None = None
    channel: str | None = None
    metadata: _Metadata | None = None


class _Node(Struct, gc=False):
    # Decoded apart, so that one odd message does not cost the conversation.
    message: Raw = Raw(b"null")
    parent: str | None = None
    children: list[str] | None = None


class _Conversation(Struct, gc=False):
    mapping: dict[str, _Node]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: Any = None
    current_node: str | None = None
    is_do_not_remember: bool | None = None


_CONVERSATION = Decoder(_Conversation)
_MESSAGE: Decoder[_Message | None] = Decoder(_Message | None)


def recognises(source: Source) -> bool:
    trees = (item["mapping"] for item in source.objects if isinstance(item.get("mapping"), dict))
    nodes = (node for tree in trees for node in tree.values())
    return any(isinstance(node, dict) and "message" in node for node in nodes)


def read(source: Source) -> Iterator[Log]:
    for line, conversation in source.records(_CONVERSATION):
        yield _log(conversation, line, source)


def _log(conversation: _Conversation, line: int, source: Source) -> Log:
    name = conversation.conversation_id or conversation.id or _derived_name(conversation)
    times = dict.fromkeys(conversation.mapping, UNDATED)
    held: dict[str, list[Message]] = {}
    for node_id, node in conversation.mapping.items():
        with source.reporting(line, f"{name}, message {node_id}"):
            if message := decode(bytes(node.message), _MESSAGE):
                time = times[node_id] = source.time(message.create_time or None, line)
                held[node_id] = under_id(f"{name}/{node_id}", _messages(message, time))
    branch = []
    if conversation.is_do_not_remember:
        source.skip(line, f"conversation {name!r} is marked as not to be remembered")
    else:
        branch = _branch(conversation, times)
    live = [message for node_id in branch for message in held.pop(node_id, ())]
    started = source.time(conversation.create_time or None, line)
    gone = tuple(message.key for messages in held.values() for message in messages)
    return Log(name, source.dated(live, started), conversation.title or "", withdrawn=gone)


def _derived_name(conversation: _Conversation) -> str:
    identity = conversation.create_time or (conversation.title, sorted(conversation.mapping))
    return f"chatgpt-{fingerprint(identity)}"


def _branch(conversation: _Conversation, times: dict[str, datetime]) -> list[str]:
    nodes = conversation.mapping
    listed = {child: parent for parent, node in nodes.items() for child in node.children or ()}
    in_order = sorted(nodes, key=times.__getitem__)
    parents = {each: nodes[each].parent or listed.get(each) for each in in_order}
    leaf = conversation.current_node
    if leaf not in nodes:
        inner = set(parents.values())
        leaf = next((each for each in reversed(in_order) if each not in inner), None)
    return live_branch(parents, leaf) if leaf else []


def _messages(message: _Message, time: datetime) -> list[Message]:
    content, flags = message.content or _Content(), message.metadata or _Metadata()
    kind, role = content.content_type.strip().lower(), message.author.role.strip().lower()
    is_hidden = flags.is_visually_hidden_from_conversation or flags.is_user_system_message
    if is_hidden or kind in _LEFT_OUT or message.channel == "analysis":
        return []
    text = _text(content)
    if role == "assistant" and message.recipient not in (None, "", "all"):
        return said("tool", "", time, [ToolCall("", message.recipient or "", text)])
    match role:
        case "user" if kind in _SPOKEN:
            return said("user", text, time)
        case "assistant" if kind in _SPOKEN:
            return said("assistant", _MARKER.sub(lambda found: found["name"] or "", text), time)
        case "tool" | "assistant":
            return said("tool", text, time)
        case "system" | "developer" | "user":
            return said("system", text, time)
    raise ValueError(f"unknown role {message.author.role!r}")


def _text(content: _Content) -> str:
    parts = [*(content.parts or ()), content.text, content.result]
    texts = (_transcription(part) if isinstance(part, dict) else part for part in parts)
    return paragraphs([text.strip() for text in texts if isinstance(text, str) and text.strip()])


def _transcription(part: dict[str, Any]) -> object:
    return part.get("text") if part.get("content_type") == "audio_transcription" else None
