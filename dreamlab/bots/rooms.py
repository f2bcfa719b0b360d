"""Rooms and their members."""

from collections.abc import Sequence

from dreamlab.bots import profiles
from dreamlab.errors import RefusedError
from dreamlab.records import Profile
from dreamlab.store import conversations, owners, rooms
from dreamlab.store.conversations import ConversationRow
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session

MEMORY_CAP = 3000


def create(
    runtime: Runtime, name: str, members: Sequence[str], main_bot: str | None, memory_cap: int
) -> Owner:
    with runtime.store.write() as db:
        room = profiles.create(runtime, "room", name, {"memory_cap": memory_cap})
        conversation = ConversationRow(
            db.take_ids("conversations"), room.id, name, name, origin="room"
        )
        conversations.add(db, [conversation])
        for member in members:
            join(runtime, room.id, member)
        set_main_bot(runtime, room.id, main_bot)
        return room


def join(runtime: Runtime, room_id: int, bot: str) -> None:
    with runtime.store.write() as db:
        rooms.join(db, owners.get(db, room_id).id, owners.named(db, "bot", bot).id, runtime.now())


def leave(runtime: Runtime, room_id: int, bot: str) -> None:
    """A main bot that leaves also stops dreaming for the room."""
    with runtime.store.write() as db:
        room = owners.get(db, room_id)
        leaver = member(db, room, bot)
        rooms.leave(db, room_id, leaver.id, runtime.now())
        if room.main_bot_id == leaver.id:
            rooms.set_main_bot(db, room_id, None)


def set_main_bot(runtime: Runtime, room_id: int, bot: str | None) -> None:
    """The bot joins, if it is not a member yet."""
    with runtime.store.write() as db:
        if bot:
            join(runtime, room_id, bot)
        rooms.set_main_bot(db, room_id, owners.named(db, "bot", bot).id if bot else None)


def member(db: Session, room: Owner, bot: str) -> Owner:
    found = owners.named(db, "bot", bot)
    if found.id not in rooms.members(db, room.id):
        raise RefusedError(f"{found.name} is not in the room {room.name!r}.")
    return found


def dreaming_profile(db: Session, owner: Owner) -> Profile:
    """Whose model and recipe apply: a bot's own, or for a room its main bot's."""
    if owner.kind == "bot":
        return owner.profile
    if owner.main_bot_id is None:
        raise RefusedError(f"The room {owner.name!r} has no main bot to dream for it. Set one.")
    return owners.get(db, owner.main_bot_id).profile
