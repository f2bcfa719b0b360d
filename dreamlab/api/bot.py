"""A bot."""

from pathlib import Path
from typing import TYPE_CHECKING

from dreamlab.api.conversation import Conversation
from dreamlab.api.job import Job
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.results import CompactionStatus, ImportReport, shown
from dreamlab.binding import current_binding
from dreamlab.bots import jobs, notes, proposals
from dreamlab.chat import compacting
from dreamlab.chat.side import BotConversation
from dreamlab.errors import InputError
from dreamlab.exporting import syncing
from dreamlab.importing.run import Request, import_logs
from dreamlab.records import NoteDay, Progress, Proposal, silent
from dreamlab.store.jobs import ScheduledJob
from dreamlab.store.proposals import every
from dreamlab.times import When

if TYPE_CHECKING:
    from pandas import DataFrame


class Bot(MemoryOwner):
    def import_logs(
        self,
        *sources: "str | Path | DataFrame",
        format: str | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> ImportReport:
        """Read logs, tables of messages or memory files. Doing it again adds only what is new."""
        request = Request(self._record().name, format, dry_run=dry_run)
        return shown(ImportReport, import_logs(self._runtime, sources, request, progress))

    def export(self, path: str | Path, format: str | None = None) -> Path:
        """Write the memory as `markdown`, `hermes` or `typed` files, merging edits made there."""
        return syncing.export(self._runtime, self._id, Path(path), format)

    def conversation(self, name: str) -> Conversation:
        """The conversation of that name. Its first message creates it."""
        if not name.strip():
            raise InputError("A conversation needs a name.")
        return Conversation(BotConversation(self._runtime, self._id, name))

    def compaction_status(self) -> CompactionStatus:
        return shown(CompactionStatus, compacting.status(self._runtime, self._id))

    def note(self, text: str) -> Proposal | None:
        """Add to today's notes. In a job, propose to."""
        if current_binding():
            return self.job().note(text)
        notes.add(self._runtime, self._id, text)
        return None

    def notes(self) -> list[NoteDay]:
        return notes.read(self._runtime, self._id)

    def set_notes(self, day: When, text: str) -> None:
        notes.rewrite(self._runtime, self._id, day, text)

    def job(self, name: str = "unnamed", mode: str = "auto") -> Job:
        """A handle that can only propose. `manual` proposals wait for `approve`."""
        return Job(self._runtime, self._id, proposals.bind(self.name, name, mode))

    def schedule_job(
        self, name: str, path: str | Path, cron: str, mode: str = "auto", enabled: bool = True
    ) -> ScheduledJob:
        """Have the scheduler run a notebook or a script as a job, in place of any of that name."""
        return jobs.schedule(self._runtime, self._id, name, Path(path), cron, mode, enabled)

    def unschedule_job(self, name: str) -> None:
        jobs.unschedule(self._runtime, self._id, name)

    def scheduled_jobs(self) -> list[ScheduledJob]:
        return jobs.listed(self._runtime, self._id)

    def proposals(self) -> list[Proposal]:
        """Newest first."""
        with self._runtime.store.read() as db:
            return every(db, self._id)

    def approve(self, proposal: Proposal | int, approved: bool = True) -> None:
        """Let the next dream read a manual job's proposal."""
        proposal_id = proposal.id if isinstance(proposal, Proposal) else proposal
        proposals.review(self._runtime, self._id, proposal_id, approved)

    def reject(self, proposal: Proposal | int) -> None:
        self.approve(proposal, approved=False)
