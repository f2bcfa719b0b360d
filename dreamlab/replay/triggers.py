"""When a recipe would have dreamt."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from dreamlab.digest.window import Cursor, Window
from dreamlab.dreaming.timetable import (
    DAY,
    HOUR,
    activity_attempt,
    next_attempt,
    too_early,
    too_quiet,
)
from dreamlab.recipe import TriggerSettings
from dreamlab.replay.history import ReplayedHistory, between, is_excluded, is_open
from dreamlab.store.experiments import Night, Setup
from dreamlab.store.runs import Run
from dreamlab.workspace import ScheduleSettings

_MOMENT = timedelta(milliseconds=1)


class _Check(NamedTuple):
    at: datetime
    by_scheduler: bool


class Trigger:
    """Finds the moments at which the live rules would have been asked, and asks them."""

    def __init__(
        self, history: ReplayedHistory, setup: Setup, zone: tzinfo, settings: ScheduleSettings
    ) -> None:
        self._history = history
        self._past = history.past
        self._setup = setup
        self._zone = zone
        self._settings = settings
        talks = self._past.talks.values()
        self._excluded = {talk.id for talk in talks if is_excluded(talk, setup.exclude)}
        # The scheduler's last run, until some dream succeeds.
        self._run: Run | None = None
        self._has_spare_slot = True

    def after(self, last: Night | None, cursor: Cursor, rules: TriggerSettings) -> datetime | None:
        """The next time at which a dream may be due, or None once the history is over."""
        if last and last.status != "failed":
            self._run = None
        if rules.kind == "daily" or self._setup.persona.room:
            return self._next_slot(last, cursor, self._setup.cron or rules.cron)
        return self._next_opening(last, cursor, rules)

    @property
    def is_retry(self) -> bool:
        """Of the time that `after` gave last."""
        return self._run is not None and self._run.attempt > 1

    def _schedule(self, at: datetime, slot: datetime | None, attempt: int) -> datetime:
        """The run is kept as a failure, which it is unless `after` hears otherwise."""
        self._run = Run(0, 0, "", slot, attempt, at, "failed", at)
        return at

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
        if last and (last.status == "failed" or self._left_proposals(last, is_over)):
            begin = last.at
        elif is_over:
            return None
        else:
            begin = self._events[coming]
        begin = max(begin, self._run.started_at) if self._run else begin
        due = next_attempt(cron, begin, self._run, self._settings, begin.astimezone(self._zone))
        if is_over and self._run and due.number == 1:
            # A model that always fails is not asked on every night since the history ended.
            if not self._has_spare_slot:
                return None
            self._has_spare_slot = False
        if due.at <= self._setup.until:
            return self._schedule(*due)
        # A slot that is yet to come is brought forward to the end of the history.
        return None if is_over else self._schedule(self._events[-1] + _MOMENT, None, 1)

    def _left_proposals(self, last: Night, is_over: bool) -> bool:
        """Once the history is over, only as long as each night reads some."""
        return bool(self._history.proposals(last.at) and (last.outcome.verdicts or not is_over))

    @cached_property
    def _checks(self) -> list[_Check]:
        """The gates are checked after each reply, and by the scheduler once it imported a log."""
        ends = {line.conversation_id: line.message.created_at for line in self._past.lines}
        imported = (end + _MOMENT for talk, end in ends.items() if self._past.talks[talk].imported)
        replies = (_Check(at, False) for at in self._past.replies)
        return sorted({*replies, *(_Check(at, True) for at in imported)})

    def _checks_after(self, last: Night | None, rules: TriggerSettings) -> Iterator[_Check]:
        """After a failed run the scheduler also looks when the rest is over, and a day later."""
        first = bisect_left(self._checks, (last.at + _MOMENT,)) if last else 0
        retries = []
        if last and (run := self._run):
            rested = max(last.at, run.started_at) + max(rules.rest_hours * HOUR, _MOMENT)
            for at in (rested, max(rested, run.started_at + DAY)):
                # Once the history is over, no new round of retries begins.
                is_retry = activity_attempt(run, self._settings, at) != 1
                if at <= (self._setup.until if is_retry else self._events[-1]):
                    retries.append(_Check(at, True))
        return merge(retries, (self._checks[n] for n in range(first, len(self._checks))))

    @cached_property
    def _beginnings(self) -> dict[int, datetime]:
        return {x.conversation_id: x.message.created_at for x in reversed(self._past.lines)}

    def _next_opening(
        self, last: Night | None, cursor: Cursor, rules: TriggerSettings
    ) -> datetime | None:
        if not (lines := self._past.lines):
            return None
        talks, since = self._past.talks, cursor.cutoff or lines[0].message.created_at
        failed_at = last.at if last and not last.is_applied else None
        has_dreamt = cursor.cutoff != self._setup.since
        new: set[int] = set()
        counted = cursor.cutoff
        for at, by_scheduler in self._checks_after(last, rules):
            attempt = activity_attempt(self._run, self._settings, at) if by_scheduler else 1
            if not attempt or too_early(rules, since, failed_at, at):
                continue
            heard = between(lines, counted, counted := at + _MOMENT)
            new.update(x.conversation_id for x in heard if x.message.role != "summary")
            if too_quiet(rules, sum(is_open(talks[n], at) for n in new - self._excluded)):
                continue
            # The first dream waits from the first message that the bot can see by then.
            begun = (first for n, first in self._beginnings.items() if is_open(talks[n], at))
            if has_dreamt or not too_early(rules, min(begun, default=at), None, at):
                return self._schedule(at, None, attempt) if by_scheduler else at
        return None
