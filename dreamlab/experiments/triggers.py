"""When a recipe would have dreamt."""

from bisect import bisect_left, bisect_right
from datetime import UTC, datetime, timedelta, tzinfo

from dreamlab.digest.build import without_excluded
from dreamlab.digest.window import Cursor, choose_window
from dreamlab.experiments.history import ReplayedHistory
from dreamlab.recipe import TriggerSettings
from dreamlab.store.experiments import Night, Setup
from dreamlab.times import next_slot

_MOMENT = timedelta(milliseconds=1)
_HOUR = timedelta(hours=1)


class Trigger:
    def __init__(self, history: ReplayedHistory, setup: Setup, zone: tzinfo) -> None:
        self._history = history
        self._setup = setup
        self._zone = zone
        past = history.past
        self._events = sorted(
            [line.message.created_at for line in past.lines]
            + [created_at for created_at, _, _ in past.notes]
            + [pending_at for pending_at, _ in past.proposals]
        )
        # The gates are checked after each reply, and by the scheduler once it has imported a log.
        ends = {line.conversation_id: line.message.created_at for line in past.lines}
        self._checks = sorted(
            {line.message.created_at for line in past.lines if line.message.role == "assistant"}
            | {end + _MOMENT for talk, end in ends.items() if past.talks[talk].imported}
        )

    def after(self, last: Night | None, cursor: Cursor, rules: TriggerSettings) -> datetime | None:
        """The next time at which a dream may be due, or None once the history is over."""
        if rules.kind == "daily" or self._setup.persona.room:
            return self._next_slot(last, cursor, self._setup.cron or rules.cron)
        return self._next_opening(last, cursor, rules)

    def is_unread(self, at: datetime, cursor: Cursor) -> bool:
        cutoff, past = cursor.cutoff, self._history.past
        return bool(
            self._unread_speech(at, cursor, summaries_too=True)
            or self._history.proposals(at)
            or any((not cutoff or cutoff <= made) and made < at for made, _, _ in past.notes)
        )

    def _next_slot(self, last: Night | None, cursor: Cursor, cron: str) -> datetime | None:
        """Nights on which nothing was said are leapt over, unless something is left to read."""
        start = last.at if last else cursor.cutoff
        coming = bisect_left(self._events, start) if start else 0
        if coming == len(self._events):
            return None
        left_over = last and (last.status == "failed" or self._history.proposals(last.at))
        begin = start if left_over and start else self._events[coming]
        slot = next_slot(cron, begin, self._zone).astimezone(UTC)
        # A slot that is yet to come is brought forward to the end of the history.
        return slot if slot <= self._setup.until else self._events[-1] + _MOMENT

    def _next_opening(
        self, last: Night | None, cursor: Cursor, rules: TriggerSettings
    ) -> datetime | None:
        if not (lines := self._history.past.lines):
            return None
        earliest = (cursor.cutoff or lines[0].message.created_at) + rules.min_hours * _HOUR
        if last and last.status == "failed":
            earliest = max(earliest, last.at + rules.rest_hours * _HOUR)
        first = bisect_left(self._checks, earliest)
        if last:
            first = max(first, bisect_right(self._checks, last.at + _MOMENT - timedelta.resolution))
        for place in range(first, len(self._checks)):
            at = self._checks[place]
            if self._unread_speech(at + _MOMENT, cursor) >= rules.min_conversations:
                return at
        return None

    def _unread_speech(self, at: datetime, cursor: Cursor, summaries_too: bool = False) -> int:
        """In how many conversations there is some."""
        window = choose_window(cursor, at, self._setup.arrivals)
        unread, _ = without_excluded(self._history.activity(window), self._setup.exclude)
        return sum(summaries_too or each.messages > 0 for each in unread)
