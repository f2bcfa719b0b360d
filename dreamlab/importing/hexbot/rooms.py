"""Hexbot's rooms: their members, what was said in them, and their dreams."""

from collections.abc import Collection
from itertools import chain, count

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.bots import rooms as lifecycle
from dreamlab.bots.names import as_name
from dreamlab.formats.hexbot import Catalogue, Conversations, RoomRow
from dreamlab.formats.memory_files.lines import read_lines
from dreamlab.importing.hexbot.past import FORMAT, Past
from dreamlab.importing.intake import Intake
from dreamlab.memory.entries import Line
from dreamlab.store import imported_past, marks, owners, rooms
from dreamlab.store.imports import Sourced, store_logs
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session

_STATE = "state"


class _State(Struct):
    """A room as Hexbot had it at the last import. Bots go by their ids here."""

    members: dict[int, bool] = {}
    main_bot_id: int | None = None
    archived: bool = False
    memory: tuple[Line, ...] = ()


def import_rooms(
    intake: Intake,
    catalogue: Catalogue,
    conversations: Conversations,
    bots: Collection[str],
    new_bots: Collection[str],
) -> None:
    """The rooms that any of `bots` has been in. A deleted one returns only with a new member."""
    store = intake.runtime.store
    for row in catalogue.rooms:
        names = {m.member_id for m in catalogue.members if m.room_id == row.id} & set(bots)
        if not names:
            continue
        with store.write() as db:
            room = _room(intake, db, row, revive=not names.isdisjoint(new_bots))
            if room is None:
                intake.counts["deleted"] += 1
                continue
        log = conversations.of_room(row, room.name, names)
        with store.write() as db:
            ids = {name: intake.bot(db, name).id for name in sorted(names)}
            state = marks.get(db, room.id, "room", _State).get(_STATE) or _State()
            _follow_settings(intake, db, catalogue, row, owners.get(db, room.id), ids, state)
            room = owners.get(db, room.id)
            sourced = Sourced(log, FORMAT, catalogue.source.name)
            intake.counts += store_logs(db, room, [sourced])
            imported_past.attribute_room_messages(db, room.id, ids)
            _follow_memory(Past(intake, db, room, state.memory), catalogue, row, state)
            marks.put(db, room.id, "room", {_STATE: state})


def _room(intake: Intake, db: Session, row: RoomRow, revive: bool) -> Owner | None:
    known = marks.get(db, marks.WORKSPACE, "room", int).get(row.id)
    existing = {room.id: room for room in owners.every(db, "room")}
    if known and (known in existing or not revive):
        return existing.get(known)
    # Hexbot lets rooms share a name.
    wanted = as_name(row.name[:240]) or "Room"
    names = chain([wanted], (f"{wanted} ({number})" for number in count(2)))
    name = next(each for each in names if not owners.find(db, "room", each))
    then = intake.runtime.at(row.created_at or intake.runtime.now())
    room = lifecycle.create(then, name, (), None, lifecycle.MEMORY_CAP)
    marks.put(db, marks.WORKSPACE, "room", {row.id: room.id})
    intake.counts["rooms"] += 1
    return room


def _follow_settings(
    intake: Intake,
    db: Session,
    catalogue: Catalogue,
    row: RoomRow,
    room: Owner,
    ids: dict[str, int],
    state: _State,
) -> None:
    now = intake.runtime.now()
    for member in catalogue.members:
        bot_id = ids.get(member.member_id) if member.room_id == row.id else None
        is_in = member.left_at is None
        if bot_id and state.members.get(bot_id) != is_in:
            if is_in or bot_id not in state.members:
                rooms.join(db, room.id, bot_id, member.added_at or room.created_at)
            if not is_in:
                rooms.leave(db, room.id, bot_id, member.left or now)
            state.members[bot_id] = is_in
    present, main = rooms.members(db, room.id), room.main_bot_id
    if row.main_bot in ids or not row.main_bot:
        theirs = ids.get(row.main_bot)
        if theirs != state.main_bot_id and main in (state.main_bot_id, None):
            main = theirs
        state.main_bot_id = theirs
    rooms.set_main_bot(db, room.id, main if main in present else None)
    archived = row.archived_at is not None
    if archived != state.archived:
        owners.set_profile(db, room.id, replace(room.profile, dreaming=not archived))
        state.archived = archived


def _follow_memory(past: Past, catalogue: Catalogue, row: RoomRow, state: _State) -> None:
    """A room's memory is the summary of its last dream."""
    text = None
    for dream in catalogue.dreams:
        if dream.room_id == row.id:
            summary = dream.summary[: lifecycle.MEMORY_CAP]
            past.add_dream(dream, None, summary)
            text = summary if dream.status == "complete" else text
    text = next((each.text for each in catalogue.room_memories if each.room_id == row.id), text)
    if text is not None:
        state.memory = read_lines(text)
        past.arrive_at(state.memory)
    past.move_cutoff(catalogue)
