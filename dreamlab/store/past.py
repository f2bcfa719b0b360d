"""An owner's whole history, read out of the store for a replay."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from dreamlab.records import Message, Proposal
from dreamlab.store import compactions
from dreamlab.store.session import Session


class Talk(NamedTuple):
    id: int
    name: str
    title: str
    project: str
    room: bool
    imported: bool
    # Of a room that a bot reads as a member: when it joined, and when it left.
    stays: list[tuple[datetime, datetime | None]] | None


class Line(NamedTuple):
    """Speech or a summary, with its place in its conversation."""

    conversation_id: int
    position: float
    message: Message


@dataclass(frozen=True)
class Past:
    talks: dict[int, Talk]
    # Oldest first, as are the others.
    lines: list[Line]
    # Each addition: when, to which day, and what.
    notes: list[tuple[datetime, date, str]]
    # With the time from which a dream could read each.
    proposals: list[tuple[datetime, Proposal]]


def load(
    db: Session, owner_id: int, since: datetime | None, until: datetime, arrivals: int
) -> Past:
    talks = _talks(db, owner_id)
    rows = db.rows(
        "select conversation_id, position, role, text, created_at, speaker, id from store.messages "
        "where conversation_id in (select unnest($1)) and created_at < $3 and arrival <= $4 "
        "and (role in ('user', 'assistant') or (role = 'summary' and coalesce(bot_id, $2) = $2)) "
        "order by created_at, id",
        list(talks) or [0],
        owner_id,
        until,
        arrivals,
    )
    notes = db.rows(
        "select created_at, day, text from store.notes "
        "where bot_id = ? and created_at < ? order by id",
        owner_id,
        until,
    )
    proposals = db.rows(
        "select pending_at, action, text, old_text, job, created_at, id from store.proposals "
        "where bot_id = ? and pending_at < ? and coalesce(decided_at >= ?, true) "
        "order by created_at, id",
        owner_id,
        until,
        since,
    )
    return Past(
        talks,
        [
            Line(talk, position, Message(role, text, at, speaker, id=number))
            for talk, position, role, text, at, speaker, number in rows
        ],
        notes,
        [(pending_at, Proposal(*fields)) for pending_at, *fields in proposals],
    )


def sides(db: Session, bot_id: int, talks: list[int], longer_than: int) -> dict[int, list[Message]]:
    """The bot's side, tool use and all, of those conversations that are long enough to compact."""
    long = db.column(
        "select conversation_id from store.messages where conversation_id in (select unnest(?)) "
        "group by all having count(*) > ?",
        talks or [0],
        longer_than,
    )
    return {talk: compactions.side(db, talk, bot_id) for talk in long}


def _talks(db: Session, owner_id: int) -> dict[int, Talk]:
    rows = db.rows(
        "select c.id, name, title, project, origin = 'room', origin = 'import', "
        "list((joined_at, left_at)) filter (joined_at is not null) "
        "from store.conversations c left join store.members on room_id = owner_id and bot_id = $1 "
        "where (owner_id = $1 or bot_id = $1) and not deleted and origin != 'dreams' group by all",
        owner_id,
    )
    return {row[0]: Talk(*row) for row in rows}
