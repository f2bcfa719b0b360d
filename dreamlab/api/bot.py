"""A bot."""

from pathlib import Path
from typing import TYPE_CHECKING

from dreamlab import components
from dreamlab.api.conversation import Conversation
from dreamlab.api.job import Job
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.results import CompactionStatus, ImportReport, shown
from dreamlab.binding import current_binding
from dreamlab.bots import jobs, notes, proposals
from dreamlab.chat import compacting
from dreamlab.chat.side import BotConversation
from dreamlab.components import Component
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
    """An agent with a `name`, a memory, notes and conversations.

    Each setting of `configure` is also an attribute, which can be assigned to.

    Example: bot = lab.bot("ada")
    """

    def import_logs(
        self,
        *sources: "str | Path | DataFrame",
        format: Component | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> ImportReport:
        """Read logs, tables of messages or memory files. Doing it again adds only what is new.

        Example: bot.import_logs("~/.claude/projects")

        Args:
            sources: Files, folders or DataFrames.
            format: A format's name, or a function that yields a file's messages as dicts. By
                default, the content of each file decides.
            dry_run: Report what would be imported, and store nothing.
            progress: Called with a line of text at each step.
        """
        named = None if format is None else components.name_of(format)
        request = Request(self._record().name, named, dry_run=dry_run)
        return shown(ImportReport, import_logs(self._runtime, sources, request, progress))

    def export(self, path: str | Path, format: str | None = None) -> Path:
        """Write the memory to `path`, merging edits made there.

        `format` is "markdown", "hermes" or "typed"; by default the path decides.

        Only what the memory changed is written, and each file is replaced atomically. A new entry
        ends a Markdown file, under "Other notes" if it has sections. In a typed folder it gets a
        file and a row of the index, and the type `project` if it has no kind. If both sides
        reworded an entry, both wordings stay. Files that are all gone or empty are written again.

        Example: bot.export("CLAUDE.md")
        """
        return syncing.export(self._runtime, self._id, Path(path), format)

    def conversation(self, name: str) -> Conversation:
        """The conversation of that `name`. Its first message creates it.

        Example: chat = bot.conversation("setup")
        """
        if not name.strip():
            raise InputError("A conversation needs a name.")
        return Conversation(BotConversation(self._runtime, self._id, name))

    def compaction_status(self) -> CompactionStatus:
        """The limits of compaction, and what it has saved over all the bot's conversations.

        Example: print(bot.compaction_status())
        """
        return shown(CompactionStatus, compacting.status(self._runtime, self._id))

    def note(self, text: str) -> Proposal | None:
        """Add `text` to today's notes. In a job, this saves a proposal instead.

        Example: bot.note("The release moved to Friday.")
        """
        if current_binding():
            return self.job().note(text)
        notes.add(self._runtime, self._id, text)
        return None

    def notes(self) -> list[NoteDay]:
        """The days that have notes.

        Expired days are removed before a dream, and whenever notes are read or written. Previews,
        replays, jobs and SQL remove nothing.

        Example: {each.day: each.text for each in bot.notes()}
        """
        return notes.read(self._runtime, self._id)

    def set_notes(self, day: When, text: str) -> None:
        """Replace the notes of a `day` with `text`.

        Example: bot.set_notes("yesterday", "Shipped 2.0.")
        """
        notes.rewrite(self._runtime, self._id, day, text)

    def job(self, name: str = "unnamed", mode: str = "auto") -> Job:
        """A handle that can only propose, under a job's `name`.

        In `mode` "manual" its proposals wait for `approve`; in "auto" the next dream reads them.

        Example: job = bot.job("inbox", mode="manual")
        """
        return Job(self._runtime, self._id, proposals.bind(self.name, name, mode))

    def schedule_job(
        self, name: str, path: str | Path, cron: str, mode: str = "auto", enabled: bool = True
    ) -> ScheduledJob:
        """Have the scheduler run the notebook or script at `path` at the times of `cron`.

        It replaces any job of that `name`, and runs only while `enabled`. `mode` is as for `job`.

        Example: bot.schedule_job("inbox", "jobs/inbox.py", "0 2 * * *")
        """
        return jobs.schedule(self._runtime, self._id, name, Path(path), cron, mode, enabled)

    def unschedule_job(self, name: str) -> None:
        """Remove the scheduled job of that `name`.

        Example: bot.unschedule_job("inbox")
        """
        jobs.unschedule(self._runtime, self._id, name)

    def scheduled_jobs(self) -> list[ScheduledJob]:
        """The jobs that the scheduler has for this bot.

        Example: {each.name: each.cron for each in bot.scheduled_jobs()}
        """
        return jobs.listed(self._runtime, self._id)

    def proposals(self) -> list[Proposal]:
        """What jobs have proposed, newest first.

        Example: [each.text for each in bot.proposals()]
        """
        with self._runtime.store.read() as db:
            return every(db, self._id)

    def approve(self, proposal: Proposal | int, approved: bool = True) -> None:
        """Let the next dream read a manual job's `proposal`. `approved=False` rejects it.

        Example: bot.approve(bot.proposals()[0])
        """
        proposal_id = proposal.id if isinstance(proposal, Proposal) else proposal
        proposals.review(self._runtime, self._id, proposal_id, approved)

    def reject(self, proposal: Proposal | int) -> None:
        """Keep a manual job's `proposal` from every dream.

        Example: bot.reject(bot.proposals()[0])
        """
        self.approve(proposal, approved=False)
