"""Open WebUI's export of all chats, or of one. A chat is a tree of messages under `history`.

Not speech: reasoning and tool blocks, automations, timers and subagents.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from html import unescape
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, output_text, paragraphs, said
from dreamlab.formats.common.branches import live_branch
from dreamlab.formats.common.naming import Namer
from dreamlab.formats.common.speech import sent_by
from dreamlab.formats.io.source import UNDATED, Source
from dreamlab.formats.openai import ROLES, to_messages
from dreamlab.records import Log, Message, ToolCall

_OPENING = r'<details\s+type="(?P<kind>reasoning|tool_calls|code_interpreter)"'
_HAS_DETAILS = re.compile(_OPENING)
# A block in code is only talked about.
_DETAILS_OR_CODE = re.compile(
    rf"{_OPENING}(?P<attributes>[^<>]*)>(?P<body>.*?)(?:</details>\s*|\Z)|```.*?```|`[^`\n]*`",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r'\b(\w+)="([^"]*)"')


class _Item(Struct, gc=False):
    """Newer versions keep a reply as the items of OpenAI's Responses API."""

    type: str = ""
    content: Any = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    output: Any = None


class _Node(Struct, rename="camel", gc=False):
    role: str
    content: Any
    id: str | None = None
    parent_id: str | None = None
    timestamp: Any = None
    output: list[_Item] | None = None
    context_summary: str | None = None
    meta: dict[str, Any] | None = None


class _History(Struct, rename="camel", gc=False):
    messages: dict[str, Any] = {}
    current_id: str | None = None


class _Chat(Struct, gc=False):
    """An export wraps each chat in a record that has some of the same fields."""

    chat: "_Chat | None" = None
    id: str | None = None
    title: str | None = None
    history: _History | None = None
    messages: list[Any] | None = None
    created_at: Any = None
    timestamp: Any = None
    meta: dict[str, Any] | None = None


_CHAT = Decoder(_Chat)


def recognises(source: Source) -> bool:
    return any(map(_is_own, source.objects))


def read(source: Source) -> Iterator[Log]:
    namer = Namer(source.stem)
    for line, record in source.records(_CHAT):
        if (record.meta or {}).get("internal"):
            source.skip(line, "a subagent's own work")
        else:
            yield _log(record, namer, line, source)


def _is_own(record: dict[str, Any]) -> bool:
    chat = record["chat"] if isinstance(record.get("chat"), dict) else record
    history, listed = chat.get("history"), chat.get("messages")
    if isinstance(history, dict) and isinstance(history.get("messages"), dict):
        return True
    turns = (turn for turn in listed if isinstance(turn, dict)) if isinstance(listed, list) else ()
    return any(
        chat is not record or "childrenIds" in turn or _HAS_DETAILS.search(as_text(turn["content"]))
        for turn in turns
        if turn.keys() >= {"id", "role", "content"}
    )


def _log(record: _Chat, namer: Namer, line: int, source: Source) -> Log:
    chat = record.chat or record
    turns, parents = _tree(chat, line, source)
    leaf = chat.history and chat.history.current_id
    branch = live_branch(parents, (leaf if leaf in parents else next(reversed(parents), "")) or "")
    path = [turns[each] for each in branch]
    # Keyed as `openai` keys the same chat, since a chat's flat list of messages passes for that.
    named = namer.log(record.id or chat.id or "", [turn.as_written for turn in path])
    keys = [message.key for message in named.messages]
    live = [m for turn, key in zip(path, keys, strict=True) for m in turn.keyed(key)]
    for each in turns.keys() - set(branch):
        pair = [turns[n] for n in (parents[each], each) if n in turns]
        key = Namer("").log(named.name, [turn.as_written for turn in pair]).messages[-1].key
        keys += [message.key for message in turns[each].keyed(key)]
    if (record.meta or {}).get("automation_id") and live:
        live[:1] = sent_by("schedule", live[:1], live[0].created_at)
    gone = tuple(sorted(set(keys) - {message.key for message in live}))
    started = source.time(record.created_at or chat.timestamp, line)
    return Log(named.name, source.dated(live, started), record.title or chat.title or "", "", gone)


