"""Running a replay, and storing its nights."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dreamlab.bots import deleting
from dreamlab.bots.watching import DeletionWatch
from dreamlab.errors import BusyError, DreamlabError
from dreamlab.models.cache import Replies, reply_file
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.estimate import Estimate
from dreamlab.models.provider import Reply
from dreamlab.models.steps import Job
from dreamlab.records import Progress
from dreamlab.replay.nights import nights_of
from dreamlab.replay.setup import load_inputs
from dreamlab.store import erasure, experiments, locks, marks, owners
from dreamlab.store.experiments import Arm, Night, Record, Setup, Status
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session

_SAVE_SECONDS = 3.0
_SAVE_NIGHTS = 200


def run(runtime: Runtime, setups: Mapping[int, Setup], name: str, dispatcher: Dispatcher) -> Record:
    """A replay that is cancelled or out of budget is returned as `stopped`, with its nights."""
    with ExitStack() as held:
        with runtime.store.write() as db:
            record = Record(
                db.take_ids("experiments"), name, runtime.now(), "running", None, dict(setups)
            )
            experiments.add(db, record)
            watch = DeletionWatch(runtime, {each: erasure.readable_by(db, each) for each in setups})
            held.callback(_lock_file(runtime, record.id).unlink, missing_ok=True)
            held.enter_context(locks.exclusively(_lock_file(runtime, record.id), "It is running."))
        log = _Log(runtime, record, dispatcher.progress, watch)
        try:
            watch.run(dispatcher, jobs_of(runtime, record, log.add), log.save_now_and_then)
        except DreamlabError as error:
            return log.close("stopped", str(error))
        except BaseException:
            log.close("interrupted", "It was stopped before it finished.")
            raise
        return log.close("complete", None)


def delete(runtime: Runtime, experiment_id: int) -> None:
    with runtime.store.write() as db:
        if experiment_id in experiments.running(db) and locks.is_held(
            _lock_file(runtime, experiment_id)
        ):
            raise BusyError(f"Experiment {experiment_id} is running. Let it end, or cancel it.")
        experiments.remove(db, experiment_id)
        for owner_id in (unused := owners.unused_imported(db)):
            erasure.delete_owner(db, owner_id)
        deleting.record(db, deleting.Leftovers(readers=tuple(unused)))
    deleting.finish(runtime)


def notice_interruptions(runtime: Runtime) -> None:
    """Call before showing experiments. It writes only if a process has died."""

    def orphans(db: Session) -> list[int]:
        return [n for n in experiments.running(db) if not locks.is_held(_lock_file(runtime, n))]

    with runtime.store.read() as db:
        if not orphans(db):
            return
    with runtime.store.write(even_in_job=True) as db:
        for each in orphans(db):
            experiments.mark(db, each, "interrupted", "Its process ended before it finished.")
            _lock_file(runtime, each).unlink(missing_ok=True)


def jobs_of(runtime: Runtime, record: Record, tell: Callable[[Arm, Night], object]) -> list[Job]:
    """Different recipes come first, so that one that cannot work is not taken for the model."""
    inputs, replies = load_inputs(runtime, record.setups), replies_of(runtime, record.setups)
    return [
        Job(
            nights_of(inputs[arm.owner_id], arm, partial(tell, arm)),
            replies[arm.owner_id],
            record.setups[arm.owner_id].sample(arm),
        )
        for arm in sorted(record.arms, key=lambda arm: (arm.repeat, arm.cap, arm.owner_id))
    ]


def replies_of(runtime: Runtime, owner_ids: Iterable[int]) -> dict[int, Replies]:
    """Those that came with an imported experiment are in the store, as they cannot be had again."""
    replies = {n: Replies(reply_file(runtime.workspace.home, n)) for n in owner_ids}
    with runtime.store.read() as db:
        for n in replies.keys() & marks.owners_with(db, "replies"):
            replies[n].known |= marks.get(db, n, "replies", dict[str, Reply]).get("", {})
    return replies


def estimate(runtime: Runtime, setups: Mapping[int, Setup], progress: Progress) -> Estimate:
    """Beyond what is cached, it goes on as if no dream changed anything."""
    total = Estimate()

    def count_night(*_: object) -> None:
        total.nights += 1
        progress(f"Estimating night {total.nights:,}")

    record = Record(0, "", runtime.now(), "running", None, dict(setups))
    total.add_jobs(jobs_of(runtime, record, count_night))
    return total


def _lock_file(runtime: Runtime, experiment_id: int) -> Path:
    return runtime.workspace.locks / f"experiment-{experiment_id}"


class _Log:
    """Nights are stored in batches, since a transaction takes longer than a cached night."""

    def __init__(
        self, runtime: Runtime, record: Record, progress: Progress, watch: DeletionWatch
    ) -> None:
        self._runtime = runtime
        self._watch = watch
        self._record = record
        self._progress = progress
        self._unsaved: list[tuple[Arm, Night]] = []
        self._saved_at = time.monotonic()
        self._count = 0

    def add(self, arm: Arm, night: Night) -> None:
        self._unsaved.append((arm, night))
        self._count += 1
        whose = self._record.setups[arm.owner_id].persona.name
        day = self._runtime.local(night.at).date()
        self._progress(f"Nights dreamt: {self._count:,}. {arm.recipe} has reached {whose}'s {day}")

    def save_now_and_then(self) -> None:
        overdue = time.monotonic() - self._saved_at > _SAVE_SECONDS
        if len(self._unsaved) >= _SAVE_NIGHTS or (overdue and self._unsaved):
            with self._runtime.store.write() as db:
                self._save(db)

    def close(self, status: Status, error: str | None) -> Record:
        with self._runtime.store.write() as db:
            self._save(db)
            experiments.mark(db, self._record.id, status, error)
        return replace(self._record, status=status, error=error)

    def _save(self, db: Session) -> None:
        """Without the nights of a history from which something has been deleted meanwhile."""
        affected = self._watch.affected(db)
        nights = [(arm, night) for arm, night in self._unsaved if arm.owner_id not in affected]
        experiments.add_nights(db, self._record.id, nights)
        self._unsaved, self._saved_at = [], time.monotonic()
