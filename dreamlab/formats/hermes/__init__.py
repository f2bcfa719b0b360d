"""Hermes's `state.db`, and its sessions or message rows as JSON.

Not speech: hidden rows, channel context, skill bodies, and prompts from cron or another agent.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, convert

from dreamlab.formats.common.blocks import as_text, prompted, said
from dreamlab.formats.common.naming import with_keys
from dreamlab.formats.common.speech import sent_by
from dreamlab.formats.hermes.copies import Turn, after_branching, without_copies
from dreamlab.formats.hermes.markup import author, split_prompt, split_summary
from dreamlab.formats.io import sqlite_file
from dreamlab.formats.io.json_file import FAULTS, OBJECT, decode
from dreamlab.formats.io.source import ANY_JSON, Source, require_time
from dreamlab.formats.openai import to_messages
from dreamlab.records import SPEECH, Log, Message

_MESSAGE_COLUMNS = {"id", "session_id", "role", "content", "timestamp"}
_OWN_COLUMNS = {"active", "compacted", "finish_reason"}
_SEPARATE = ("_branched_from", "_delegate_from", "_reset_from")
_PARTS = "\0json:"

_Row = dict[str, Any]
# A session's rows in order, each with its line or, in a database, its id.
_Rows = Callable[[str], Iterable[tuple[int, _Row]]]


class _Session(Struct):
    id: str
    title: str = ""
    project: str = ""
    started_at: Any = None
    parent: str = ""
    end_reason: str = ""
    # Which of `_SEPARATE` ties it to its parent, if any.
    relation: str = ""
    # Whether its prompts come from a schedule or another agent.
    is_unattended: bool = False


def recognises(source: Source) -> bool:
    if sqlite_file.has_columns(source, sessions={"id"}, messages=_MESSAGE_COLUMNS):
        return True
    rows = (row for record in source.objects for row in _rows_within(record)[:1])
    return any(
        isinstance(row, dict) and row.keys() >= _MESSAGE_COLUMNS and row.keys() & _OWN_COLUMNS
        for row in rows
    )


def read(source: Source) -> Iterator[Log]:
    return (
        _from_sqlite(source) if source.magic.startswith(sqlite_file.MAGIC) else _from_json(source)
    )


def _from_sqlite(source: Source) -> Iterator[Log]:
    with sqlite_file.snapshot(source) as db:
        # One pass finds each session's rows, since not every version has an index for that.
        places = defaultdict(list)
        for name, place in db.execute("select session_id, rowid from messages order by id"):
            places[str(name)].append(place)

        def rows(name: str) -> Iterator[tuple[int, _Row]]:
            for place in places.get(name, ()):
                row = db.execute("select * from messages where rowid = ?", [place]).fetchone()
                yield place, _without_blobs(dict(row))

        listed = [_session(_without_blobs(dict(r))) for r in db.execute("select * from sessions")]
        yield from _logs(listed, places, rows, source)


def _without_blobs(row: _Row) -> _Row:
    return {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in row.items()}


def _from_json(source: Source) -> Iterator[Log]:
    listed = []
    rows: dict[str, list[tuple[int, _Row]]] = defaultdict(list)
    for line, record in source.records(OBJECT):
        if "messages" in record:
            listed.append(_session(record))
        for each in _rows_within(record):
            with source.reporting(line):
                row = convert(each, _Row)
                rows[as_text(row.get("session_id")) or source.stem].append((line, row))
    for each in rows.values():
        with suppress(ValueError):
            each.sort(key=lambda numbered: float(as_text(numbered[1].get("id"))))
    return _logs(listed, rows, lambda name: rows.get(name, ()), source)


def _rows_within(record: _Row) -> list[Any]:
    rows = record.get("messages")
    return rows if isinstance(rows, list) else [record]


def _session(row: _Row) -> _Session:
    parent, config = as_text(row.get("parent_session_id")), {}
    with suppress(*FAULTS):
        config = decode(as_text(row.get("model_config")).encode(), OBJECT)
    # A continuation inherits its parent's marks, so only one that names the parent counts.
    relation = next((mark for mark in _SEPARATE if config.get(mark) in (parent, True)), "")
    return _Session(
        as_text(row.get("id")),
        as_text(row.get("title")),
        as_text(row.get("cwd")),
        row.get("started_at"),
        parent,
        as_text(row.get("end_reason")),
        relation,
        relation == "_delegate_from" or row.get("source") in ("cron", "tool", "subagent"),
    )


def _logs(
    listed: list[_Session], names: Iterable[str], rows: _Rows, source: Source
) -> Iterator[Log]:
    sessions = {name: _Session(name) for name in names} | {each.id: each for each in listed}
    chains = _chains(sessions)
    chain_of = {each.id: chain for chain in chains for each in chain}
    for chain in chains:
        first = chain[0]
        turns = _turns(chain, rows, source)
        if (parent := sessions.get(first.parent)) and _is_branch(first, parent):
            unreported = Source(source.path, source.zone)
            turns = after_branching(turns, _turns(chain_of[parent.id], rows, unreported))
        yield _log(chain, turns, source)


def _is_branch(child: _Session, parent: _Session) -> bool:
    is_unmarked = not child.relation and not child.is_unattended
    return child.relation == "_branched_from" or (is_unmarked and parent.end_reason == "branched")


def _chains(sessions: dict[str, _Session]) -> list[list[_Session]]:
    """The conversations: each a session, then those that continued it after a compaction."""
    continuations = defaultdict(list)
    firsts = []
    for each in sessions.values():
        parent = sessions.get(each.parent)
        if parent and parent.end_reason == "compression" and not each.relation:
            continuations[parent.id].append(each)
        else:
            firsts.append(each)
    chains = [[first] for first in firsts]
    for chain in chains:
        for each in chain:
            chain.extend(continuations.pop(each.id, ()))
    # What is left names itself as an ancestor.
    return chains + [[each] for rest in continuations.values() for each in rest]


def _turns(chain: list[_Session], rows: _Rows, source: Source) -> list[Turn]:
    turns = []
    for line, row in (numbered for session in chain for numbered in rows(session.id)):
        is_live = row.get("active") not in (0, "0") or row.get("compacted") in (1, "1")
        with source.reporting(line):
            messages = _messages(row, source.time(row.get("timestamp"), line), chain[0])
            turns += [Turn(message, is_live) for message in messages]
    return without_copies(turns)


def _log(chain: list[_Session], turns: list[Turn], source: Source) -> Log:
    first = chain[0]
    messages = [turn.message for turn in turns]
    # Row ids cannot be keys, because Hermes rewrites a session's rows when a turn is retried.
    identities = ((m.role, m.created_at, m.role == "user" and m.text) for m in messages)
    keyed = list(zip(turns, with_keys(first.id, messages, identities), strict=True))
    started = source.time(first.started_at, None)
    return Log(
        first.id,
        source.dated([message for turn, message in keyed if turn.is_live], started),
        next((each.title for each in reversed(chain) if each.title), ""),
        first.project,
        tuple(message.key for turn, message in keyed if not turn.is_live),
    )


def _messages(row: _Row, time: datetime, session: _Session) -> list[Message]:
    role = as_text(row.get("role")).strip().lower()
    if role == "session_meta":
        return []
    if "content" not in row:
        raise ValueError("a message without `content`")
    fields = {
        "role": role,
        "content": _content(row["content"]),
        "tool_calls": _calls(row.get("tool_calls")),
        "tool_call_id": row.get("tool_call_id"),
    }
    found = to_messages(fields, time)
    return [part for each in found for part in _parts(each, row, session)]


def _content(content: object) -> object:
    if isinstance(content, str) and content.startswith(_PARTS):
        content = decode(content.removeprefix(_PARTS).encode(), ANY_JSON)
        return [content] if isinstance(content, dict) else content
    return content


def _calls(calls: object) -> object:
    if isinstance(calls, str):
        try:
            calls = decode(calls.encode(), ANY_JSON) if calls else None
        except FAULTS:
            calls = {"arguments": calls}
    return [calls] if isinstance(calls, dict) else calls


def _parts(message: Message, row: _Row, session: _Session) -> list[Message]:
    if message.role not in SPEECH:
        return [message]
    time, is_flagged = message.created_at, row.get("_compressed_summary") in (1, "1")
    summary, text = split_summary(message.text, is_flagged=is_flagged)
    parts = require_time(said("summary", summary, time))
    is_hidden = row.get("display_kind") in ("hidden", "internal_notification")
    if message.role == "user" and text:
        if session.is_unattended:
            return parts + sent_by("schedule", said("system", text, time), time)
        if is_hidden:
            return parts + sent_by("event", said("system", text, time), time)
        return parts + sent_by(author(text), prompted([split_prompt(text)], time), time)
    if is_hidden or text == "[SILENT]":
        return parts + said("system", text, time, message.tool_calls)
    return parts + said("assistant", text, time, message.tool_calls)
