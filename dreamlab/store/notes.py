"""Daily notes. Each addition is a row, so that a day can be seen as it stood at any time."""

from collections.abc import Iterable
from datetime import date, datetime

from dreamlab.records import NoteDay
from dreamlab.store.lists import listed
from dreamlab.store.session import Session


def add(db: Session, bot_id: int, day: date, text: str, now: datetime) -> None:
    db.insert("notes", id=db.take_ids("notes"), bot_id=bot_id, day=day, created_at=now, text=text)


def days(
    db: Session, bot_id: int, first_day: date | None = None, until: datetime | None = None
) -> list[NoteDay]:
    rows = db.rows(
        "select day, string_agg(text, chr(10) order by id) from store.notes "
        "where bot_id = ? and day >= coalesce(?, day) and coalesce(created_at < ?, true) "
        "group by day order by day",
        bot_id,
        first_day,
        until,
    )
    return [NoteDay(*row) for row in rows]


def remove_day(db: Session, bot_id: int, day: date) -> None:
    db.run("delete from store.notes where bot_id = ? and day = ?", bot_id, day)


def remove_before(db: Session, bot_id: int, day: date) -> None:
    db.run("delete from store.notes where bot_id = ? and day < ?", bot_id, day)


def last_added(db: Session, bot_ids: Iterable[int]) -> dict[int, datetime]:
    query = "select bot_id, max(created_at) from store.notes where bot_id in ({}) group by all"
    return dict(db.rows(query.format(listed(bot_ids))))
