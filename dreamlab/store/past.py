"""An owner's whole history, read out of the store for a replay."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from dreamlab.records import Message, Proposal
from dreamlab.store import compactions
from dreamlab.store.session import Session

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class ConversationInfo(NamedTuple):
    id: int
    name: str
    title: str
    project: str
    room: bool
    imported: bool
    # Of a room that a bot reads as a member: when it joined, and when it left.
    stays: list[tuple[datetime, datetime | None]] | None


class StoredMessage(NamedTuple):
    """Speech or a summary, with its place in its conversation."""

    conversation_id: int
    position: float
    message: Message


@dataclass(frozen=True)
class HistorySnapshot:
    talks: dict[int, ConversationInfo]
    # Oldest first, as are the others.
    lines: list[StoredMessage]
    # Each addition: when, to which day, and what.
    notes: list[tuple[datetime, date, str]]
    # With the time from which a dream could read each.
    proposals: list[tuple[datetime, Proposal]]
    # When the bot replied, with words or with tool calls.
    replies: list[datetime]

    def before(self, end: datetime) -> "HistorySnapshot":
        return HistorySnapshot(
            self.talks,
            [line for line in self.lines if line.message.created_at < end],
            [note for note in self.notes if note[0] < end],
            [proposal for proposal in self.proposals if proposal[0] < end],
            [at for at in self.replies if at < end],
        )


class ImportedHistory(NamedTuple):
    """All that a replay reads, as an experiment's file brought it."""

    snapshot: HistorySnapshot
    recompacted: set[int]
    sides: dict[int, list[Message]]


def load(db: Session, owner_id: int, since: datetime | None, arrivals: int) -> HistorySnapshot:
    """Without the proposals that dreams had dealt with by `since`."""
    talks = _talks(db, owner_id)
    arrived = "conversation_id in (select unnest($1)) and arrival <= $3"
    own, given = "coalesce(bot_id, $2) = $2", (list(talks) or [0], owner_id, arrivals)
    # As microseconds, since DuckDB hands out times with a zone very slowly.
    rows = db.rows(
        "select conversation_id, position, role, text, epoch_us(created_at), speaker, id "
        f"from store.messages where {arrived} "
        f"and (role in ('user', 'assistant') or (role = 'summary' and {own})) "
        "order by created_at, id",
        *given,
    )
    replies = db.column(
        f"select distinct epoch_us(created_at) from store.messages where {arrived} and {own} "
        "and (role = 'assistant' or (role = 'tool' and tool_calls != '')) order by 1",
        *given,
    )
    notes = db.rows(
        "select created_at, day, text from store.notes where bot_id = ? order by id", owner_id
    )
    proposals = db.rows(
        "select pending_at, action, text, old_text, job, created_at, p.id from store.proposals p "
        "left join store.dreams d on d.id = dream_id where bot_id = ? and pending_at is not null "
        "and coalesce(coalesce(window_end, decided_at) > ?, true) order by created_at, p.id",
        owner_id,
        since,
    )
    return HistorySnapshot(
        talks,
        [
            StoredMessage(talk, position, Message(role, text, _time(at), speaker, id=number))
            for talk, position, role, text, at, speaker, number in rows
        ],
        notes,
        [(pending_at, Proposal(*fields)) for pending_at, *fields in proposals],
        list(map(_time, replies)),
    )


def sides(
    db: Session, bot_id: int, talks: list[int], longer_than: int, since: datetime | None
) -> dict[int, list[Message]]:
    """The bot's side, tool use and all, of those that could be compacted at or after `since`."""
    long = db.column(
        "select conversation_id from store.messages where conversation_id in (select unnest(?)) "
        "group by all having count(*) > ? and coalesce(max(created_at) >= ?, true) order by 1",
        talks or [0],
        longer_than,
        since,
    )
    return {talk: compactions.side(db, talk, bot_id) for talk in long}


def _time(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def _talks(db: Session, owner_id: int) -> dict[int, ConversationInfo]:
    rows = db.rows(
        "select c.id, name, title, project, origin = 'room', origin = 'import', "
        "list((joined_at, left_at)) filter (joined_at is not null) "
        "from store.conversations c left join store.members on room_id = owner_id and bot_id = $1 "
        "where (owner_id = $1 or bot_id = $1) and not deleted and origin != 'dreams' group by all",
        owner_id,
    )
    return {row[0]: ConversationInfo(*row) for row in rows}
