"""Hexbot's dreams as lines of the dream log and versions of a memory."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from dreamlab.digest.window import Cursor, Span, Window, whole_milliseconds
from dreamlab.formats.hexbot import Catalogue, DreamRow
from dreamlab.formats.memory_files.lines import read_lines
from dreamlab.importing.intake import Intake
from dreamlab.memory.diff import diff
from dreamlab.memory.entries import Line
from dreamlab.memory.merging import as_memory, merged
from dreamlab.memory.outcome import Outcome
from dreamlab.recipe import Recipe
from dreamlab.records import Author
from dreamlab.store import dreams, imported_past, marks, owners, versions
from dreamlab.store.dreams import Basis, DreamRecord
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session

FORMAT = "hexbot"


class Past:
    """Give it every dream of one bot or room, oldest first.

    Each state of Hexbot's memory becomes a version, with the changes made here since `base`.
    """

    def __init__(self, intake: Intake, db: Session, owner: Owner, base: Sequence[Line]) -> None:
        self._intake = intake
        self._db = db
        self._owner = owner
        self._base = base
        self._first = self._version = versions.latest(db, owner.id)
        self._time = versions.made_at(db, owner.id)
        self._known = marks.get(db, owner.id, "dream", int)
        self._cutoff: datetime | None = None

    def add_dream(self, dream: DreamRow, before: str | None, after: str | None) -> None:
        """`before` and `after` are None where Hexbot kept no record of the memory."""
        if dream.status == "running":
            return
        if dream.id not in self._known:
            if before is not None:
                self._step(read_lines(before), "import", dream.started_at)
            if dream.is_restore and after is not None:
                self._step(read_lines(after), "restore", dream.started_at)
            dream_id = 0 if dream.is_restore else self._log(dream, after)
            marks.put(self._db, self._owner.id, "dream", {dream.id: dream_id})
        if dream.status == "complete" and not dream.is_restore:
            self._cutoff = whole_milliseconds(dream.started_at)

    def arrive_at(self, lines: Sequence[Line]) -> None:
        self._step(lines, "import", self._intake.runtime.now())
        changes = diff(self._first.memory, self._version.memory).changes
        self._intake.counts["memory_changes"] += len(changes)

    def move_cutoff(self, catalogue: Catalogue) -> None:
        """To the start of Hexbot's last dream: never back, nor past what it cannot have read."""
        db, cursor = self._db, self._owner.cursor
        if not self._cutoff or (cursor.cutoff and cursor.cutoff >= self._cutoff):
            return
        span = Span(None, self._cutoff, db.last_id("messages"))
        passed = StoredHistory(db, self._owner.id).activity(Window(span, cursor.spans))
        hexbots = imported_past.imported_conversations(db, FORMAT)
        if all(each.id in hexbots for each in passed):
            owners.set_cursor(db, self._owner.id, Cursor((span,)))
        else:
            catalogue.source.skip(
                None,
                f"the cutoff of {self._owner.name!r}, which has unread messages from elsewhere",
            )

    def _log(self, dream: DreamRow, after: str | None) -> int:
        dream_id, before = self._db.take_ids("dreams"), self._version
        finished, complete = dream.finished_at or dream.started_at, dream.status == "complete"
        if complete and after is not None:
            self._step(read_lines(after), "dream", finished, dream_id)
        end = whole_milliseconds(dream.started_at)
        window = Window(Span(self._cutoff, end, self._db.last_id("messages")), picked=True)
        outcome = Outcome(before.memory, self._version.memory, dream.summary)
        record = DreamRecord(
            dream_id,
            self._owner.id,
            "complete" if complete else "failed",
            "import",
            dream.started_at,
            model="unknown",
            recipe_name="unknown",
            recipe_hash="",
            version_before=before.number,
            basis=Basis(window, self._owner.cursor, self._owner.profile.memory_cap),
            outcome=outcome if complete else None,
            version_after=self._version.number if complete else None,
            finished_at=finished,
            seconds=(finished - dream.started_at).total_seconds(),
            error=None if complete else dream.summary or "It failed in Hexbot.",
        )
        dreams.add(self._db, record, self._recipe)
        self._intake.counts["dreams"] += 1
        return dream_id

    def _step(
        self, theirs: Sequence[Line], author: Author, at: datetime, dream_id: int | None = None
    ) -> None:
        first, previous = self._first.memory, self._version
        memory = as_memory(merged(first, self._base, theirs), previous.memory, first.entries)
        if memory.entries != previous.memory.entries:
            # Looking up a memory by time needs times that never go back.
            self._time = at = max(at, self._time or at)
            self._version = versions.add(
                self._db, self._owner.id, previous, memory, author, at, dream_id
            )

    @cached_property
    def _recipe(self) -> Recipe:
        """The nearest there is to the prompt that Hexbot used."""
        return Recipe.load()
