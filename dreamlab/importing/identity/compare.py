"""Whether two logs of one name are states of one conversation, or two conversations."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from dreamlab.formats import FRAME
from dreamlab.formats.common.naming import Unproven
from dreamlab.records import Log, Message

# One exchange without times can well have been had twice.
TURNS_OF_A_GREETING = 2


@dataclass(frozen=True)
class State:
    """A conversation as a file holds it, or as it is known so far."""

    log: Log
    format: str
    source: str
    deleted: bool = False

    def mark(self, key: str) -> str:
        """What stays of a key when its conversation gets another name."""
        return key.removeprefix(f"{self.log.name}/")

    @cached_property
    def messages(self) -> dict[str, Message]:
        return {self.mark(message.key): message for message in self.log.messages}

    @cached_property
    def turns(self) -> dict[str, Message]:
        """Agents rewrite their system prompt from turn to turn, with the date or their memory."""
        return {mark: each for mark, each in self.messages.items() if each.role != "system"}

    @cached_property
    def withdrawn(self) -> set[str]:
        return set(map(self.mark, self.log.withdrawn))

    @cached_property
    def last(self) -> str | None:
        return next(reversed(self.turns), None)

    @cached_property
    def is_excerpt(self) -> bool:
        return isinstance(self.log, Unproven) and self.log.is_excerpt

    @cached_property
    def is_timed(self) -> bool:
        return isinstance(self.log, Unproven) and self.log.is_timed

    def shares_file_with(self, other: "State") -> bool:
        return self.format == other.format and self.source == other.source != FRAME


def worth_comparing(new: State, relatives: Iterable[State]) -> list[State]:
    """A quick sieve, since a thousand runs of a script can have one name."""
    if new.is_excerpt or not isinstance(new.log, Unproven):
        return list(relatives)
    return [
        old
        for old in relatives
        if new.last in old.turns or old.last in new.turns or old.deleted or old.source == new.source
    ]


def agrees(new: State, old: State) -> bool:
    """Whether `new` repeats or continues `old`, and contradicts nothing in it."""
    shared = _shared(new, old)
    if not isinstance(new.log, Unproven):
        if shared:
            ours, theirs = new.turns[shared[0]], old.turns[shared[0]]
            # An earlier import may have taken an app's context for the opening of the prompt.
            if _is_same(ours, theirs) or theirs.text.endswith(f"\n{ours.text}"):
                return True
        is_rewound = new.withdrawn & old.messages.keys() or old.withdrawn & new.messages.keys()
        is_evident = old.deleted or new.shares_file_with(old) or bool(is_rewound and not shared)
        return new.format == old.format and is_evident
    if new.is_excerpt and not shared:
        return new.format == old.format and (old.deleted or not _interleave(new, old))
    if not shared or old.deleted:
        return bool(shared)
    if new.is_excerpt:
        is_alike = all(_is_same(new.turns[mark], old.turns[mark]) for mark in shared)
        return is_alike and not _interleave(new, old)
    return _run_alike(new, old, shared[0])


def revises(new: State, old: State) -> bool:
    """Whether the file of `old` was edited or rewound, rather than overwritten by another run."""
    if not (new.shares_file_with(old) and isinstance(new.log, Unproven) and _shared(new, old)):
        return False
    ours, theirs = (
        [turn.text for turn in each.turns.values()][:TURNS_OF_A_GREETING] for each in (new, old)
    )
    return new.log.is_timed or ours == theirs


def is_more_than_chance(new: State, old: State) -> bool:
    return len(_shared(new, old)) > (0 if new.is_timed else TURNS_OF_A_GREETING)


def _shared(new: State, old: State) -> list[str]:
    return list(filter(old.turns.__contains__, new.turns))


def _is_same(one: Message, other: Message) -> bool:
    """Either may have been saved while it was still being written."""
    return one.text.startswith(other.text) or other.text.startswith(one.text)


def _run_alike(new: State, old: State, first: str) -> bool:
    """From the first turn that both have, until one of them ends."""
    ours, theirs = list(new.turns), list(old.turns)
    starts = ours.index(first), theirs.index(first)
    *pairs, last = zip(ours[starts[0] :], theirs[starts[1] :], strict=False)
    return (
        not all(starts)
        and all(a == b and new.turns[a].text == old.turns[b].text for a, b in pairs)
        and last[0] == last[1]
        and _is_same(new.turns[last[0]], old.turns[last[1]])
    )


def _interleave(new: State, old: State) -> bool:
    """Whether, in the period that both cover, each has turns that the other lacks."""
    times = [[turn.created_at for turn in each.turns.values()] for each in (new, old)]
    if not all(times):
        return False
    start, end = max(map(min, times)), min(map(max, times))
    return start < end and all(
        any(
            start <= m.created_at <= end for mark, m in one.turns.items() if mark not in other.turns
        )
        for one, other in ((new, old), (old, new))
    )
