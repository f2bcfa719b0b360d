"""A bot's or a room's probes in the store, and how far a model has read for them."""

from collections.abc import Sequence

from msgspec import Struct, json
from msgspec.structs import replace

from dreamlab.digest.window import Cursor
from dreamlab.probes.files import read_probes
from dreamlab.probes.probe import Probe
from dreamlab.store import marks
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session, to_text

_TYPES = {"owner_id": "bigint", "position": "integer", "sources": "bigint[]", "probe": "text"}


class Progress(Struct, frozen=True):
    cursor: Cursor = Cursor()
    # What the user said matters to them.
    focus: str = ""
    # Whether the user has said which probes there are, so that the sample's no longer count.
    is_set: bool = False


def load(db: Session, owner: Owner) -> list[Probe]:
    rows = db.column(
        "select probe from store.probes where owner_id = ? order by position", owner.id
    )
    return without_orphans([replace(json.decode(row, type=Probe), bot=owner.name) for row in rows])


def with_file(runtime: Runtime, owner: Owner) -> list[Probe]:
    """Also those in the workspace's file, which take the place of stored ones of their names."""
    with runtime.store.read() as db:
        own = load(db, owner)
    return list({p.name.casefold(): p for p in (*own, *in_file(runtime, owner))}.values())


def in_file(runtime: Runtime, owner: Owner) -> list[Probe]:
    file = runtime.workspace.probes
    listed = read_probes(file, runtime.zone) if file.exists() else []
    return [probe for probe in listed if probe.is_for(owner.name)]


def save(db: Session, owner_id: int, probes: Sequence[Probe]) -> None:
    db.run("delete from store.probes where owner_id = ?", owner_id)
    rows = [
        {"owner_id": owner_id, "position": n, "sources": probe.sources, "probe": to_text(probe)}
        for n, probe in enumerate(probes)
    ]
    db.insert_many("probes", _TYPES, rows)


def without_orphans(probes: Sequence[Probe]) -> list[Probe]:
    """A probe that went stale by one that has since been deleted says nothing any more."""
    names = {"", *(probe.name.casefold() for probe in probes)}
    kept = [probe for probe in probes if probe.replaced_by.casefold() in names]
    return kept if len(kept) == len(probes) else without_orphans(kept)


def progress(db: Session, owner_id: int) -> Progress:
    return marks.get(db, owner_id, "probes", Progress).get("", Progress())


def set_progress(db: Session, owner_id: int, made: Progress) -> None:
    marks.put(db, owner_id, "probes", {"": made})
