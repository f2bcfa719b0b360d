"""The notebooks and scripts that run for a bot on a schedule."""

from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec import Struct

from dreamlab.binding import Mode
from dreamlab.store.lists import listed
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
    return of_bots(db, [bot_id])[bot_id]


def of_bots(db: Session, bot_ids: Iterable[int]) -> dict[int, list[ScheduledJob]]:
    found: dict[int, list[ScheduledJob]] = {bot_id: [] for bot_id in bot_ids}
    for bot_id, *job in db.rows(
        f"select bot_id, {', '.join(ScheduledJob.__struct_fields__)} from store.jobs "
        f"where bot_id in ({listed(found)}) order by name"
    ):
        found[bot_id].append(ScheduledJob(*job))
    return found


def put(db: Session, bot_id: int, job: ScheduledJob) -> None:
    remove(db, bot_id, job.name)
    db.insert("jobs", bot_id=bot_id, **msgspec.structs.asdict(job))


def remove(db: Session, bot_id: int, name: str) -> None:
    db.run("delete from store.jobs where bot_id = ? and name = ?", bot_id, name)
