"""Bots and rooms: whoever owns a memory."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from dreamlab.digest.window import Cursor
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.records import Profile
from dreamlab.store.session import Session, to_text

# An imported one holds a history that came with an experiment, and does nothing else.
OwnerKind = Literal["bot", "room", "imported bot", "imported room"]


class Owner(Struct, frozen=True):
    id: int
    kind: OwnerKind
    name: str
    created_at: datetime
    profile: Profile
    cursor: Cursor
    main_bot_id: int | None = None


def add(db: Session, kind: OwnerKind, name: str, profile: Profile, now: datetime) -> Owner:
    owner = Owner(db.take_ids("owners"), kind, name, now, profile, Cursor())
    records = {"profile": to_text(profile), "cursor": to_text(owner.cursor)}
    db.insert("owners", id=owner.id, kind=kind, name=name, created_at=now, **records)
    return owner


def every(db: Session, kind: OwnerKind) -> list[Owner]:
    return _select(db, "kind = ? order by lower(name)", kind)


def unused_imported(db: Session) -> list[int]:
    return db.column(
        "select id from store.owners where kind like 'imported %' "
        "and id not in (select owner_id from store.experiments)"
    )


def names(db: Session) -> dict[int, str]:
    return dict(db.rows("select id, name from store.owners"))


def find(db: Session, kind: OwnerKind, name: str) -> Owner | None:
    if not isinstance(name, str):
        raise InputError(f"Give the {kind}'s name as text, not {name!r}.")
    return next(iter(_select(db, "kind = ? and lower(name) = lower(?)", kind, name)), None)


def named(db: Session, kind: OwnerKind, name: str) -> Owner:
    if owner := find(db, kind, name):
        return owner
    known = [owner.name for owner in every(db, kind)]
    raise NotFoundError(f"There is no {kind} {name!r}. {suggest(name, known)}")


def get(db: Session, owner_id: int) -> Owner:
    for owner in _select(db, f"id = {owner_id:d}"):
        return owner
    raise NotFoundError("This bot or room has been deleted.")


def set_profile(db: Session, owner_id: int, profile: Profile) -> None:
    db.update("owners", owner_id, profile=to_text(profile))


def set_cursor(db: Session, owner_id: int, cursor: Cursor) -> None:
    db.update("owners", owner_id, cursor=to_text(cursor))


def about_you(db: Session) -> str:
    return db.value("select text from store.texts where name = 'about_you'") or ""


def set_about_you(db: Session, text: str) -> None:
    db.run("delete from store.texts where name = 'about_you'")
    db.insert("texts", name="about_you", text=text)


def _select(db: Session, where: str, *parameters: object) -> list[Owner]:
    rows = db.rows(
        "select id, kind, name, created_at, profile, cursor, main_bot_id "
        f"from store.owners where {where}",
        *parameters,
    )
    return [
        Owner(
            owner_id,
            kind,
            name,
            created_at,
            msgspec.json.decode(profile, type=Profile),
            msgspec.json.decode(cursor, type=Cursor),
            main_bot_id,
        )
        for owner_id, kind, name, created_at, profile, cursor, main_bot_id in rows
    ]
