"""How often the free guard holds a healthy dream, and how often it catches a damaged one."""

import json
from collections.abc import Sequence
from itertools import pairwise

from benchmarks import PUBLIC_DATA
from benchmarks.table import Row, print_table
from dreamlab.dreaming.guard import Baseline, review
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.recipe import Recipe

NIGHTS = PUBLIC_DATA / "scoring" / "nights.json"
MOST_HELD = 0.01

Texts = Sequence[str]


def rows() -> list[Row]:
    histories = list(json.loads(NIGHTS.read_bytes()).values())
    unattended = [each for nights in histories for each in held([[], *nights])]
    looked = [each for nights in histories for n in range(len(nights)) for each in held(nights[n:])]
    memories = [memory for nights in histories for memory in nights]
    others = [nights[-1] for nights in histories[1:] + histories[:1]]
    swapped = [
        any(held([[], memory, *([*other[:n], *memory[n:]] for n in range(2, len(memory) + 2, 2))]))
        for nights, other in zip(histories, others, strict=True)
        for memory in nights
    ]
    drained = [any(held([[], *(m[n:] for n in range(len(m)))])) for m in memories]
    return [
        _healthy("nobody looks", unattended),
        _healthy("a person looks once, on any night", looked),
        Row("Guard catches a drain of one entry a night, before the last goes", _share(drained)),
        Row("Guard catches two entries a night swapped for another history's", _share(swapped)),
    ]


def held(nights: Sequence[Texts]) -> list[bool]:
    """For each memory after the first, which a person saw. They apply every dream that is held."""
    memories = [Memory(tuple(Entry(*each) for each in enumerate(texts))) for texts in nights]
    baseline, limits, found = Baseline.at(memories[0]), Recipe.load().reply, []
    for before, after in pairwise(memories):
        outcome = review(Outcome(before, after), baseline, limits)
        baseline = baseline.after(outcome)
        found.append(outcome.drastic)
    return found


def _healthy(when: str, found: Sequence[bool]) -> Row:
    met = sum(found) < MOST_HELD * len(found)
    return Row(f"Guard holds healthy nights: {when}", _share(found), f"under {MOST_HELD:.0%}", met)


def _share(found: Sequence[bool]) -> str:
    return f"{sum(found):,} of {len(found):,} ({sum(found) / len(found):.1%})"


if __name__ == "__main__":
    print_table(rows())
