"""What imports, exports and deletions remember between runs, as JSON by owner, kind and key.

Ids are never given twice, so a bot does not inherit the marks of a deleted namesake.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

import msgspec

from dreamlab.store.lists import TEXTS
from dreamlab.store.session import Session, to_text

T = TypeVar("T")

MarkKind = Literal[
    "log",
    "memory",
    "export",
    "setting",
    "dream",
    "note",
    "proposal",
    "room",
    "erasure",
    "remains",
    "probes",
    "history",
    "replies",
]

WORKSPACE = 0

_TYPES = {"owner_id": "bigint", "kind": "text", "key": "text", "value": "text"}


def get(db: Session, owner_id: int, kind: MarkKind, shape: type[T]) -> dict[str, T]:
    query = "select key, value from store.marks where owner_id = ? and kind = ?"
    decoder = msgspec.json.Decoder(shape)
    return {key: decoder.decode(value) for key, value in db.rows(query, owner_id, kind)}


def owners_with(db: Session, kind: MarkKind) -> list[int]:
    return db.column("select distinct owner_id from store.marks where kind = ?", kind)


def put(db: Session, owner_id: int, kind: MarkKind, values: Mapping[str, object]) -> None:
    remove(db, owner_id, kind, values)
    rows = [
        {"owner_id": owner_id, "kind": kind, "key": key, "value": to_text(value)}
        for key, value in values.items()
    ]
    db.insert_many("marks", _TYPES, rows)


def remove(db: Session, owner_id: int, kind: MarkKind, keys: Iterable[str]) -> None:
    if listed := list(keys):
        db.run(
            f"delete from store.marks where owner_id = ? and kind = ? and key in ({TEXTS})",
            owner_id,
            kind,
            to_text(listed),
        )
