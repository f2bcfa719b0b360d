"""What the scheduler has started, and when it was last seen."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dreamlab.store.lists import listed
from dreamlab.store.session import Session

Status = Literal["running", "complete", "held", "skipped", "failed", "interrupted"]


class Run(Struct, frozen=True):
    """One attempt at one slot: of the `job`, or where that is empty of a dream."""

    id: int
    owner_id: int
    job: str
    # None for a dream on activity.
    slot: datetime | None
    attempt: int
    started_at: datetime
    status: Status = "running"
    finished_at: datetime | None = None
    dream_id: int | None = None
    # What it did, or why it did not.
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "interrupted")


_TYPES = dict.fromkeys(Run.__struct_fields__, "text")


def add(db: Session, new: Sequence[Run]) -> None:
    if on_activity := [run.owner_id for run in new if run.slot is None]:
        # Finding the gates closed is worth one row, not one for every look.
        db.run(
            "delete from store.runs "
            f"where owner_id in ({listed(on_activity)}) and slot is null and status = 'skipped'"
        )
    db.insert_many("runs", _TYPES, new)


def finish(db: Session, run: Run) -> None:
    db.update("runs", run.id, status=run.status, finished_at=run.finished_at, detail=run.detail)


def link_dream(db: Session, run_id: int, dream_id: int) -> None:
    db.update("runs", run_id, dream_id=dream_id)


def get(db: Session, run_id: int) -> Run | None:
    """None once its bot has been deleted."""
    return next(iter(_select(db, "id = ?", run_id)), None)


def running(db: Session) -> list[Run]:
    return _select(db, "status = 'running'")


def latest(db: Session, owner_ids: Iterable[int]) -> dict[int, dict[str, Run]]:
    """By owner and job."""
    found: dict[int, dict[str, Run]] = {owner_id: {} for owner_id in owner_ids}
    newest = f"select max(id) from store.runs where owner_id in ({listed(found)})"
    for run in _select(db, f"id in ({newest} group by owner_id, job)"):
        found[run.owner_id][run.job] = run
    return found


def recent(db: Session, limit: int) -> list[Run]:
    return _select(db, "true order by id desc limit ?", limit)


def outdated(db: Session, before: datetime) -> list[Run]:
    """The last of each kind stays, since it records which slot has run."""
    last = """
        select max(id) from store.runs r
        where job = '' or job in (select name from store.jobs where bot_id = r.owner_id)
        group by owner_id, job"""
    return _select(db, f"finished_at < ? and id not in ({last})", before)


def remove(db: Session, gone: list[Run]) -> None:
    if gone:
        db.run("delete from store.runs where id in (select unnest(?))", [run.id for run in gone])


def any_deleted(db: Session, conversation_ids: set[int]) -> bool:
    """Of the conversations that a run shows. A deleted room leaves no row behind."""
    kept = "select count(*) from store.conversations where not deleted and id in (select unnest(?))"
    return bool(conversation_ids and db.value(kept, [*conversation_ids]) < len(conversation_ids))


def scheduler_seen(db: Session) -> datetime | None:
    seen = db.value("select text from store.texts where name = 'scheduler_seen'")
    return datetime.fromisoformat(seen) if seen else None


def see_scheduler(db: Session, now: datetime) -> None:
    db.run("delete from store.texts where name = 'scheduler_seen'")
    db.insert("texts", name="scheduler_seen", text=now.isoformat())


def _select(db: Session, where: str, *parameters: object) -> list[Run]:
    query = f"select {', '.join(Run.__struct_fields__)} from store.runs where {where}"
    return [Run(*row) for row in db.rows(query, *parameters)]
