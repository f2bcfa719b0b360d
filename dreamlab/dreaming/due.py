"""Whether an automatic dream is due, and if not, which gate is closed."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.digest.build import without_excluded
from dreamlab.digest.history import Activity
from dreamlab.digest.window import unless_ahead
from dreamlab.dreaming.survey import Survey
from dreamlab.dreaming.timetable import (
    HOUR,
    Attempt,
    activity_attempt,
    next_attempt,
    too_early,
    too_quiet,
)
from dreamlab.recipe import Recipe
from dreamlab.store import owners
from dreamlab.store.dreams import Tally
from dreamlab.store.jobs import ScheduledJob
from dreamlab.store.owners import Owner
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import BEGINNING


class _Failure(NamedTuple):
    at: datetime
    reason: str


class DueState:
    def __init__(self, survey: Survey, owner: Owner) -> None:
        self.owner = owner
        self._survey = survey
        self._runtime = survey.runtime
        self._now = survey.now
        self._has_dreamer = owner.kind == "bot" or owner.main_bot_id is not None
        self.profile = survey.dreaming_profile(owner) if self._has_dreamer else owner.profile

    @classmethod
    def of(cls, runtime: Runtime, db: Session, owner_id: int) -> "DueState":
        return cls.of_each(runtime, db, [owners.get(db, owner_id)])[0]

    @classmethod
    def of_each(cls, runtime: Runtime, db: Session, these: Sequence[Owner]) -> list["DueState"]:
        survey = Survey(runtime, db, these)
        return [cls(survey, owner) for owner in these]

    @property
    def recipe(self) -> Recipe:
        return self._survey.recipe_and_fault(self.profile.recipe)[0]

    @property
    def jobs(self) -> list[ScheduledJob]:
        return self._survey.jobs[self.owner.id]

    @property
    def last_runs(self) -> dict[str, Run]:
        """By job; the dream's is under the empty name."""
        return self._survey.last_runs[self.owner.id]

    @property
    def last_error(self) -> str | None:
        """Of the recipe, else of the last dream, or of a run that never came to one."""
        _, fault = self._survey.recipe_and_fault(self.profile.recipe)
        return fault or (self._failure.reason if self._failure else None)

    @cached_property
    def _failure(self) -> _Failure | None:
        tally, run = self.tally, self.last_runs.get("")
        failed_at = unless_ahead(run.finished_at, self._now) if run and run.failed else None
        if run and failed_at and failed_at >= (tally.last_end or BEGINNING):
            return _Failure(failed_at, run.detail)
        if tally.last_end and tally.last_error:
            return _Failure(tally.last_end, tally.last_error)
        return None

    @cached_property
    def tally(self) -> Tally:
        """Without the times that a clock which was ahead has left."""
        tally = self._survey.tallies[self.owner.id]
        if tally.last_success and not unless_ahead(tally.last_success, self._now):
            tally = replace(tally, last_success=self._cutoff)
        return replace(tally, last_end=unless_ahead(tally.last_end, self._now))

    @property
    def _cutoff(self) -> datetime | None:
        return unless_ahead(self.owner.cursor.cutoff, self._now)

    @property
    def daily(self) -> bool:
        return self.owner.kind == "room" or self.recipe.trigger.kind == "daily"

    @property
    def cron(self) -> str:
        return self.owner.profile.schedule or self.profile.schedule or self.recipe.trigger.cron

    @property
    def next_run(self) -> datetime | None:
        """Now, while a slot waits for the scheduler."""
        if not self.daily or self.switched_off():
            return None
        return self._runtime.local(max(self.next_attempt.at, self._now))

    @cached_property
    def next_attempt(self) -> Attempt:
        """At a daily dream."""
        return self._attempt(self.cron, self.owner.created_at, self._last_dream_run)

    @property
    def activity_attempt(self) -> int | None:
        return activity_attempt(self._last_dream_run, self._survey.settings.schedule, self._now)

    @property
    def _last_dream_run(self) -> Run | None:
        """A failed one needs no retry once some dream has succeeded."""
        last = self.last_runs.get("")
        if last and last.failed and (self.tally.last_success or BEGINNING) > last.started_at:
            return replace(last, status="complete")
        return last

    def next_job_attempt(self, job: ScheduledJob) -> Attempt:
        return self._attempt(job.cron, job.changed_at, self.last_runs.get(job.name))

    def _attempt(self, cron: str, since: datetime, last: Run | None) -> Attempt:
        settings = self._survey.settings.schedule
        return next_attempt(cron, since, last, settings, self._runtime.local(self._now))

    @property
    def hours_since_dream(self) -> float | None:
        last = self.tally.last_success
        return (self._now - last) / HOUR if last else None

    @cached_property
    def new_conversations(self) -> int:
        """The reply that has the gates checked counts, though it is of this very millisecond."""
        return sum(each.messages > 0 for each in self._wanted(self._survey.unread_with_now))

    @property
    def anything_unread(self) -> bool:
        """Speech, a summary, a note or a proposal."""
        if self._wanted(self._survey.unread) or self.owner.id in self._survey.with_proposals:
            return True
        noted = self._survey.last_notes.get(self.owner.id)
        return bool(noted and noted >= (self._cutoff or noted))

    def switched_off(self) -> str | None:
        if not self._survey.settings.dreaming:
            return "dreaming is off for the workspace"
        if not self.owner.profile.dreaming:
            return f"dreaming is off for this {self.owner.kind}"
        if not self._has_dreamer:
            return "the room has no main bot"
        if not self.profile.dreaming:
            return "dreaming is off for the room's main bot"
        return None

    def paused(self) -> str | None:
        """What stops any automatic dream, whatever its trigger."""
        if reason := self.switched_off():
            return reason
        if self.tally.held:
            return f"paused until held dream {self.tally.held} is applied or discarded"
        return "a dream is running" if self.tally.running else None

    def closed_gate(self) -> str | None:
        """Why no automatic dream is due."""
        if not self.daily:
            return self.paused() or self._too_early() or self._too_quiet()
        if reason := self.paused():
            return reason
        if self.next_attempt.at <= self._now:
            return None
        return (
            "it waits for its next slot" if self.next_attempt.number == 1 else "it waits to retry"
        )

    def import_may_open_gates(self) -> bool:
        """Whether only unread history is lacking for an activity dream, and logs could bring it."""
        # Before the first dream, the logs may hold a first message of any age.
        return bool(self.owner.profile.sources) and not (
            self.paused() or self._too_early(first_message=BEGINNING)
        )

    def _wanted(self, unread: dict[int, Sequence[Activity]]) -> Sequence[Activity]:
        return without_excluded(unread[self.owner.id], self.owner.profile.exclude)[0]

    def _too_early(self, first_message: datetime | None = None) -> str | None:
        since = self.tally.last_success or first_message
        since = since or self._survey.first_messages.get(self.owner.id, self._now)
        failed_at = self._failure.at if self._failure else None
        return too_early(self.recipe.trigger, since, failed_at, self._runtime.local(self._now))

    def _too_quiet(self) -> str | None:
        reason = too_quiet(self.recipe.trigger, self.new_conversations)
        return reason or (None if self.anything_unread else "there is nothing unread")
