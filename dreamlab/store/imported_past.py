"""Writing a past that happened elsewhere."""

from dreamlab.store.session import Session


def attribute_room_messages(db: Session, room_id: int, bots: dict[str, int]) -> None:
    """By speaker. A bot that is not here gets the id 0, since none would mean every member."""
    imported = (
        "conversation_id in (select id from store.conversations where owner_id = ?) "
        "and key != '' and role in ('assistant', 'summary')"
    )
    db.run(f"update store.messages set bot_id = 0 where {imported} and bot_id is null", room_id)
    for name, bot_id in bots.items():
        db.run(
            "update store.messages set bot_id = ? "
            f"where {imported} and speaker = ? and bot_id != ?",
            bot_id,
            room_id,
            name,
            bot_id,
        )


def imported_conversations(db: Session, format: str) -> set[int]:
    """Those of that format, and the rooms in which nothing but imported messages were said."""
    return set(
        db.column(
            "select id from store.conversations where format = ? or (origin = 'room' and id not in "
            "(select conversation_id from store.messages where key = ''))",
            format,
        )
    )
