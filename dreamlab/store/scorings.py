"""What a judge found in an experiment, and the verdict, as they were last worked out."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from dreamlab.store.session import Session, to_text

_RECORDS = ("method", "verdict", "scores", "judgement")


def put(
    db: Session, experiment_id: int, now: datetime, rows: Mapping[int, Sequence[object]]
) -> None:
    """By owner: method, verdict, scores and judgement. Not for what has been deleted meanwhile."""
    db.run("delete from store.scorings where experiment_id = ?", experiment_id)
    standing = db.column("select owner_id from store.experiments where id = ?", experiment_id)
    listed = [
        {"experiment_id": experiment_id, "owner_id": owner_id, "created_at": now}
        | dict(zip(_RECORDS, map(to_text, rows[owner_id]), strict=True))
        for owner_id in standing
    ]
    types = dict.fromkeys(("experiment_id", "owner_id", "created_at", *_RECORDS), "text")
    db.insert_many("scorings", types, listed)


def get(db: Session, experiment_id: int) -> dict[int, tuple[str, str]]:
    """By owner: method and judgement, as JSON."""
    query = "select owner_id, method, judgement from store.scorings where experiment_id = ?"
    return {row[0]: row[1:] for row in db.rows(query, experiment_id)}
