"""The probes that a bot or a room is scored by, and having a model write more of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dreamlab.binding import refuse_in_job
from dreamlab.bots.watching import DeletionWatch
from dreamlab.digest.sweep import sweep
from dreamlab.digest.window import Cursor, advance, choose_window
from dreamlab.errors import InputError
from dreamlab.models.catalogue import look_up
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.steps import Job
from dreamlab.probes import stored, writer
from dreamlab.probes.files import read_probes, write_probes
from dreamlab.probes.probe import MODEL, Probe
from dreamlab.recipe import Recipe
from dreamlab.replay.running import replies_of
from dreamlab.store import erasure, owners
from dreamlab.store.history import StoredHistory
from dreamlab.store.runtime import Runtime

log = logging.getLogger("dreamlab")


def set_probes(runtime: Runtime, owner_id: int, probes: Sequence[Probe]) -> None:
    """These are all that the owner has from now on, also of those in the workspace's file."""
    with runtime.store.write() as db:
        owner = owners.get(db, owner_id)
        if foreign := next((probe for probe in probes if not probe.is_for(owner.name)), None):
            raise InputError(f"The probe {foreign.name!r} is for {foreign.bot}, not {owner.name}.")
        file = runtime.workspace.probes
        listed = read_probes(file, runtime.zone) if file.exists() else []
        before = {probe.name: probe for probe in stored.load(db, owner)}
        kept = [_with_author(probe, before.get(probe.name)) for probe in probes]
        stored.save(db, owner_id, [probe for probe in kept if probe not in listed])
        stored.set_progress(db, owner_id, replace(stored.progress(db, owner_id), is_set=True))
        # One without a bot is every bot's, and stays.
        others = [p for p in listed if p in kept or not (p.bot and p.is_for(owner.name))]
        if others != listed:
            write_probes(file, others)


def _with_author(probe: Probe, before: Probe | None) -> Probe:
    is_reworded = before and before.author == MODEL and before.phrasings != probe.phrasings
    return replace(probe, author="user") if is_reworded else probe


@dataclass
class Suggestion:
    """The reading of what is new in one history. Nothing is stored until `save`."""

    owner_id: int
    job: Job
    written: writer.Written
    before: list[Probe]
    progress: stored.Progress
    characters: int
    conversation_ids: set[int]

    def save(self, runtime: Runtime) -> None:
        """On top of whatever the user has changed meanwhile."""
        with runtime.store.write() as db:
            owner = owners.get(db, self.owner_id)
            now = {probe.name: probe for probe in stored.load(db, owner)}
            was = {probe.name: probe for probe in self.before}
            written = {probe.name: probe for probe in self.written.probes}
            changed = {n: p for n, p in written.items() if was.get(n) == now.get(n)}
            kept = {n: p for n, p in now.items() if n in written or was.get(n) != p}
            stored.save(db, self.owner_id, list((kept | changed).values()))
            stored.set_progress(db, self.owner_id, self.progress)
        if refused := self.written.refused:
            log.warning("Probes left out, as their quotes are not in their sources: %s.", refused)


def plan_suggestion(
    runtime: Runtime, owner_id: int, recipe: Recipe, focus: str | None, again: bool
) -> Suggestion:
    """`again` reads all the history anew, in place of the probes that a model wrote."""
    size = min(writer.PART_BYTES, look_up(recipe.model).input_room or writer.PART_BYTES)
    sizes = dict.fromkeys(("total_bytes", "conversation_chars", "transcript_chars"), size)
    caps = replace(recipe.digest, **sizes, notes_bytes=0, proposals=0, conversations=0)
    with runtime.store.read() as db:
        owner, made = owners.get(db, owner_id), stored.progress(db, owner_id)
        before, cursor = stored.load(db, owner), Cursor() if again else made.cursor
        readable = erasure.readable_by(db, owner_id)
        window = choose_window(cursor, runtime.now(), db.last_id("messages"))
        passes = sweep(
            StoredHistory(db, owner_id), window, caps, runtime.zone, owner.profile.exclude
        )
    parts = [part for part in passes if part.messages]
    made = replace(
        made, cursor=advance(cursor, window, None), focus=made.focus if focus is None else focus
    )
    kept = [p for p in before if p.essential or not (again and p.author == MODEL)]
    written = writer.Written(stored.without_orphans(kept))
    replies = replies_of(runtime, [owner_id])[owner_id]
    job = Job(writer.write(written, parts, made.focus, recipe), replies)
    characters = sum(len(message.text) for part in parts for message in part.messages)
    return Suggestion(owner_id, job, written, before, made, characters, readable)


def suggest(runtime: Runtime, plans: Sequence[Suggestion], dispatcher: Dispatcher) -> None:
    refuse_in_job()

    def report() -> None:
        count = sum(len(plan.written.probes) for plan in plans)
        dispatcher.progress(f"Writing probes: {count:,} so far")

    watch = DeletionWatch(runtime, {plan.owner_id: plan.conversation_ids for plan in plans})
    watch.run(dispatcher, [plan.job for plan in plans], report)
    for plan in plans:
        plan.save(runtime)
