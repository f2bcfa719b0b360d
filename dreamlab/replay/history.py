"""The past as one replay has come to see it, served to the digest without the store."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo

from dreamlab.digest.history import Activity
from dreamlab.digest.window import Window
from dreamlab.records import Message, NoteDay, Proposal
from dreamlab.store.past import ConversationInfo, HistorySnapshot, StoredMessage


class ReplayedHistory:
    """Stored summaries of the conversations in `recompacted` give way to the replay's own."""

    def __init__(
        self, past: HistorySnapshot, recompacted: set[int], note_days: int, zone: tzinfo
    ) -> None:
        self.past = past
        self.own_summaries: list[StoredMessage] = []
        self.consumed_proposals: set[int] = set()
        self._recompacted = recompacted
        self._note_days = timedelta(days=note_days)
        self._zone = zone

    def activity(self, window: Window) -> Sequence[Activity]:
        ranked = []
        for talk_id, lines in self._inside(window).items():
            speech = [len(line.message.text) for line in lines if line.message.role != "summary"]
            found = Activity(*self.past.talks[talk_id][:5], len(speech), sum(speech))
            ranked.append((max(map(_time, lines)), found))
        return [found for _, found in sorted(ranked, reverse=True)]

    def tails(
        self, conversation_ids: Sequence[int], window: Window, characters: int | None
    ) -> Mapping[int, Sequence[Message]]:
        inside = self._inside(window)
        return {each: list(_tail(inside[each], characters))[::-1] for each in conversation_ids}

    def notes(self, first_day: date | None, until: datetime) -> Sequence[NoteDay]:
        oldest = max(first_day or date.min, until.astimezone(self._zone).date() - self._note_days)
        days: dict[date, list[str]] = defaultdict(list)
        for created_at, day, text in self.past.notes:
            if day >= oldest and created_at < until:
                days[day].append(text)
        return [NoteDay(day, "\n".join(texts)) for day, texts in sorted(days.items())]

    def proposals(self, until: datetime) -> Sequence[Proposal]:
        return [
            proposal
            for pending_at, proposal in reversed(self.past.proposals)
            if pending_at <= until
            and proposal.created_at < until
            and proposal.id not in self.consumed_proposals
        ]

    def _inside(self, window: Window) -> dict[int, list[StoredMessage]]:
        stored = (
            line
            for line in between(self.past.lines, window.start, window.end)
            if line.message.role != "summary" or line.conversation_id not in self._recompacted
        )
        by_talk: dict[int, list[StoredMessage]] = defaultdict(list)
        for line in (*stored, *between(self.own_summaries, window.start, window.end)):
            by_talk[line.conversation_id].append(line)
        talks = self.past.talks
        return {each: lines for each, lines in by_talk.items() if is_open(talks[each], window.end)}


def between(
    lines: list[StoredMessage], start: datetime | None, end: datetime
) -> list[StoredMessage]:
    first = bisect_left(lines, start, key=_time) if start else 0
    return lines[first : bisect_left(lines, end, key=_time)]


def is_open(talk: ConversationInfo, at: datetime) -> bool:
    """Whether the owner could read it then."""
    return talk.stays is None or any(
        joined <= at and (left is None or at < left) for joined, left in talk.stays
    )


def is_excluded(talk: ConversationInfo, exclude: Sequence[str]) -> bool:
    return any(map(Activity(*talk[:5], 0, 0).matches, exclude))


def is_readable(talk: ConversationInfo, said_at: datetime, exclude: Sequence[str]) -> bool:
    """Whether some dream could read what was said in it then."""
    has_left = talk.stays and all(left and left <= said_at for _, left in talk.stays)
    return not (has_left or is_excluded(talk, exclude))


def _tail(lines: list[StoredMessage], characters: int | None) -> Iterator[Message]:
    """Newest first."""
    later = 0
    for _, _, message in sorted(
        lines, key=lambda line: (line.position, line.message.id), reverse=True
    ):
        if message.role == "summary":
            yield message
        elif not characters or later < characters:
            yield message
            later += len(message.text)


def _time(line: StoredMessage) -> datetime:
    return line.message.created_at
