"""Histories, or stretches of them, as the parts to learn from, to choose by, and to test on."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from dreamlab.errors import InputError
from dreamlab.replay.history import is_excluded
from dreamlab.replay.nights import ReplayInput
from dreamlab.times import start_of

Part = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")

_HELD_OUT = 0.3
# Long enough for a memory to fill, which is when prompts differ most.
_DAYS_A_STRETCH = 15


class Stretch(NamedTuple):
    """It is replayed from an empty memory."""

    owner_id: int
    part: Part
    since: datetime
    until: datetime
    # Those on which something was said.
    days: int


def split(inputs: Mapping[int, ReplayInput]) -> list[Stretch]:
    """Of three histories or more, each goes whole to one part. Fewer are cut by time."""
    days = {owner_id: found for owner_id, source in inputs.items() if (found := _days(source))}
    stretches = []
    if len(days) >= len(PARTS):
        for part, places in zip(PARTS, _shares(len(days)), strict=True):
            for owner_id in list(days)[places]:
                stretches += _stretches(
                    owner_id, part, days[owner_id], inputs[owner_id].setup.until
                )
        return stretches
    for owner_id, own in days.items():
        ends = [*own, inputs[owner_id].setup.until]
        for part, places in zip(PARTS, _shares(len(own)), strict=True) if len(own) >= 3 else ():
            stretches += _stretches(owner_id, part, own[places], ends[places.stop])
    if not stretches:
        raise InputError(
            "There is too little history to learn from one part and test on another. That takes "
            "conversations on three days or more, or three bots."
        )
    return stretches


def _days(source: ReplayInput) -> list[datetime]:
    past, setup = source.past, source.setup
    excluded = {talk.id for talk in past.talks.values() if is_excluded(talk, setup.exclude)}
    times = (line.message.created_at for line in past.lines if line.conversation_id not in excluded)
    days = {at.astimezone(source.zone).date() for at in times if at >= (setup.since or at)}
    return [start_of(day, source.zone) for day in sorted(days)]


def _shares(count: int) -> list[slice]:
    held_out = max(1, round(count * _HELD_OUT))
    return [slice(*ends) for ends in pairwise((0, count - 2 * held_out, count - held_out, count))]


def _stretches(owner_id: int, part: Part, days: Sequence[datetime], end: datetime) -> list[Stretch]:
    """The test is one replay, as the prompt would really run."""
    count = 1 if part == "test" else max(1, len(days) // _DAYS_A_STRETCH)
    cuts, edges = [len(days) * n // count for n in range(count + 1)], [*days, end]
    return [Stretch(owner_id, part, edges[a], edges[b], b - a) for a, b in pairwise(cuts)]
