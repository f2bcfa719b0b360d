"""Proposals, from `waiting` for approval through `pending` to a verdict."""

from collections.abc import Iterable
from datetime import datetime

from dreamlab.records import Proposal, Verdict
from dreamlab.store.session import Session

_SELECT = (
    "select action, text, old_text, job, created_at, id, status, reason from store.proposals "
    "where bot_id = ? {} order by created_at desc, id desc"
)


def add(db: Session, bot_id: int, proposal: Proposal) -> int:
    proposal_id = db.take_ids("proposals")
    db.insert(
        "proposals",
        id=proposal_id,
        bot_id=bot_id,
        job=proposal.job,
        action=proposal.action,
        text=proposal.text,
        old_text=proposal.old_text,
        created_at=proposal.created_at,
        status=proposal.status,
        reason="",
        pending_at=proposal.created_at if proposal.status == "pending" else None,
    )
    return proposal_id


def every(db: Session, bot_id: int) -> list[Proposal]:
    return [Proposal(*row) for row in db.rows(_SELECT.format(""), bot_id)]


def pending(db: Session, bot_id: int, until: datetime) -> list[Proposal]:
    query = _SELECT.format("and status = 'pending' and created_at < ?")
    return [Proposal(*row) for row in db.rows(query, bot_id, until)]


def bots_with_pending(db: Session, until: datetime) -> set[int]:
    query = "select bot_id from store.proposals where status = 'pending' and created_at < ?"
    return set(db.column(query, until))


def pending_then(db: Session, bot_id: int, moment: datetime) -> list[Proposal]:
    """Those that a dream could read at that moment, whatever has become of them since."""
    query = _SELECT.format("and pending_at < ? and coalesce(decided_at >= ?, true)")
    return [Proposal(*row) for row in db.rows(query, bot_id, moment, moment)]


def review(db: Session, proposal_id: int, approved: bool, now: datetime) -> None:
    if approved:
        db.update("proposals", proposal_id, status="pending", pending_at=now)
    else:
        db.update("proposals", proposal_id, status="rejected", decided_at=now)


def decide(db: Session, verdicts: Iterable[Verdict], dream_id: int | None, now: datetime) -> None:
    """A verdict that was given before stands."""
    for verdict in verdicts:
        db.run(
            "update store.proposals set status = ?, reason = ?, dream_id = ?, decided_at = ? "
            "where id = ? and status = 'pending'",
            "applied" if verdict.applied else "ignored",
            verdict.reason,
            dream_id,
            now,
            verdict.proposal_id,
        )
