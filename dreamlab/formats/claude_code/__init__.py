"""Claude Code's session logs, `~/.claude/projects/<project>/<session>.jsonl`.

Not speech: reminders, editor context, command output, the arguments of settings such as `/model`,
skill bodies, API errors, scheduled tasks and subagents. A retyped first prompt leaves its old
branch in place, since it looks like a lost link.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from dreamlab.formats.claude_code import markup
from dreamlab.formats.common.blocks import Block, Content, as_text, paragraphs, sort_blocks
from dreamlab.formats.common.branches import rewound
from dreamlab.formats.common.naming import under_id
from dreamlab.formats.common.speech import (
    Answer,
    Author,
    sent_by,
    typed_in,
    with_answers,
    with_typed,
)
from dreamlab.formats.io.json_file import FAULTS, decode, explain
from dreamlab.formats.io.source import UNDATED, Source, require_time
from dreamlab.records import Log, Message, Role

_MESSAGE_ROWS = ("user", "assistant", "system", "attachment")
# Best first. A `summary` row is a title, not a compaction.
_TITLE_ROWS = ("custom-title", "ai-title", "summary")
# Rows that can open a file, in any number, before the first message does.
_OPENING_ROWS = (*_TITLE_ROWS, "file-history-snapshot", "queue-operation", "permission-mode")
_AUTOMATED_ORIGINS = ("task-notification", "auto-continuation", "peer", "coordinator", "channel")
# Early versions had no flag for a compaction.
_SUMMARY_OPENING = "This session is being continued from a previous conversation that ran out of"


class _Body(Struct, gc=False):
    content: str | list[Block]
    model: str | None = None


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    command_mode: str | None = None
    is_meta: bool | None = None
    prompt: str | list[Block] | None = None
    content: Any = None
    origin: Any = None


class _Answers(Struct, gc=False):
    """The `toolUseResult` of `AskUserQuestion`, by question."""

    answers: dict[str, str | list[str]] = {}
    annotations: dict[str, dict[str, Any]] | None = None
    response: str | None = None


class _Row(Struct, rename="camel", gc=False):
    """Only the fields in use, and the bulky `toolUseResult` is built only where needed."""

    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    message: _Body | None = None
    attachment: _Attachment | None = None
    content: Any = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None
    subtype: Any = None
    origin: Any = None
    tool_denial_kind: Any = None
    tool_use_result: Raw = Raw(b"{}")


class _Session(Struct):
    project: str = ""
    # By uuid, because a row can be written twice.
    rows: dict[str, list[Message]] = {}


_ROW = Decoder(_Row)
_ANSWERS = Decoder(_Answers)


def recognises(source: Source) -> bool:
    return any(map(_is_own_row, source.objects))


def read(source: Source) -> Iterator[Log]:
    transcript = _Transcript(source)
    for line, row in source.records(_ROW):
        try:
            transcript.add(row, line)
        except FAULTS as fault:
            source.skip(line, explain(fault))
    return transcript.logs()


def _is_own_row(row: dict[str, Any]) -> bool:
    if row.keys() >= {"sessionId", "uuid", "parentUuid"}:
        # Qwen Code has the same envelope around another kind of message.
        return not (isinstance(body := row.get("message"), dict) and "parts" in body)
    has_own_id = not row.keys().isdisjoint(("sessionId", "leafUuid", "messageId"))
    return has_own_id and row.get("type") in _OPENING_ROWS


class _Transcript:
    """Gathers a file's rows, since only the whole of it shows which ones were rewound."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sessions: dict[str, _Session] = defaultdict(_Session)
        self._parents: dict[str, str | None] = {}
        self._prompts: dict[str, None] = {}
        # Commands and notices can come between a rewind and the prompt that is typed after it.
        self._before_asides: dict[str | None, str | None] = {}
        self._titles: list[_Row] = []
        self._subagent_rows = 0
        self._tools: dict[str, str] = {}
        # The rows that announce a scheduled prompt.
        self._alarms: set[str | None] = set()

    def add(self, row: _Row, line: int) -> None:
        row.type = row.type.strip().lower()
        if row.is_sidechain:
            self._subagent_rows += 1
            return
        if row.uuid:
            parent = row.parent_uuid or row.logical_parent_uuid
            self._parents.setdefault(row.uuid, self._before_asides.get(parent, parent))
        if row.type in _TITLE_ROWS:
            self._titles.append(row)
        elif row.type in _MESSAGE_ROWS:
            self._add_messages(row, line)
        elif row.message:
            raise ValueError(f"a message in a row of unknown type {row.type!r}")

    def logs(self) -> Iterator[Log]:
        if self._subagent_rows:
            # The parent's tool call and its result already hold the task and the answer.
            self._source.skip(None, f"a subagent's own work ({self._subagent_rows} rows)")
        dead = rewound(self._parents, self._prompts)
        for name, session in self._sessions.items():
            live = [m for uuid, row in session.rows.items() if uuid not in dead for m in row]
            gone = [m.key for uuid, row in session.rows.items() if uuid in dead for m in row]
            title = self._title(name, session)
            yield Log(name, self._source.dated(live), title, session.project, tuple(gone))

    def _add_messages(self, row: _Row, line: int) -> None:
        if not row.uuid or not row.session_id:
            raise ValueError(f"a {row.type} row without a uuid or a sessionId")
        if row.type in ("user", "assistant") and row.message is None:
            raise ValueError(f"a {row.type} row without a message")
        if row.attachment and not (row.attachment.prompt or row.attachment.content):
            return
        time = self._source.time(row.timestamp, line)
        messages = _messages(row, row.uuid, time)
        if time is UNDATED:
            require_time(messages)
        if row.type == "assistant":
            self._tools |= {call.id: call.name for each in messages for call in each.tool_calls}
        elif row.subtype == "scheduled_task_fire":
            self._alarms.add(row.uuid)
            messages = sent_by("schedule", messages, time)
        elif row.type != "system":
            messages = self._marked(row, messages, time)
        session = self._sessions[row.session_id]
        session.project = session.project or row.cwd or ""
        session.rows[row.uuid] = messages
        if row.type == "user" and _is_fresh_prompt(messages):
            self._prompts[row.uuid] = None
        elif row.type != "assistant" and _is_aside(messages) and self._parents[row.uuid]:
            self._before_asides[row.uuid] = self._parents[row.uuid]

    def _marked(self, row: _Row, messages: list[Message], time: datetime) -> list[Message]:
        results = [with_answers(m, self._answers(row, m)) for m in messages if m.role == "tool"]
        prompt = messages[len(results) :]
        if (results and not prompt) or any(each.role == "summary" for each in prompt):
            return results + prompt
        if row.attachment and row.attachment.type != "queued_command":
            return prompt
        return results + _marked_prompt(row, prompt, time, row.parent_uuid in self._alarms)

    def _answers(self, row: _Row, result: Message) -> list[Answer]:
        """Any tool could imitate the wording, so the row has to bear it out."""
        tool = self._tools.get(result.tool_call_id, "")
        if reason := markup.refusal_reason(result.text):
            blocks = row.message.content if row.message else ()
            failed = (b.tool_use_id for b in blocks if isinstance(b, Block) and b.is_error)
            # A server's tool can fail with any text.
            is_proven = row.tool_denial_kind == "user-rejected" or not tool.startswith("mcp__")
            return [("", reason)] if is_proven and result.tool_call_id in failed else []
        return _answered(row) if tool == "AskUserQuestion" else []

    def _title(self, name: str, session: _Session) -> str:
        # A summary whose leaf is elsewhere may describe another session, so it is the last resort.
        def rank(row: _Row) -> tuple[int, bool]:
            return _TITLE_ROWS.index(row.type), row.leaf_uuid not in session.rows

        own = [row for row in reversed(self._titles) if row.session_id in (name, None)]
        titles = (row.custom_title or row.ai_title or row.summary for row in sorted(own, key=rank))
        return next(filter(None, titles), "")


