"""Replays: what each was set up with, its nights, and researchers' rulings on matches."""

import operator
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dreamlab.digest.contents import Reason
from dreamlab.digest.shortening import cut_middle
from dreamlab.errors import NotFoundError
from dreamlab.memory.entries import Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.recipe import Recipe, stored_recipe
from dreamlab.records import ModelCall, Persona
from dreamlab.store.session import Session, to_text
from dreamlab.workspace import Settings

Status = Literal["running", "complete", "stopped", "interrupted", "applied"]
# The names of what every recipe is scored beside, which no recipe may take.
BASELINES = ("(empty memory)", "(recent messages)", "(builtin)")


class Stage(Struct, frozen=True):
    """The recipe in force from one night on. Only a fork has more than one."""

    first_night: int
    recipe: Recipe


class Origin(Struct, frozen=True):
    """What the file said, for an experiment that was imported or that stems from one."""

    note: str
    versions: dict[str, str]
    has_histories: bool


class Setup(Struct, frozen=True):
    """All that decides the replay of one history, apart from the history."""

    variants: dict[str, tuple[Stage, ...]]
    caps: tuple[int, ...]
    repeats: int
    persona: Persona
    start: Memory
    since: datetime | None
    until: datetime
    exclude: tuple[str, ...]
    # The owner's own time of dreaming, which comes before a recipe's.
    cron: str | None
    recompact: bool
    # The live memory's version and the last message's arrival, as the replay began.
    version: int
    arrivals: int
    # Set where the replay was to sample afresh. It is part of its replies' keys in the cache.
    salt: str = ""
    # With `compaction`, each night is one compaction, and its one entry the summary.
    subject: Literal["dreams", "compaction"] = "dreams"
    # The workspace's, such as its time zone. The first release kept none.
    settings: Settings | None = None
    origin: Origin | None = None
    # Whether a dream that the free guard holds is discarded, not applied.
    guard: bool = False

    def sample(self, arm: "Arm") -> int | str:
        """Each has replies of its own in the cache."""
        return f"{arm.repeat} {self.salt}" if self.salt else arm.repeat

    def with_recipes(self, change: Callable[[Recipe], Recipe]) -> "Setup":
        variants = {
            name: tuple(Stage(stage.first_night, change(stage.recipe)) for stage in stages)
            for name, stages in self.variants.items()
        }
        return replace(self, variants=variants)


class Arm(NamedTuple):
    """One run of one recipe through one history."""

    owner_id: int
    recipe: str
    cap: int
    repeat: int


class Reading(Struct, frozen=True):
    """What a night's digests held, and what the caps kept from them."""

    # Message ids, and for one that was cut how many of its last characters were read.
    messages: dict[int, int | None] = {}
    # Notes, proposals and summaries.
    others: tuple[str, ...] = ()
    # By conversation.
    cuts: dict[int, Reason] = {}
    # The messages that lost their middle, and the length that each was shortened to.
    shortened: dict[int, int] = {}

    def shown(self, message_id: int, text: str) -> str:
        """What the digests held of that message."""
        if message_id in self.shortened:
            return cut_middle(text, self.shortened[message_id])
        return text[-(self.messages[message_id] or 0) :] if message_id in self.messages else ""


class Night(Struct, frozen=True):
    """A `flagged` dream was applied despite the guard. A held or failed one changes nothing."""

    number: int
    at: datetime
    status: Literal["complete", "flagged", "held", "failed"]
    outcome: Outcome
    error: str | None = None
    reading: Reading = Reading()
    conversation_ids: tuple[int, ...] = ()
    # The compactions since the night before come first.
    calls: tuple[ModelCall, ...] = ()
    paid_calls: int = 0
    paid_cost: float = 0.0

    @property
    def is_applied(self) -> bool:
        """If not, the next dream reads its window too."""
        return self.status in ("complete", "flagged")


class Record(Struct, frozen=True):
    id: int
    name: str
    created_at: datetime
    status: Status
    error: str | None
    # By owner.
    setups: dict[int, Setup]

    @property
    def of_compaction(self) -> bool:
        return any(setup.subject == "compaction" for setup in self.setups.values())

    @property
    def origin(self) -> Origin | None:
        return next(iter(self.setups.values())).origin

    @property
    def note(self) -> str:
        return self.origin.note if self.origin else ""

    @property
    def has_histories(self) -> bool:
        return not self.origin or self.origin.has_histories

    @property
    def arms(self) -> list[Arm]:
        return [
            Arm(owner_id, name, cap, repeat)
            for owner_id, setup in self.setups.items()
            for name in setup.variants
            for cap in setup.caps
            for repeat in range(1, setup.repeats + 1)
        ]


_NIGHT_TYPES = dict.fromkeys(
    "experiment_id owner_id recipe cap repeat number dreamt_at status error size paid_calls "  # noqa: SIM905
    "paid_cost outcome changes reading calls".split(),
    "text",
) | {"conversation_ids": "bigint[]"}