class _Turn(Struct):
    as_written: Message
    # Tool work and a summary, which come before the words.
    asides: list[Message]
    words: list[Message]

    def keyed(self, key: str) -> list[Message]:
        numbered = enumerate(self.asides + self.words[:-1])
        asides = [replace(message, key=f"{key}#{n}") for n, message in numbered]
        return asides + [replace(message, key=key) for message in self.words[-1:]]


def _tree(chat: _Chat, line: int, source: Source) -> tuple[dict[str, _Turn], dict[str, str | None]]:
    """Each message and its parent. The flat list repeats one branch, and may be out of date."""
    linked = chat.history.messages if chat.history else {}
    records = linked or {str(n): each for n, each in enumerate(chat.messages or (), start=1)}
    has_links = any(isinstance(each, dict) and each.get("parentId") for each in linked.values())
    turns: dict[str, _Turn] = {}
    links: dict[str, str | None] = {}
    for name, record in records.items():
        with source.reporting(line, f"message {name}"):
            node = convert(record, _Node)
            turns[name] = _turn(node, source.time(node.timestamp, line))
            links[name] = node.parent_id
    times = {name: turn.as_written.created_at for name, turn in turns.items()}
    # A database may have sorted the keys of `history`.
    is_timed = linked and UNDATED not in times.values()
    order = sorted(times, key=times.__getitem__) if is_timed else list(times)
    if has_links:
        return turns, {name: links[name] for name in order}
    return turns, dict(zip(order, [None, *order], strict=False))


def _turn(node: _Node, time: datetime) -> _Turn:
    role, content = ROLES.get(node.role.strip().lower()), node.content
    asides: list[Message] = []
    written = output_text(content).strip()
    if role == "assistant":
        content, asides = _reply(written, node.output or [], time)
    messages = to_messages({"role": node.role, "content": content}, time)
    words = [message for message in messages if message.role == role]
    asides += [message for message in messages if message.role != role]
    if role == "user" and (node.meta or {}).get("internal"):
        words = sent_by("event", words, time)
    elif role == "user" and not words:
        words = sent_by("person", [], time)
    if time is not UNDATED:
        asides += said("summary", node.context_summary or "", time)
    return _Turn(Message(role or "system", written, time), asides, words)


def _reply(content: str, output: list[_Item], time: datetime) -> tuple[str, list[Message]]:
    """Its words, and its tool work."""
    blocks = (found for found in _DETAILS_OR_CODE.finditer(content) if found["kind"])
    work = [m for block in blocks if block["kind"] != "reasoning" for m in _work(block, time)]
    words = _DETAILS_OR_CODE.sub(lambda found: "" if found["kind"] else found[0], content)
    spoken = [output_text(item.content).strip() for item in output if item.type == "message"]
    return (
        words.strip() or paragraphs(list(filter(None, spoken))),
        work or [message for item in output for message in _item_work(item, time)],
    )


def _work(block: re.Match[str], time: datetime) -> list[Message]:
    given = {name: unescape(value) for name, value in _ATTRIBUTE.findall(block["attributes"])}
    body = unescape(block["body"].rpartition("</summary>")[2]).strip()
    call = ToolCall(
        given.get("id", ""), given.get("name", block["kind"]), given.get("arguments", "")
    )
    output = given.get("result") or given.get("output") or body
    return [*said("tool", "", time, [call]), Message("tool", output, time, tool_call_id=call.id)]


def _item_work(item: _Item, time: datetime) -> list[Message]:
    call = item.call_id or ""
    if item.type == "function_call":
        return said("tool", "", time, [ToolCall(call, item.name or "", as_text(item.arguments))])
    if item.type == "function_call_output":
        return [Message("tool", output_text(item.output), time, tool_call_id=call)]
    return []