def _answered(row: _Row) -> list[Answer]:
    try:
        given = decode(bytes(row.tool_use_result), _ANSWERS)
    except FAULTS:
        return []
    answers = []
    for question, answer in given.answers.items():
        chosen = answer if isinstance(answer, str) else ", ".join(answer)
        notes = as_text((given.annotations or {}).get(question, {}).get("notes"))
        answers.append((question, paragraphs([chosen.removeprefix("(notes only)"), notes])))
    return [*answers, ("", given.response or "")]


def _marked_prompt(row: _Row, prompt: list[Message], time: datetime, is_due: bool) -> list[Message]:
    text = prompt[0].text if prompt else ""
    origin = (row.attachment and row.attachment.origin) or row.origin
    kind = origin.get("kind") if isinstance(origin, dict) else None
    if kind == "channel" and (typed := markup.from_channel(text)):
        return [with_typed(prompt[0], typed), *prompt[1:]]
    if markup.changes_a_setting(text):
        return [replace(each, role="system") for each in prompt]
    author: Author | None
    if kind != "human" and is_due:
        author = "schedule"
    elif kind in _AUTOMATED_ORIGINS:
        author = "event"
    else:
        # Typed words decide, whatever came with them. A prompt without text is an image.
        author = markup.author(prompt[-1].text) if prompt else "person"
    return sent_by(author, prompt, time)


