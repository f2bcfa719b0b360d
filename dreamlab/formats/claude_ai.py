"""`conversations.json` of a Claude.ai export.

Not speech: artifacts, attachments and placeholders.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder

from dreamlab.formats.common.blocks import Block, paragraphs, said, sort_blocks
from dreamlab.formats.common.branches import live_branch
from dreamlab.formats.common.naming import fingerprint, under_id
from dreamlab.formats.io.source import Source
from dreamlab.records import Log, Message

_NOT_SPOKEN = re.compile(
    r"<(antThinking|antArtifact)\b.*?(?:</\1>|\Z)\s*"
    r"|(?:```\n)?(?:This block is|Viewing artifacts [^\n]{0,80}) "
    r"(?:not|isn.t yet) supported on [^\n]*(?:\n```)?\s*",
    re.DOTALL,
)


class _Turn(Struct, gc=False):
    sender: str
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: Any = None
    text: str | None = None
    content: str | list[Block] | None = None


class _Conversation(Struct, gc=False):
    chat_messages: list[Any]
    uuid: str | None = None
    name: str | None = None
    created_at: Any = None
    current_leaf_message_uuid: str | None = None


_CONVERSATION = Decoder(_Conversation)


def recognises(source: Source) -> bool:
    return any(isinstance(item.get("chat_messages"), list) for item in source.objects)


def read(source: Source) -> Iterator[Log]:
    for line, conversation in source.records(_CONVERSATION):
        yield _log(conversation, line, source)


def _log(conversation: _Conversation, line: int, source: Source) -> Log:
    name = conversation.uuid or f"claude-{fingerprint(conversation.chat_messages[:1])}"
    parents: dict[str, str | None] = {}
    held: dict[str, list[Message]] = {}
    last = None
    for number, record in enumerate(conversation.chat_messages, start=1):
        with source.reporting(line, f"{name}, message {number}"):
            turn = convert(record, _Turn)
            uuid = turn.uuid if turn.uuid and turn.uuid not in parents else str(number)
            # Older exports have no links, only the order of the array.
            parents[uuid], last = turn.parent_message_uuid or last, uuid
            time = source.time(turn.created_at, line)
            held[uuid] = under_id(f"{name}/{uuid}", _messages(turn, time))
    leaf = conversation.current_leaf_message_uuid
    branch = live_branch(parents, (leaf if leaf in parents else last) or "")
    live = [message for uuid in branch for message in held.pop(uuid, ())]
    started = source.time(conversation.created_at, line)
    gone = tuple(message.key for messages in held.values() for message in messages)
    return Log(name, source.dated(live, started), conversation.name or "", withdrawn=gone)


def _messages(turn: _Turn, time: datetime) -> list[Message]:
    if turn.content is None and turn.text is None:
        raise ValueError("a message without `content` or `text`")
    # The flat text repeats the blocks, with reasoning and placeholders mixed in.
    content = sort_blocks(turn.content or turn.text)
    text = paragraphs(content.texts)
    results = [Message("tool", output, time, tool_call_id=call) for call, output in content.results]
    match turn.sender.strip().lower():
        case "human" | "user":
            return results + said("user", text, time)
        case "assistant":
            calls = said("tool", "", time, content.calls)
            return calls + results + said("assistant", _NOT_SPOKEN.sub("", text), time)
    raise ValueError(f"unknown sender {turn.sender!r}")