def add(db: Session, record: Record) -> None:
    shared = {"id": record.id, "name": record.name, "created_at": record.created_at}
    rows = [
        shared | {"owner_id": owner_id, "status": record.status, "setup": to_text(setup)}
        for owner_id, setup in record.setups.items()
    ]
    db.insert_many("experiments", dict.fromkeys(rows[0], "text"), rows)


def mark(db: Session, experiment_id: int, status: Status, error: str | None = None) -> None:
    db.update("experiments", experiment_id, status=status, error=error)


def get(db: Session, experiment_id: int) -> Record:
    experiment_id = operator.index(experiment_id)
    rows = db.rows(
        "select name, created_at, status, error, owner_id, setup from store.experiments "
        "where id = ? order by owner_id",
        experiment_id,
    )
    if not rows:
        raise NotFoundError(
            f"There is no experiment {experiment_id}. The view `experiments` lists them."
        )
    name, created_at, status, error, *_ = rows[0]
    setups = {owner_id: _setup(stored) for *_, owner_id, stored in rows}
    return Record(experiment_id, name, created_at, status, error, setups)


def exists(db: Session, experiment_id: int) -> bool:
    return bool(db.value("select count(*) from store.experiments where id = ?", experiment_id))


def running(db: Session) -> list[int]:
    return db.column("select distinct id from store.experiments where status = 'running'")


def remove(db: Session, experiment_id: int) -> None:
    db.run("delete from store.experiments where id = ?", experiment_id)
    for table in ("nights", "scorings"):
        db.run(f"delete from store.{table} where experiment_id = ?", experiment_id)


def add_nights(db: Session, experiment_id: int, nights: Sequence[tuple[Arm, Night]]) -> None:
    rows = [
        arm._asdict()
        | msgspec.structs.asdict(night)
        | {name: to_text(getattr(night, name)) for name in ("outcome", "reading", "calls")}
        | {"experiment_id": experiment_id, "dreamt_at": night.at, "size": night.outcome.after.size}
        | {"changes": to_text(_with_reasons(night.outcome))}
        for arm, night in nights
    ]
    db.insert_many("nights", _NIGHT_TYPES, rows)


def _with_reasons(outcome: Outcome) -> list[dict[str, object]]:
    """Each change, with the reason that the last edit to its entry gave."""
    changed = outcome.diff
    rows = changed.rows()
    made = [edit for edit in reversed(outcome.edits) if edit.reason and not edit.rejected]
    for change, row in zip(changed.changes, rows, strict=True):
        ids, text = {entry.id for entry in change.before}, change.after and change.after.text
        own = (edit for edit in made if edit.text == text or not ids.isdisjoint(edit.targets))
        row["reason"] = next((edit.reason for edit in own), None)
    return rows


def nights(db: Session, record: Record) -> dict[Arm, list[Night]]:
    """Without their calls, which are most of their bulk."""
    found: dict[Arm, list[Night]] = {arm: [] for arm in record.arms}
    rows = db.rows(
        "select owner_id, recipe, cap, repeat, number, dreamt_at, status, outcome, error, reading, "
        "conversation_ids from store.nights where experiment_id = ? order by number",
        record.id,
    )
    for *arm, number, at, status, outcome, error, reading, talks in rows:
        outcome = msgspec.json.decode(outcome, type=Outcome)
        reading = msgspec.json.decode(reading, type=Reading)
        found[Arm(*arm)].append(Night(number, at, status, outcome, error, reading, tuple(talks)))
    return found


def calls(db: Session, experiment_id: int, arm: Arm, number: int) -> list[ModelCall]:
    stored = db.value(
        "select calls from store.nights "
        "where (experiment_id, owner_id, recipe, cap, repeat, number) = (?, ?, ?, ?, ?, ?)",
        experiment_id,
        *arm,
        number,
    )
    return msgspec.json.decode(stored or "[]", type=list[ModelCall])


def rulings(db: Session, owner_id: int) -> dict[tuple[str, str], bool]:
    """By the probe's name in lower case, and the entry's text."""
    rows = db.rows("select probe, entry, holds from store.rulings where owner_id = ?", owner_id)
    return {(probe, entry): holds for probe, entry, holds in rows}


def rule(db: Session, owner_id: int, probe: str, entry: str, holds: bool | None) -> None:
    probe = probe.casefold()
    db.run(
        "delete from store.rulings where (owner_id, probe, entry) = (?, ?, ?)",
        owner_id,
        probe,
        entry,
    )
    if holds is not None:
        db.insert("rulings", owner_id=owner_id, probe=probe, entry=entry, holds=holds)


def _setup(stored: str) -> Setup:
    values = msgspec.json.decode(stored)
    for stages in values["variants"].values():
        for stage in stages:
            stage["recipe"] = msgspec.to_builtins(stored_recipe(stage["recipe"]))
    return msgspec.convert(values, Setup)
