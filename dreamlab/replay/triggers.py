"""When a recipe would have dreamt."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property

from dreamlab.digest.window import Cursor, Window
from dreamlab.recipe import TriggerSettings
from dreamlab.replay.history import ReplayedHistory, between, is_excluded, is_open
from dreamlab.store.experiments import Night, Setup
from dreamlab.times import next_slot

_MOMENT = timedelta(milliseconds=1)
_HOUR = timedelta(hours=1)


class Trigger:
    def __init__(self, history: ReplayedHistory, setup: Setup, zone: tzinfo) -> None:
        self._history = history
        self._past = history.past
        self._setup = setup
        self._zone = zone
        talks = self._past.talks.values()
        self._excluded = {talk.id for talk in talks if is_excluded(talk, setup.exclude)}
        self._retried_last_night = False

    def after(self, last: Night | None, cursor: Cursor, rules: TriggerSettings) -> datetime | None:
        """The next time at which a dream may be due, or None once the history is over."""
        if rules.kind == "daily" or self._setup.persona.room:
            return self._next_slot(last, cursor, self._setup.cron or rules.cron)
        return self._next_opening(last, cursor, rules)

    def is_unread(self, window: Window) -> bool:
        start, end = window.start, window.end
        return bool(
            any(each.id not in self._excluded for each in self._history.activity(window))
            or self._history.proposals(end)
            or any((not start or start <= made) and made < end for made, _, _ in self._past.notes)
        )

    @cached_property
    def _events(self) -> list[datetime]:
        """Whatever can bring something to read."""
        past = self._past
        joined = (at for talk in past.talks.values() for at, _ in talk.stays or ())
        return sorted(
            [line.message.created_at for line in past.lines]
            + past.replies
            + [created_at for created_at, _, _ in past.notes]
            + [pending_at for pending_at, _ in past.proposals]
            + [at for at in joined if at < self._setup.until]
        )

    def _next_slot(self, last: Night | None, cursor: Cursor, cron: str) -> datetime | None:
        """Nights on which nothing was said are leapt over, unless something is left to read."""
        start = last.at if last else cursor.cutoff
        coming = bisect_left(self._events, start) if start else 0
        is_over = coming == len(self._events)
        if last and self._left_something(last, is_over):
            begin = last.at
        elif is_over:
            return None
        else:
            begin = self._events[coming]
        if (slot := next_slot(cron, begin, self._zone).astimezone(UTC)) <= self._setup.until:
            return slot
        # A slot that is yet to come is brought forward to the end of the history.
        return None if is_over else self._events[-1] + _MOMENT

    def _left_something(self, last: Night, is_over: bool) -> bool:
        """Once the history is over, only as long as there is hope of an end."""
        if last.status == "failed":
            hopeless, self._retried_last_night = self._retried_last_night, is_over
            return not hopeless
        waiting = self._history.proposals(last.at)
        return bool(waiting and (last.outcome.verdicts or not is_over))

    @cached_property
    def _checks(self) -> list[datetime]:
        """The gates are checked after each reply, and by the scheduler once it imported a log."""
        ends = {line.conversation_id: line.message.created_at for line in self._past.lines}
        imported = (end + _MOMENT for talk, end in ends.items() if self._past.talks[talk].imported)
        return sorted({*self._past.replies, *imported})

    @cached_property
    def _beginnings(self) -> dict[int, datetime]:
        return {x.conversation_id: x.message.created_at for x in reversed(self._past.lines)}

    def _next_opening(
        self, last: Night | None, cursor: Cursor, rules: TriggerSettings
    ) -> datetime | None:
        if not (lines := self._past.lines):
            return None
        talks, wait = self._past.talks, rules.min_hours * _HOUR
        earliest = (cursor.cutoff or lines[0].message.created_at) + wait
        if last:
            rest = rules.rest_hours * _HOUR if last.status == "failed" else _MOMENT
            earliest = max(earliest, last.at + max(rest, _MOMENT))
        has_dreamt = cursor.cutoff != self._setup.since
        new: set[int] = set()
        counted = cursor.cutoff
        for place in range(bisect_left(self._checks, earliest), len(self._checks)):
            at = self._checks[place]
            heard = between(lines, counted, counted := at + _MOMENT)
            new.update(x.conversation_id for x in heard if x.message.role != "summary")
            if sum(is_open(talks[n], at) for n in new - self._excluded) < rules.min_conversations:
                continue
            # The first dream waits from the first message that the bot can see by then.
            begun = (first for n, first in self._beginnings.items() if is_open(talks[n], at))
            if has_dreamt or min(begun, default=at) + wait <= at:
                return at
        return None
