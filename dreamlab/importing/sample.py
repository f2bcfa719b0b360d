"""The model-written sample history, loaded so that it ends yesterday."""

from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from dreamlab.bots import notes, rooms
from dreamlab.bots.proposals import propose
from dreamlab.dreaming.dream import run_dream
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import RefusedError
from dreamlab.files import read_toml
from dreamlab.formats import Reading, log_files
from dreamlab.recipe import NEW_BOTS_RECIPE
from dreamlab.records import Log, Message, Profile, Progress
from dreamlab.store import conversations, owners
from dreamlab.store.imports import Sourced, store_logs
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import start_of
from dreamlab.workspace import SHIPPED

DATA = SHIPPED / "data"
RECORDED = DATA / "recorded-comparison.zip"

_SOURCE = "model-written sample"
# The last days are left unread, for the user's first dream.
_UNREAD_DAYS = 3
_DAYS_BETWEEN_DREAMS = 4


def load_sample(runtime: Runtime, progress: Progress) -> None:
    """Add each sample bot that is missing, with `builtin`'s dreams over its first weeks."""
    sample = read_toml(DATA / "sample.toml")
    logs = {name: _read(name) for name in sample["bots"]}
    times = [m.created_at for each in logs.values() for log in each for m in log.messages]
    today = runtime.today()
    shift = timedelta(days=(start_of(today, runtime.zone) - max(times)).days)
    first_day = runtime.local(min(times) + shift).date()
    nights = [
        start_of(today - timedelta(days), runtime.zone).replace(hour=3)
        for days in range(_UNREAD_DAYS, (today - first_day).days, _DAYS_BETWEEN_DREAMS)
    ]
    added = []
    for name, settings in sample["bots"].items():
        moved = [_shifted(log, shift) for log in logs[name]]
        if bot_id := _add_bot(runtime, name, settings, moved, sample["about_you"]):
            added.append(name)
            for night in reversed(nights):
                progress(f"Dreaming {name}'s night of {night:%Y-%m-%d}")
                run_dream(runtime.at(night), bot_id, DreamOptions(), "schedule")
    with runtime.store.write() as db:
        _add_notes_and_proposals(runtime, db, sample, added, shift)
        if added == sample["room"]["bots"] and not owners.find(db, "room", sample["room"]["name"]):
            _add_room(runtime, db, sample["room"], shift)


def _add_notes_and_proposals(
    runtime: Runtime, db: Session, sample: dict[str, Any], bots: list[str], shift: timedelta
) -> None:
    for each in (*sample["notes"], *sample["proposals"]):
        if each["bot"] in bots:
            then, bot = runtime.at(each["at"] + shift), owners.named(db, "bot", each["bot"])
            if "job" in each:
                propose(then, bot.id, each["job"], each["mode"], "add", each["text"], "")
            else:
                notes.add(then, bot.id, each["text"])


def _add_room(runtime: Runtime, db: Session, sample: dict[str, Any], shift: timedelta) -> None:
    name, opened = sample["name"], runtime.at(sample["messages"][0][0] + shift)
    room = rooms.create(opened, name, sample["bots"], sample["main_bot"], rooms.MEMORY_CAP)
    conversation = conversations.of_room(db, room)
    for at, speaker, text in sample["messages"]:
        bot = owners.find(db, "bot", speaker) if speaker in sample["bots"] else None
        message = Message("assistant" if bot else "user", text, at + shift, speaker)
        conversations.append(db, conversation.id, [message], bot.id if bot else None)


def _read(name: str) -> list[Log]:
    return [log for file in log_files(DATA / name) for log in Reading(file, UTC)]


def _shifted(log: Log, shift: timedelta) -> Log:
    messages = tuple(replace(m, created_at=m.created_at + shift) for m in log.messages)
    return replace(log, messages=messages)


def _add_bot(
    runtime: Runtime, name: str, settings: dict[str, Any], logs: list[Log], about_you: str
) -> int | None:
    """The new bot's id, or None if the sample has been loaded before."""
    with runtime.store.write() as db:
        if bot := owners.find(db, "bot", name):
            known = conversations.find(db, bot.id, [log.name for log in logs])
            if not any(each.source == _SOURCE for each in known.values()):
                raise RefusedError(
                    f"This workspace has a bot of its own named {name!r}. "
                    "Load the sample into another one, with --home."
                )
            return None
        # Where there are other bots, About you is a real person's.
        if not owners.every(db, "bot") and not owners.about_you(db):
            owners.set_about_you(db, about_you.strip())
        born: datetime = min(log.messages[0].created_at for log in logs)
        bot = owners.add(db, "bot", name, Profile(recipe=NEW_BOTS_RECIPE, **settings), born)
        store_logs(db, bot, [Sourced(log, "sample", _SOURCE) for log in logs])
        return bot.id


def is_sample_bot(runtime: Runtime, bot_id: int) -> bool:
    names = [file.stem for file in DATA.glob("*/*.json*")]
    with runtime.store.read() as db:
        return any(
            each.source == _SOURCE for each in conversations.find(db, bot_id, names).values()
        )
