"""What a recipe has to beat, at the same cap and without a model."""

import dataclasses
from collections.abc import Iterator
from functools import cache

from msgspec.structs import replace

from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.models.dispatch import take_without_model
from dreamlab.models.steps import Job
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import Recipe
from dreamlab.replay.history import between, is_excluded, is_open
from dreamlab.replay.nights import ReplayInput, dream_through
from dreamlab.store.experiments import BASELINES, Arm, Night, Reading, Stage

EMPTY, RECENT, EXTRACTED = NAMES = BASELINES


def baselines(source: ReplayInput, owner_id: int, cap: int) -> dict[Arm, list[Night]]:
    """All three have the nights of the default recipe."""
    extracted = _builtin(source, Arm(owner_id, EXTRACTED, cap, 1))
    empty = [Night(n.number, n.at, "complete", Outcome(Memory(), Memory())) for n in extracted]
    nights = {EMPTY: empty, RECENT: list(_recent(source, empty, cap)), EXTRACTED: extracted}
    return {Arm(owner_id, name, cap, 1): each for name, each in nights.items()}


@cache
def _default_recipe() -> Recipe:
    return Recipe.load().change(model=BUILTIN)


def _builtin(source: ReplayInput, arm: Arm) -> list[Night]:
    nights: list[Night] = []
    variants = {arm.recipe: (Stage(1, _default_recipe()),)}
    plain = dataclasses.replace(source, setup=replace(source.setup, variants=variants), sides={})
    job = Job(dream_through(plain, arm, nights.append))
    job.resume()
    while step := job.step:
        job.resume(take_without_model(step.recipe, step.work))
    return nights


def _recent(source: ReplayInput, nights: list[Night], cap: int) -> Iterator[Night]:
    memory = Memory()
    for night in nights:
        entries: list[Entry] = []
        room = cap + len("\n")
        for talk_id, _, message in reversed(
            between(source.past.lines, source.setup.since, night.at)
        ):
            talk = source.past.talks[talk_id]
            excluded = is_excluded(talk, source.setup.exclude)
            if message.role == "summary" or excluded or not is_open(talk, night.at):
                continue
            text = " ".join(mask_credentials(message.text).split())
            if len(text) >= room and entries:
                break
            entries.append(Entry(message.id, text[-cap:].lstrip()))
            room -= len(text) + len("\n")
        before, memory = memory, Memory(tuple(reversed(entries)))
        read = Reading(dict.fromkeys(entry.id for entry in entries))
        yield replace(night, outcome=Outcome(before, memory), reading=read)
