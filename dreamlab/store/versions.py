"""Every state that a memory has had. Version 0 is the empty memory."""

import operator
from collections.abc import Collection
from datetime import datetime

import msgspec
from msgspec import Struct

from dreamlab.errors import NotFoundError
from dreamlab.memory.diff import Diff, diff
from dreamlab.memory.entries import Memory
from dreamlab.records import Author
from dreamlab.store.lists import listed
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


def memories(db: Session, owner_ids: Collection[int]) -> dict[int, Memory]:
    """The latest of each."""
    rows = db.rows(f"""
        select owner_id, memory from store.versions where (owner_id, number) in (
            select owner_id, max(number) from store.versions
            where owner_id in ({listed(owner_ids)}) group by all)""")
    stored = {owner_id: msgspec.json.decode(text, type=Memory) for owner_id, text in rows}
    return dict.fromkeys(owner_ids, Memory()) | stored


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


def last_seen(db: Session, owner_id: int, until: int) -> int:
    """The last version up to `until` that a person made, restored or applied, else 0.

    A later import may be an agent's edit of its file, which nobody has read.
    """
    seen: int | None = db.value(
        """
        select max(number) from (
            select number from store.versions where owner_id = $1
                and (author in ('user', 'restore') or (author = 'import' and number = 1))
            union all
            select version_after from store.dreams where owner_id = $1 and status = 'complete'
                and (trigger in ('preview', 'replay') or contains(outcome, '"drastic":true'))
        ) where number <= $2
        """,
        owner_id,
        until,
    )
    return seen or 0


def fullest(db: Session, owner_id: int, first: int, last: int) -> int:
    query = (
        "select number from store.versions where owner_id = ? and number between ? and ? "
        "order by size desc, number limit 1"
    )
    return db.value(query, owner_id, first, last) or 0


def as_left_to_dreams(
    db: Session, owner_id: int, numbers: Collection[int], until: int
) -> dict[int, Memory]:
    """These versions, less the entries that were later changed, but not by a dream."""
    query = (
        "select unnest(flatten((changes -> '$[*].before_entries')::bigint[][])), number from "
        "store.versions where owner_id = ? and author != 'dream' and number > ? and number <= ?"
    )
    changed_in = dict(sorted(db.rows(query, owner_id, min(numbers), until)))
    query = "select number, memory from store.versions where owner_id = ? and number in ?"
    memories = {0: Memory()}
    for number, stored in db.rows(query, owner_id, sorted(numbers)):
        whole = msgspec.json.decode(stored, type=Memory)
        left = (entry for entry in whole if changed_in.get(entry.id, 0) <= number)
        memories[number] = Memory(tuple(left), whole.next_id)
    return memories


def largest_import(db: Session, owner_id: int) -> int:
    query = "select max(size) from store.versions where owner_id = ? and author = 'import'"
    return db.value(query, owner_id) or 0


def made_at(db: Session, owner_id: int) -> datetime | None:
    """Of the latest version."""
    made: datetime | None = db.value(
        "select max(created_at) from store.versions where owner_id = ?", owner_id
    )
    return made
