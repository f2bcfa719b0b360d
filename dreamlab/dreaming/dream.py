"""One dream, from its lock to its line in the log. The store is never held across a model call."""

import os
import threading
import time
from contextlib import ExitStack
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.binding import RUN_VARIABLE
from dreamlab.bots import notes
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.digest.contents import Digest
from dreamlab.dreaming import guard, judged_guard, notify
from dreamlab.dreaming.commit import commit
from dreamlab.dreaming.due import DueState
from dreamlab.dreaming.engine import full_memory
from dreamlab.dreaming.planning import DreamOptions, make_plan, read_store
from dreamlab.dreaming.reading import Plan
from dreamlab.errors import CancelledError, DreamError, DreamlabError, InputError, RefusedError
from dreamlab.exporting.syncing import export_after, take_in_edits
from dreamlab.memory.outcome import Outcome
from dreamlab.models.gateway import Gateway
from dreamlab.models.keys import printable, without_secrets
from dreamlab.recipe import ModelSettings
from dreamlab.records import Profile, Progress, silent
from dreamlab.store import calls, dreams, erasure, owners, runs
from dreamlab.store.dream_locks import dream_lock, mark_interrupted
from dreamlab.store.dreams import Basis, DreamRecord, Status, Trigger
from dreamlab.store.owners import Owner
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session


class _Begun(NamedTuple):
    dream: DreamRecord
    plan: Plan
    baseline: guard.Baseline
    owner: Owner
    dreamer: Profile


def run_dream(
    runtime: Runtime,
    owner_id: int,
    options: DreamOptions,
    trigger: Trigger = "manual",
    progress: Progress = silent,
    cancel: threading.Event | None = None,
) -> DreamRecord:
    """Dream, or with the trigger `preview` stop before the commit. A failure is logged first."""
    with ExitStack() as held:
        dream, plan, baseline, owner, dreamer = _begin(runtime, owner_id, options, trigger, held)
        gateways: list[Gateway] = []

        def connect(model: ModelSettings) -> Gateway:
            gateways.append(Gateway(model, plan.recipe.budget, progress, cancel))
            return gateways[-1]

        gateway = connect(plan.recipe.model)
        started = time.perf_counter()
        digests: list[Digest] = []
        try:
            progress("Reading the window")
            digests = read_store(runtime, owner_id, plan)
            outcome = guard.review(plan.work(digests)(gateway), baseline, plan.recipe.reply)
            outcome = judged_guard.review(runtime, owner, dreamer, outcome, digests, plan, connect)
            gateway.stop_if_cancelled()
            dream = replace(dream, outcome=outcome, status=_status(trigger, outcome))
            dream = replace(dream, warning=full_memory(outcome, plan.cap))
        except BaseException as error:
            stopped = isinstance(error, CancelledError) or not isinstance(error, Exception)
            dream = replace(
                dream, status="interrupted" if stopped else "failed", error=_reason(error)
            )
            if not isinstance(error, DreamlabError):
                _end(runtime, dream, plan, digests, gateways, started)
                _notify(runtime, dream)
                raise
        dream, owner = _end(runtime, dream, plan, digests, gateways, started)
    if owner.profile.export_to:
        dream = export_after(runtime, dream)
    _notify(runtime, dream)
    if dream.error:
        raise DreamError(dream.error, dream.id)
    return dream


def _notify(runtime: Runtime, dream: DreamRecord) -> None:
    """The scheduler tells of its own runs, since it also sees them time out or die."""
    if dream.trigger != "preview" and RUN_VARIABLE not in os.environ:
        notify.of_dream(runtime, dream)


def _begin(
    runtime: Runtime, owner_id: int, options: DreamOptions, trigger: Trigger, held: ExitStack
) -> _Begun:
    """A memory without files, which is the usual one, takes a single transaction."""
    with runtime.store.write() as db:
        owner = owners.get(db, owner_id)
        if trigger == "preview" or not owner.profile.export_to:
            return _begin_in(runtime, db, owner, options, trigger, held)
    take_in_edits(runtime, owner_id)
    with runtime.store.write() as db:
        return _begin_in(runtime, db, owners.get(db, owner_id), options, trigger, held)


def _begin_in(
    runtime: Runtime,
    db: Session,
    owner: Owner,
    options: DreamOptions,
    trigger: Trigger,
    held: ExitStack,
) -> _Begun:
    """The window is fixed inside a transaction, so no append can fall between two windows."""
    if trigger != "preview":
        mark_interrupted(runtime, db)
    run = _scheduled_run(db, owner.id) if trigger == "manual" else None
    if run:
        trigger = "schedule" if run.slot else "activity"
    # Asked again here, since another process may have dreamt since the caller looked.
    if trigger == "activity" and (gate := DueState.of(runtime, db, owner.id).closed_gate()):
        raise RefusedError(f"No dream is due: {gate}.")
    plan, version = make_plan(runtime, db, owner, options)
    if options.api_base and not options.model and not plan.recipe.model.is_named:
        raise InputError(
            f"A server is given, but {owner.name} has no model. Name the one that it serves, "
            "as in openai/NAME or ollama_chat/NAME."
        )
    dream = DreamRecord(
        db.take_ids("dreams"),
        owner.id,
        "running",
        trigger,
        runtime.now(),
        plan.recipe.model.name or "",
        plan.recipe.name,
        plan.recipe.hash,
        version.number,
        Basis(plan.window, owner.cursor, plan.cap),
    )
    if trigger != "preview":
        held.enter_context(dream_lock(runtime, owner))
        notes.expire(runtime, db, owner.id)
        dreams.add(db, dream, plan.recipe)
    if run:
        runs.link_dream(db, run.id, dream.id)
    baseline = guard.stored_baseline(db, owner.id, version.number)
    return _Begun(dream, plan, baseline, owner, dreaming_profile(db, owner))


def _status(trigger: Trigger, outcome: Outcome) -> Status:
    if trigger == "preview":
        return "preview"
    return "held" if outcome.drastic else "complete"


def _scheduled_run(db: Session, owner_id: int) -> Run | None:
    """The scheduler's run, if this process is the notebook that it started for this owner."""
    if not (number := os.environ.get(RUN_VARIABLE)):
        return None
    mine = (run for run in runs.running(db) if (str(run.id), run.owner_id) == (number, owner_id))
    return next(mine, None)


def _end(
    runtime: Runtime,
    dream: DreamRecord,
    plan: Plan,
    digests: list[Digest],
    gateways: list[Gateway],
    started: float,
) -> tuple[DreamRecord, Owner]:
    with runtime.store.write() as db:
        owner = owners.get(db, dream.owner_id)
        if dream.trigger == "preview":
            dreams.add(db, dream, plan.recipe)
        if dream.status == "complete":
            try:
                dream = commit(runtime, db, owner, dream)
            except RefusedError as refusal:
                dream = replace(dream, status="failed", error=str(refusal))
        dream = replace(dream, finished_at=runtime.now(), seconds=time.perf_counter() - started)
        dreams.finish(db, dream, digests)
        made = [call for gateway in gateways for call in gateway.calls]
        calls.add(db, owner.id, made, dream.started_at, dream_id=dream.id)
        erasure.scrub_deleted(db, dream.id, digests)
    return dream, owner


def _reason(error: BaseException) -> str:
    if isinstance(error, DreamlabError):
        return printable(error)
    if isinstance(error, Exception):
        return without_secrets(f"An unexpected {type(error).__name__}: {error}")
    return "It was stopped before it finished."
