"""The dream log."""

import operator
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from dreamlab.digest.contents import Digest
from dreamlab.digest.window import Cursor, Window
from dreamlab.errors import NotFoundError
from dreamlab.memory.outcome import Outcome
from dreamlab.recipe import Recipe, stored_recipe
from dreamlab.store.lists import listed
from dreamlab.store.session import Session, to_text

Status = Literal["running", "complete", "failed", "interrupted", "held", "preview", "discarded"]
Trigger = Literal["manual", "preview", "schedule", "activity", "import", "replay"]

WAITING = ("preview", "held")


class Basis(Struct, frozen=True):
    """What a dream started from. It can be committed only while all of it still holds."""

    window: Window
    cursor: Cursor
    cap: int


class DreamRecord(Struct, frozen=True):
    id: int
    owner_id: int
    status: Status
    trigger: Trigger
    started_at: datetime
    model: str
    recipe_name: str
    recipe_hash: str
    version_before: int
    basis: Basis
    outcome: Outcome | None = None
    version_after: int | None = None
    finished_at: datetime | None = None
    seconds: float | None = None
    error: str | None = None
    # What a person should know of a dream that did not fail.
    warning: str | None = None

    @property
    def waits(self) -> bool:
        """For a person to apply or discard it."""
        return self.status in WAITING


class Tally(Struct, frozen=True):
    """An owner's dreams at a glance. Previews count only once they are applied."""

    complete: int = 0
    running: bool = False
    held: int | None = None
    last_run: datetime | None = None
    last_error: str | None = None
    last_end: datetime | None = None
    last_success: datetime | None = None
    last_model: str | None = None
    conversations: int = 0
    last_warning: str | None = None


def add(db: Session, dream: DreamRecord, recipe: Recipe) -> None:
    window = dream.basis.window
    db.insert(
        "dreams",
        **_columns(dream),
        window_start=window.start,
        window_end=window.end,
        recipe=to_text(recipe),
    )


def finish(db: Session, dream: DreamRecord, digests: Sequence[Digest]) -> None:
    read = {each.conversation_id for digest in digests for each in digest.transcripts}
    db.update(
        "dreams",
        dream.id,
        status=dream.status,
        outcome=dream.outcome and to_text(dream.outcome),
        version_after=dream.version_after,
        finished_at=dream.finished_at,
        seconds=dream.seconds,
        error=dream.error,
        warning=dream.warning,
        digests=to_text(digests),
        conversation_ids=sorted(read),
    )


def mark(db: Session, dream_id: int, status: Status, **columns: object) -> None:
    db.update("dreams", dream_id, status=status, **columns)


def end_holds(db: Session, successor: DreamRecord) -> None:
    """Discard the owner's other held dreams, which would pause its schedule for nothing."""
    db.run(
        "update store.dreams set status = 'discarded', warning = ? "
        "where owner_id = ? and status = 'held' and id != ?",
        f"Dream {successor.id} was applied in its place.",
        successor.owner_id,
        successor.id,
    )


def get(db: Session, dream_id: int) -> DreamRecord:
    for dream in _select(db, "id = ?", operator.index(dream_id)):
        return dream
    raise NotFoundError(f"There is no dream {dream_id}. `dreamlab log` lists them.")


def of_owner(db: Session, owner_id: int, limit: int | None = None) -> list[DreamRecord]:
    """Newest first."""
    return _select(db, "owner_id = ? order by id desc limit ?", owner_id, limit)


def with_status(db: Session, status: Status) -> list[DreamRecord]:
    return _select(db, "status = ? order by id", status)


def tallies(db: Session, owner_ids: Collection[int]) -> dict[int, Tally]:
    rows = db.rows(f"""
        select owner_id,
            count(*) filter (status = 'complete'), count(*) filter (status = 'running') > 0,
            max(id) filter (status = 'held'), arg_max(started_at, id),
            arg_max_null(error, id) filter (status != 'running'),
            arg_max(coalesce(finished_at, started_at), id),
            max(started_at) filter (status = 'complete'),
            arg_max(model, id) filter (status = 'complete'),
            coalesce(list_unique(flatten(list(conversation_ids) filter (status = 'complete'))), 0),
            arg_max_null(warning, id) filter (status = 'complete')
        from store.dreams
        where owner_id in ({listed(owner_ids)}) and (trigger != 'preview' or status = 'complete')
        group by owner_id""")
    return dict.fromkeys(owner_ids, Tally()) | {owner_id: Tally(*row) for owner_id, *row in rows}


def window_ends(db: Session, owner_id: int) -> list[tuple[int, datetime]]:
    """Of complete dreams, with their ids, oldest first."""
    query = "select id, window_end from store.dreams where owner_id = ? and status = 'complete'"
    return sorted(db.rows(query, owner_id))


def cutoff_at(db: Session, owner_id: int, version: int) -> datetime | None:
    """How far the dreams that led up to this version had read."""
    cutoff: datetime | None = db.value(
        "select max(window_end) from store.dreams where owner_id = $1 and status = 'complete' "
        "and version_before < $2 and version_after <= $2",
        owner_id,
        version,
    )
    return cutoff


def digests(db: Session, dream_id: int) -> list[Digest]:
    stored = db.value("select digests from store.dreams where id = ?", dream_id)
    return msgspec.json.decode(stored or "[]", type=list[Digest])


def recipe(db: Session, dream_id: int) -> Recipe:
    stored = db.value("select recipe from store.dreams where id = ?", dream_id)
    return stored_recipe(msgspec.json.decode(stored))


def _columns(dream: DreamRecord) -> dict[str, object]:
    records = {"basis": to_text(dream.basis), "outcome": dream.outcome and to_text(dream.outcome)}
    return msgspec.structs.asdict(dream) | records


def _select(db: Session, where: str, *parameters: object) -> list[DreamRecord]:
    fields = DreamRecord.__struct_fields__
    query = f"select {', '.join(fields)} from store.dreams where {where}"
    records = []
    for row in db.rows(query, *parameters):
        values = dict(zip(fields, row, strict=True))
        values["basis"] = msgspec.json.decode(values["basis"], type=Basis)
        values["outcome"] = msgspec.json.decode(values["outcome"] or "null", type=Outcome | None)
        records.append(DreamRecord(**values))
    return records
