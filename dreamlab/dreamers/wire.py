"""Edits and verdicts as a model writes them, with local names such as e1, m4 and p2."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec
from msgspec import Struct

from dreamlab.digest.contents import Digest
from dreamlab.dreamers.task import Task
from dreamlab.memory.edits import FULL, Edit, Op
from dreamlab.memory.entries import Memory
from dreamlab.models.provider import Json
from dreamlab.models.replies import UnusableReplyError
from dreamlab.models.schemas import record
from dreamlab.recipe import ReplySettings
from dreamlab.records import KINDS, Verdict

Refs = list[str | int] | str | int | None

_OPS: dict[str, Op] = {op: op for op in get_args(Op)}


class WireEdit(Struct):
    op: str
    text: str | None = None
    ids: Refs = None
    id: Refs = None
    sources: Refs = None
    kind: str | None = None
    reason: str | None = None

    def resolve(self, entry_ids: Sequence[int], source_ids: Mapping[str, int]) -> Edit:
        if not (op := _OPS.get(self.op.strip().lower())):
            raise UnusableReplyError(f"{self.op[:40]!r} is not one of {', '.join(_OPS)}")
        named = {} if op == "add" else _resolve(self.ids or self.id, "e", _named("e", entry_ids))
        unknown = [str(ref)[:40] for ref, entry_id in named.items() if entry_id is None]
        return Edit(
            op,
            self.text or "",
            tuple(filter(None, named.values())),
            tuple(filter(None, _resolve(self.sources, "m", source_ids).values())),
            KINDS.get((self.kind or "").lower()),
            self.reason or "",
            f"it names an unknown entry: {', '.join(unknown)}" if unknown else "",
        )


class WireVerdict(Struct):
    id: str | int
    verdict: str
    reason: str | None = None


def resolve_verdicts(verdicts: Sequence[WireVerdict], digest: Digest) -> tuple[Verdict, ...]:
    proposal_ids = _named("p", [proposal.id for proposal in digest.proposals])
    return tuple(
        Verdict(proposal_id, each.verdict.lower() == "applied", each.reason or "")
        for each in verdicts
        if (proposal_id := _resolve(each.id, "p", proposal_ids)[each.id])
    )


def is_json_object(text: str) -> bool:
    """Providers refuse a request in which a tool call's arguments are anything else."""
    try:
        msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def require_fit(task: Task, after: Memory) -> None:
    if after.size > task.cap:
        raise UnusableReplyError(
            f"{FULL}: it would leave {after.size:,} characters of memory, "
            f"over the cap of {task.cap:,}"
        )


def edit_schema(bounds: ReplySettings) -> Json:
    return record(
        ["op", "text", "kind"] if bounds.typed else ["op", "text"],
        op={"type": "string", "enum": list(_OPS)},
        text=bounded_text(bounds.entry_chars),
        ids=_refs(),
        sources=_refs(),
        kind={"type": "string", "enum": list(KINDS)},
        reason=bounded_text(bounds.entry_chars),
    )


def verdict_schema(bounds: ReplySettings) -> Json:
    return record(
        ["id", "verdict"],
        id=bounded_text(8),
        verdict={"type": "string", "enum": ["applied", "ignored"]},
        reason=bounded_text(bounds.entry_chars),
    )


def bounded_text(characters: int) -> Json:
    return {"type": "string", "maxLength": characters}


def _refs() -> Json:
    return {"type": "array", "items": bounded_text(8), "maxItems": 8}


def _named(letter: str, ids: Sequence[int]) -> dict[str, int]:
    return {f"{letter}{number}": each for number, each in enumerate(ids, 1)}


def _resolve(refs: Refs, letter: str, ids: Mapping[str, int]) -> dict[str | int, int | None]:
    """The id behind each local name, or None where it names nothing. A bare number has `letter`."""
    if not isinstance(refs, list):
        refs = [] if refs is None else [refs]
    resolved = {}
    for ref in refs:
        found = re.fullmatch(r"([a-z]?)(\d{1,9})", str(ref).strip().lower())
        resolved[ref] = ids.get(f"{found[1] or letter}{int(found[2])}") if found else None
    return resolved
