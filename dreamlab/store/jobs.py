"""The notebooks and scripts that run for a bot on a schedule."""

from datetime import datetime

import msgspec
from msgspec import Struct

from dreamlab.binding import Mode
from dreamlab.store.session import Session


class ScheduledJob(Struct, frozen=True):
    """A relative `path` starts at the workspace. No slot before `changed_at` is made up for."""

    name: str
    path: str
    cron: str
    mode: Mode
    enabled: bool
    changed_at: datetime


def of_bot(db: Session, bot_id: int) -> list[ScheduledJob]:
    columns = ", ".join(ScheduledJob.__struct_fields__)
    rows = db.rows(f"select {columns} from store.jobs where bot_id = ? order by name", bot_id)
    return [ScheduledJob(*row) for row in rows]


def put(db: Session, bot_id: int, job: ScheduledJob) -> None:
    remove(db, bot_id, job.name)
    db.insert("jobs", bot_id=bot_id, **msgspec.structs.asdict(job))


def remove(db: Session, bot_id: int, name: str) -> None:
    db.run("delete from store.jobs where bot_id = ? and name = ?", bot_id, name)
