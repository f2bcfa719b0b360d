"""Every state that a memory has had. Version 0 is the empty memory."""

import operator
from datetime import datetime

import msgspec
from msgspec import Struct

from dreamlab.errors import NotFoundError
from dreamlab.memory.diff import Diff, diff
from dreamlab.memory.entries import Memory
from dreamlab.records import Author
from dreamlab.store.session import Session, to_text


class Version(Struct, frozen=True):
    number: int = 0
    memory: Memory = Memory()


def latest(db: Session, owner_id: int, at: datetime | None = None) -> Version:
    number = db.value(
        "select max(number) from store.versions "
        "where owner_id = ? and created_at <= coalesce(?, created_at)",
        owner_id,
        at,
    )
    return get(db, owner_id, number or 0)


def get(db: Session, owner_id: int, number: int) -> Version:
    if (number := operator.index(number)) == 0:  # A frame's numbers are numpy's.
        return Version()
    stored = db.value(
        "select memory from store.versions where owner_id = ? and number = ?", owner_id, number
    )
    if stored is None:
        newest = latest(db, owner_id).number
        raise NotFoundError(f"There is no version {number}. Versions go from 0 to {newest}.")
    return Version(number, msgspec.json.decode(stored, type=Memory))


def add(
    db: Session,
    owner_id: int,
    previous: Version,
    memory: Memory,
    author: Author,
    now: datetime,
    dream_id: int | None = None,
    changes: Diff | None = None,
) -> Version:
    """The version after `previous`, which must be the latest."""
    if changes is None:
        changes = diff(previous.memory, memory)
    db.insert(
        "versions",
        owner_id=owner_id,
        number=previous.number + 1,
        author=author,
        dream_id=dream_id,
        created_at=now,
        size=memory.size,
        memory=to_text(memory),
        changes=to_text(changes.rows()),
    )
    return Version(previous.number + 1, memory)


def written_by_user(db: Session, owner_id: int) -> set[tuple[int, str]]:
    """The id and text of every entry that a person was the first to write so."""
    rows = db.rows(
        "select id, text from store.version_entries e join store.versions v "
        "on v.owner_id = e.owner_id and number = version where e.owner_id = ? "
        "group by all having arg_min(author, version) = 'user'",
        owner_id,
    )
    return set(rows)


def largest_import(db: Session, owner_id: int) -> int:
    query = "select max(size) from store.versions where owner_id = ? and author = 'import'"
    return db.value(query, owner_id) or 0


def made_at(db: Session, owner_id: int) -> datetime | None:
    """Of the latest version."""
    made: datetime | None = db.value(
        "select max(created_at) from store.versions where owner_id = ?", owner_id
    )
    return made
