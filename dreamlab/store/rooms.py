"""Who is in which room, and since when."""

from datetime import datetime

from dreamlab.store.session import Session


def members(db: Session, room_id: int) -> list[int]:
    query = "select bot_id from store.members where room_id = ? and left_at is null order by bot_id"
    return db.column(query, room_id)


def join(db: Session, room_id: int, bot_id: int, now: datetime) -> None:
    if bot_id not in members(db, room_id):
        db.insert("members", room_id=room_id, bot_id=bot_id, joined_at=now)


def leave(db: Session, room_id: int, bot_id: int, now: datetime) -> None:
    db.run(
        "update store.members set left_at = ? where room_id = ? and bot_id = ? and left_at is null",
        now,
        room_id,
        bot_id,
    )


def set_main_bot(db: Session, room_id: int, bot_id: int | None) -> None:
    db.update("owners", room_id, main_bot_id=bot_id)
