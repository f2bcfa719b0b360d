"""Owners' whole histories, read out of the store for a replay."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from dreamlab.records import SPEECH, Message, Proposal
from dreamlab.store import compactions
from dreamlab.store.lists import NUMBERS
from dreamlab.store.session import Session, to_text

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


def load(
    db: Session, spans: Mapping[int, tuple[datetime | None, int]]
) -> dict[int, HistorySnapshot]:
    """`spans` has each owner's start, and the last arrival that it is to see.

    Proposals that dreams had dealt with by the start are left out. All owners share each query,
    since one takes milliseconds however little it finds.
    """
    found = {n: HistorySnapshot(talks, [], [], [], []) for n, talks in _talks(db, spans).items()}
    readers = defaultdict(list)
    for owner_id, history in found.items():
        for talk in history.talks:
            readers[talk].append(owner_id)
    # As microseconds, since DuckDB hands out times with a zone very slowly.
    for talk, bot_id, arrival, position, role, text, at, speaker, number in db.rows(
        "select conversation_id, bot_id, arrival, position, role, if(role = 'tool', '', text), "
        "epoch_us(created_at), speaker, id from store.messages "
        f"where conversation_id in ({NUMBERS}) "
        "and (role in ('user', 'assistant', 'summary') or (role = 'tool' and tool_calls != '')) "
        "order by created_at, id",
        to_text(list(readers)),
    ):
        line = StoredMessage(
            talk, position, Message(role, text, at := _time(at), speaker, id=number)
        )
        for owner_id in readers[talk]:
            if arrival > spans[owner_id][1]:
                continue
            history, is_own = found[owner_id], bot_id in (None, owner_id)
            if role in SPEECH or (role == "summary" and is_own):
                history.lines.append(line)
            if role in ("assistant", "tool") and is_own and history.replies[-1:] != [at]:
                history.replies.append(at)
    owners = to_text(list(spans))
    for owner_id, created_at, day, text in db.rows(
        "select bot_id, created_at, day, text from store.notes "
        f"where bot_id in ({NUMBERS}) order by id",
        owners,
    ):
        found[owner_id].notes.append((created_at, day, text))
    for owner_id, dealt_with, pending_at, *fields in db.rows(
        "select bot_id, coalesce(window_end, decided_at), pending_at, action, text, old_text, job, "
        "created_at, p.id from store.proposals p left join store.dreams d on d.id = dream_id "
        f"where bot_id in ({NUMBERS}) and pending_at is not null order by created_at, p.id",
        owners,
    ):
        if not (dealt_with and (since := spans[owner_id][0]) and dealt_with <= since):
            found[owner_id].proposals.append((pending_at, Proposal(*fields)))
    return found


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


def _talks(db: Session, owner_ids: Iterable[int]) -> dict[int, dict[int, ConversationInfo]]:
    """Each owner's own conversations, and those of the rooms that it has been in."""
    found: dict[int, dict[int, ConversationInfo]] = {owner_id: {} for owner_id in owner_ids}
    for reader, *info in db.rows(
        "select reader, c.id, name, title, project, origin = 'room', origin = 'import', stays "
        "from store.conversations c join ("
        "  select id as reader, id as owner_id, null as stays from store.owners union all "
        "  select bot_id, room_id, list((joined_at, left_at) order by joined_at) "
        "  from store.members group by all"
        f") using (owner_id) where reader in ({NUMBERS}) and not deleted and origin != 'dreams' "
        "order by c.id",
        to_text(list(found)),
    ):
        found[reader][info[0]] = ConversationInfo(*info)
    return found
