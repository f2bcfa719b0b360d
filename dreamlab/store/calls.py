"""The exact requests and replies of model calls."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from dreamlab.records import ModelCall
from dreamlab.store.session import Session


def add(
    db: Session,
    owner_id: int,
    calls: Sequence[ModelCall],
    now: datetime,
    dream_id: int | None = None,
    conversation_id: int | None = None,
) -> None:
    for number, call in enumerate(calls, 1):
        db.insert(
            "calls",
            owner_id=owner_id,
            dream_id=dream_id,
            conversation_id=conversation_id,
            number=number,
            created_at=now,
            **msgspec.structs.asdict(call),
        )


def of_dream(db: Session, dream_id: int) -> list[ModelCall]:
    columns = ", ".join(ModelCall.__struct_fields__)
    rows = db.rows(
        f"select {columns} from store.calls where dream_id = ? order by number", dream_id
    )
    return [ModelCall(*row) for row in rows]