def _is_fresh_prompt(messages: list[Message]) -> bool:
    """Words typed beside a tool's result share a parent with others without replacing them."""
    return bool(messages) and bool(typed_in(messages[-1])) and messages[0].role != "tool"


def _is_aside(messages: list[Message]) -> bool:
    return all(message.role == "system" for message in messages)


def _messages(row: _Row, key: str, time: datetime) -> list[Message]:
    if row.attachment:
        return _attached(row.attachment, key, time, is_meta=bool(row.is_meta))
    if row.message is None or row.type == "system":
        return _single("system", row.content, key, time)
    content = sort_blocks(row.message.content)
    if row.type == "assistant":
        is_notice = row.is_api_error_message or row.is_meta or row.message.model == "<synthetic>"
        return _reply(content, "system" if is_notice else "assistant", key, time)
    if row.is_compact_summary or (content.texts and content.texts[0].startswith(_SUMMARY_OPENING)):
        return _single("summary", paragraphs(content.texts), key, time)
    return _user_turn(content, key, time, is_meta=bool(row.is_meta))


def _attached(attachment: _Attachment, key: str, time: datetime, *, is_meta: bool) -> list[Message]:
    if attachment.type != "queued_command":
        return _single("system", attachment.content, key, time)
    is_typed = attachment.command_mode == "prompt" and not (is_meta or attachment.is_meta)
    return _user_turn(sort_blocks(attachment.prompt), key, time, is_meta=not is_typed)


def _single(role: Role, text: object, key: str, time: datetime) -> list[Message]:
    return [Message(role, text, time, key=key)] if isinstance(text, str) and text.strip() else []


def _reply(content: Content, role: Role, key: str, time: datetime) -> list[Message]:
    text, calls = paragraphs(content.texts), tuple(content.calls)
    if not text and not calls:
        return []
    return [Message(role if text else "tool", text, time, key=key, tool_calls=calls)]


def _user_turn(content: Content, key: str, time: datetime, *, is_meta: bool) -> list[Message]:
    """Tool results, injected text, then speech. The last of them has the row's own uuid as key."""
    messages = [
        Message("tool", output, time, key=key, tool_call_id=call_id)
        for call_id, output in content.results
    ]
    if content.texts:
        pieces = [("", text) if is_meta else markup.split_prompt(text) for text in content.texts]
        messages += _single("system", paragraphs([text for _, text in pieces if text]), key, time)
        messages += _single("user", paragraphs([text for text, _ in pieces if text]), key, time)
    return under_id(key, messages) if len(messages) > 1 else messages
