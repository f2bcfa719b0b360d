"""Daily notes: their cap and their retention."""

from datetime import date, timedelta

from dreamlab.binding import current_binding
from dreamlab.errors import InputError, RefusedError
from dreamlab.records import NoteDay
from dreamlab.store import notes, owners
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import When, parse_time


def add(runtime: Runtime, bot_id: int, text: str) -> None:
    """Add to today's notes."""
    if not (text := text.strip()):
        raise InputError("A note needs some text.")
    today = runtime.today()
    with runtime.store.write() as db:
        owners.get(db, bot_id)
        expire(runtime, db, bot_id)
        so_far = [each.text for each in notes.days(db, bot_id, today) if each.day == today]
        _require_fit(runtime, "\n".join([*so_far, text]))
        notes.add(db, bot_id, today, text, runtime.now())


def rewrite(runtime: Runtime, bot_id: int, when: When, text: str) -> None:
    """Replace one day's notes. Empty text removes them."""
    day = runtime.local(parse_time(when, runtime.now(), runtime.zone)).date()
    text = text.strip()
    _require_fit(runtime, text)
    if not oldest_day(runtime) <= day <= runtime.today():
        raise InputError(f"Notes are kept from {oldest_day(runtime)} to today, not for {day}.")
    with runtime.store.write() as db:
        owners.get(db, bot_id)
        expire(runtime, db, bot_id)
        notes.remove_day(db, bot_id, day)
        if text:
            notes.add(db, bot_id, day, text, runtime.now())


def read(runtime: Runtime, bot_id: int) -> list[NoteDay]:
    """Old days are removed on the way, except in a job."""
    with runtime.store.read() as db:
        days = notes.days(db, bot_id)
    oldest = oldest_day(runtime)
    kept = [each for each in days if each.day >= oldest]
    if kept != days and not current_binding():
        with runtime.store.write() as db:
            expire(runtime, db, bot_id)
    return kept


def expire_for(runtime: Runtime, bot: str | None) -> None:
    """Before the notes of that bot, or of every bot, are read as a frame."""
    with runtime.store.read() as db:
        bots = [owners.named(db, "bot", bot)] if bot else owners.every(db, "bot")
    for each in bots:
        read(runtime, each.id)


def expire(runtime: Runtime, db: Session, bot_id: int) -> None:
    notes.remove_before(db, bot_id, oldest_day(runtime))


def oldest_day(runtime: Runtime) -> date:
    return runtime.today() - timedelta(days=runtime.workspace.settings.note_days)


def _require_fit(runtime: Runtime, text: str) -> None:
    if len(text) > (cap := runtime.workspace.settings.note_chars):
        raise RefusedError(
            f"The day's notes would hold {len(text):,} characters; the cap is {cap:,}. "
            "Write less, or raise note_chars in dreamlab.toml."
        )
