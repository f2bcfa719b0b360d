"""Hexbot's daily notes and its jobs' proposals."""

from collections import Counter
from datetime import timedelta

from dreamlab.formats.common.naming import fingerprint
from dreamlab.formats.hexbot import Catalogue, Home, ProposalRow
from dreamlab.importing.intake import Intake
from dreamlab.memory.entries import split_stamp
from dreamlab.records import Action, Proposal, Verdict
from dreamlab.store import marks, notes, proposals
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session
from dreamlab.times import start_of

_ACTIONS: dict[str, Action] = {
    "add": "add",
    "append": "add",
    "replace": "replace",
    "remove": "remove",
    "note": "note",
}
_NO_VERDICT = "Hexbot keeps no verdict; this one is told from the memory after its dream."


def import_notes(intake: Intake, db: Session, home: Home, name: str) -> None:
    """A day's mark has hashes of its lines, so that their text can expire with the note."""
    runtime, bot = intake.runtime, intake.bot(db, name)
    kept_days = runtime.workspace.settings.note_days
    before = marks.get(db, bot.id, "note", list[str])
    ours = {each.day: _hashes(each.text) for each in notes.days(db, bot.id)}
    for file, day, text, written in home.notes(name):
        base, theirs = before.get(str(day), []), _hashes(text)
        if theirs == base:
            continue
        if (runtime.today() - day).days > kept_days or (day - runtime.today()).days > 1:
            home.skip(file, f"a note from outside the {kept_days} days that are kept")
            continue
        if ours.get(day, []) == base and theirs[: len(base)] != base:
            notes.remove_day(db, bot.id, day)
            base = []
        if added := _lines_beyond(text, base):
            start = start_of(day, runtime.zone)
            end = start_of(day + timedelta(1), runtime.zone)
            latest = min(end, runtime.now()) - timedelta(milliseconds=1)
            notes.add(db, bot.id, day, added, min(max(written, start), latest))
            intake.counts["notes"] += 1
        marks.put(db, bot.id, "note", {str(day): theirs})


def import_proposals(
    intake: Intake, db: Session, catalogue: Catalogue, bot: Owner, name: str
) -> None:
    ids, dream_ids = (marks.get(db, bot.id, kind, int) for kind in ("proposal", "dream"))
    memories = {dream.id: dream.memory_after or "" for dream in catalogue.dreams}
    decided = {each.id for each in proposals.every(db, bot.id) if each.status != "pending"}
    for row in catalogue.proposals:
        if row.bot != name:
            continue
        if not (action := _ACTIONS.get(row.action)):
            catalogue.source.skip(None, f"a proposal with the unknown action {row.action[:40]!r}")
            continue
        if row.id not in ids:
            proposal = Proposal(action, row.text, row.old_text, row.job_id, row.created_at)
            ids[row.id] = proposals.add(db, bot.id, proposal)
            marks.put(db, bot.id, "proposal", {row.id: ids[row.id]})
            intake.counts["proposals"] += 1
        if row.consumed_at and ids[row.id] not in decided:
            verdict = Verdict(ids[row.id], _shows(row, memories.get(row.consumed_by)), _NO_VERDICT)
            dream_id = dream_ids.get(row.consumed_by) or None
            proposals.decide(db, [verdict], dream_id, row.consumed_at)


def _shows(row: ProposalRow, memory: str | None) -> bool:
    """Whether the memory is as the proposal would have left it."""
    if memory is None:
        return False

    def holds(text: str) -> bool:
        return split_stamp(text)[0].casefold() in " ".join(memory.split()).casefold()

    return not holds(row.old_text or row.text) if row.action == "remove" else holds(row.text)


def _hashes(text: str) -> list[str]:
    return [fingerprint(line.strip()) for line in text.split("\n") if line.strip()]


def _lines_beyond(text: str, base: list[str]) -> str:
    known, fresh = Counter(base), []
    for line in text.split("\n"):
        mark = fingerprint(line.strip())
        known[mark] -= 1
        if known[mark] < 0:
            fresh.append(line)
    return "\n".join(fresh).strip()
