"""A bot's or a room's past, served to the digest from the store."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import starmap

from dreamlab.digest.history import Activity
from dreamlab.digest.window import Span, Window
from dreamlab.records import Message, NoteDay, Proposal
from dreamlab.store import notes, proposals
from dreamlab.store.lists import listed
from dreamlab.store.session import Session, to_text, unpacked
from dreamlab.times import BEGINNING

_SPEECH = "role in ('user', 'assistant')"
_READABLE = f"({_SPEECH} or (role = 'summary' and coalesce(bot_id, reader) = reader))"
_SPAN_TYPES = {"reader": "bigint", "start": "timestamptz", "stop": "timestamptz", "last": "bigint"}


class StoredHistory:
    """For one session. With `as_then`, proposals are those that were pending at a window's end."""

    def __init__(
        self, db: Session, owner_id: int, as_then: bool = False, oldest_note: date = date.min
    ) -> None:
        self._db = db
        self._as_then = as_then
        self._oldest_note = oldest_note
        self._activity: dict[Window, list[Activity]] = {}
        self._owner_id = owner_id
        # Of a room's summaries, a bot reads those of its own side.
        self._summary = f"role = 'summary' and coalesce(bot_id, {owner_id:d}) = {owner_id:d}"
        self._readable = f"({_SPEECH} or ({self._summary}))"
        self._conversations = f"""
            select id, name, title, project, origin = 'room' as room from store.conversations
            where owner_id = {owner_id:d} or owner_id in (
                select room_id from store.members where bot_id = {owner_id:d} and left_at is null
            )"""

    def activity(self, window: Window) -> Sequence[Activity]:
        if window not in self._activity:
            self._activity[window] = self._ranked(window)
        return self._activity[window]

    def _ranked(self, window: Window) -> list[Activity]:
        """Speech is counted apart from summaries, since filtered aggregates are a third slower."""
        rows = self._db.rows(f"""
            select c.*, sum(messages)::bigint, sum(characters)::bigint
            from ({self._conversations}) c join (
                select conversation_id, max(created_at) as last_at, count(*) as messages,
                    sum(length) as characters
                from store.messages where {_SPEECH} and {_inside(window)} group by all
                union all
                select conversation_id, created_at, 0, 0
                from store.messages where {self._summary} and {_inside(window)}
            ) on c.id = conversation_id
            group by all order by max(last_at) desc, c.id desc""")
        return list(starmap(Activity, rows))

    def tails(
        self, conversation_ids: Sequence[int], window: Window, characters: int | None
    ) -> Mapping[int, Sequence[Message]]:
        later_speech = (
            f"sum(length) filter ({_SPEECH}) over (partition by conversation_id "
            "order by position desc, id desc rows between unbounded preceding and 1 preceding)"
        )
        tail = f"qualify role = 'summary' or coalesce({later_speech}, 0) < {characters}"
        rows = self._db.rows(f"""
            select conversation_id, role, text, created_at, speaker, id from store.messages
            where conversation_id in ({listed(conversation_ids)})
                and {self._readable} and {_inside(window)}
            {tail if characters else ""}
            order by position, id""")
        tails: dict[int, list[Message]] = {each: [] for each in conversation_ids}
        for conversation_id, role, text, created_at, speaker, message_id in rows:
            tails[conversation_id].append(Message(role, text, created_at, speaker, id=message_id))
        return tails

    def notes(self, first_day: date | None, until: datetime) -> Sequence[NoteDay]:
        first_day = max(first_day or date.min, self._oldest_note)
        return notes.days(self._db, self._owner_id, first_day, until)

    def proposals(self, until: datetime) -> Sequence[Proposal]:
        read = proposals.pending_then if self._as_then else proposals.pending
        return read(self._db, self._owner_id, until)

    def speech_times(self) -> list[tuple[int, int]]:
        """Messages by Unix time, in quarters of an hour, which every zone's midnight falls on."""
        return self._db.rows(f"""
            select epoch(created_at)::bigint // 900 * 900, count(*) from store.messages
            where {_SPEECH} and conversation_id in (select id from ({self._conversations}))
            group by all order by 1""")

    def earliest(self) -> datetime | None:
        return first_messages(self._db, [self._owner_id]).get(self._owner_id)


def first_messages(db: Session, owner_ids: Iterable[int]) -> dict[int, datetime]:
    query = f"select reader, min(created_at) from {_readable_by(owner_ids)} group by all"
    return dict(db.rows(query))


def unread(db: Session, windows: Mapping[int, Window]) -> dict[int, Sequence[Activity]]:
    """The activity in each owner's default window, in any order. All are chosen at one moment."""
    if len(windows) < 2:
        # That spares a join for each message.
        return {each: StoredHistory(db, each).activity(window) for each, window in windows.items()}
    whole = max((window.span for window in windows.values()), key=lambda span: span.end)
    skipped = [
        {"reader": owner_id, "start": span.start, "stop": span.end, "last": span.arrivals}
        for owner_id, window in windows.items()
        for span in (*window.already_read, Span(window.end, whole.end, whole.arrivals))
        if span.start != span.end
    ]
    rows = db.rows(
        f"""
        select reader, id, name, title, project, origin = 'room', messages, characters
        from store.conversations join (
            select reader, conversation_id as id, count(*) filter ({_SPEECH}) as messages,
                coalesce(sum(length) filter ({_SPEECH}), 0)::bigint as characters
            from {_readable_by(windows)} m anti join ({unpacked(_SPAN_TYPES)}) s
                on s.reader = m.reader and created_at < stop and arrival <= last
                and coalesce(created_at >= start, true)
            where {_inside(Window(whole, (_read_by_all(windows.values()),)))} group by all
        ) using (id)""",
        to_text(skipped),
    )
    found: dict[int, list[Activity]] = {owner_id: [] for owner_id in windows}
    for owner_id, *activity in rows:
        found[owner_id].append(Activity(*activity))
    return {**found}


def _read_by_all(windows: Iterable[Window]) -> Span:
    """Saying so lets DuckDB pass over old row groups."""
    nothing = Span(None, BEGINNING, 0)
    spans = [next((s for s in each.already_read if not s.start), nothing) for each in windows]
    return Span(None, min(span.end for span in spans), min(span.arrivals for span in spans))


def _readable_by(owner_ids: Iterable[int]) -> str:
    """Each message once for every `reader` among them."""
    return f"""(
        select * from store.messages join (
            select id as conversation_id, owner_id as reader from store.conversations
            union all
            select id, bot_id from store.conversations join store.members
                on owner_id = room_id and left_at is null
        ) using (conversation_id)
        where reader in ({listed(owner_ids)}) and {_READABLE})"""


def _inside(window: Window) -> str:
    """`Window.holds` as SQL. It is made of times and numbers only."""
    unread = (f"not ({_within(span)})" for span in window.already_read)
    return " and ".join([_within(window.span), *unread])


def _within(span: Span) -> str:
    begun = f"created_at >= timestamptz '{span.start.isoformat()}' and " if span.start else ""
    return (
        f"{begun}created_at < timestamptz '{span.end.isoformat()}' and arrival <= {span.arrivals:d}"
    )
