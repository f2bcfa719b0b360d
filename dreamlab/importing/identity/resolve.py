"""Deciding which conversation each log belongs to, since a name alone proves nothing.

A log that repeats or continues a stored one joins it. So does one that overwrote it, and has the
same first exchange or a prompt at the same time. A table, a WYN360 save or loose messages from
another period join in order of time, unless their rows would interleave; without times, a table
continues only if its order column starts above 1. Any other is stored whole, as `ID (2)`.

A log without an id is named after its file and its first turn. Under another file name it is
recognised if it has times or shares more than one exchange.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from dreamlab.formats import Skip
from dreamlab.formats.common.naming import Unproven
from dreamlab.importing.identity.compare import (
    State,
    agrees,
    is_more_than_chance,
    revises,
    worth_comparing,
)
from dreamlab.importing.identity.merge import joined
from dreamlab.importing.identity.rekey import counterparts, revised
from dreamlab.records import Log
from dreamlab.store import namesakes
from dreamlab.store.imports import Sourced
from dreamlab.store.namesakes import family
from dreamlab.store.session import Session

_NUMBER = re.compile(r" \([0-9]+\)")


def place(db: Session, owner_id: int, logs: Sequence[Sourced]) -> tuple[list[Sourced], list[Skip]]:
    """One whole log for each conversation, and the decisions that the user should know of."""
    states = [State(each.log, each.format, each.source) for each in logs]
    # A derived name changes with the log's opening, so a file's only log is also known by the file.
    logs_in = Counter(state.source for state in states)
    lone = {state.source for state in states if _is_derived(state) and logs_in[state.source] == 1}
    placer = _Placer()
    for row, messages in namesakes.load(db, owner_id, {s.log.name for s in states}, lone):
        live = tuple(message for message in messages if str(message.role) != "withdrawn")
        gone = tuple(message.key for message in messages if str(message.role) == "withdrawn")
        log = Log(row.name, live, withdrawn=gone)
        placer.known[family(row.name)][row.name] = State(log, row.format, row.source, row.deleted)
        if row.source in lone:
            placer.last_from[row.source] = row.name
    for state in states:
        placer.take(state)
    return list(placer.placed.values()), placer.remarks


class _Placer:
    def __init__(self) -> None:
        self.known: dict[str, dict[str, State]] = defaultdict(dict)
        self.last_from: dict[str, str] = {}
        self.placed: dict[str, Sourced] = {}
        self.remarks: list[Skip] = []

    def take(self, new: State) -> None:
        relatives = self.known[family(new.log.name)]
        candidates = worth_comparing(new, relatives.values())
        saved_over = self._saved_over(new, candidates)
        if saved_over and self._revise(_renamed(new, saved_over.log.name), saved_over):
            return
        old = _earlier_state(new, [*candidates, saved_over] if saved_over else candidates)
        if old is None:
            self._settle(self._set_apart(new, relatives), {})
        elif old.deleted:
            name = old.log.name
            self.placed[name] = Sourced(_renamed(new, name).log, new.format, new.source)
        else:
            if new.turns.keys().isdisjoint(old.turns) and not new.shares_file_with(old):
                self._remark(new, f"is joined to its namesake from {old.source}")
            self._settle(*joined(_renamed(new, old.log.name), old))

    def _saved_over(self, new: State, candidates: list[State]) -> State | None:
        """The conversation that the file of `new` held last."""
        if name := self.last_from.get(new.source):
            candidates = [self.known[family(name)][name]]
        else:
            candidates = [old for old in candidates if _is_namesake(new, old)]
        return next(filter(new.shares_file_with, reversed(candidates)), None)

    def _revise(self, new: State, old: State) -> bool:
        """Whether `new` is a later state of `old` that its keys do not show."""
        if pairs := counterparts(new, old):
            old, former = revised(old, new, pairs)
            redated = (b.key for a, b in pairs if new.is_timed and a.created_at != b.created_at)
            self._settle(old, former, frozenset(redated))
            self._settle(*joined(new, old))
        return bool(pairs)

    def _settle(
        self, state: State, former: dict[str, str], redated: frozenset[str] = frozenset()
    ) -> None:
        name = state.log.name
        if earlier := self.placed.get(name):
            stored = earlier.former_keys
            former = {**stored, **{key: stored.get(was, was) for key, was in former.items()}}
            redated |= earlier.redated
        self.known[family(name)][name] = state
        self.placed[name] = Sourced(state.log, state.format, state.source, former, redated)

    def _set_apart(self, new: State, relatives: dict[str, State]) -> State:
        name = new.log.name
        if name not in relatives:
            return new
        taken = sum(each.startswith(name) for each in relatives)
        numbered = (f"{name} ({number})" for number in count(taken + 1))
        free = next(each for each in numbered if each not in relatives)
        if not _is_derived(new):
            self._remark(new, f"differs from an earlier one of that id, so it is kept as {free!r}")
        return _renamed(new, free)

    def _remark(self, new: State, decision: str) -> None:
        self.remarks.append(Skip(new.source, None, f"conversation {new.log.name!r} {decision}"))


def _earlier_state(new: State, relatives: list[State]) -> State | None:
    candidates = [
        old
        for old in relatives
        if _is_namesake(new, old) or (_is_derived(new) and is_more_than_chance(new, old))
    ]
    # An excerpt that shares nothing fits almost anywhere, and a deleted text contradicts nothing.
    candidates.sort(
        key=lambda old: (
            new.turns.keys().isdisjoint(old.turns),
            old.deleted,
            not new.shares_file_with(old),
        )
    )
    fitting = (old for fits in (agrees, revises) for old in candidates if fits(new, old))
    return next(fitting, None)


def _is_namesake(new: State, old: State) -> bool:
    name, other = new.log.name, old.log.name
    return other == name or (other.startswith(name) and bool(_NUMBER.fullmatch(other, len(name))))


def _is_derived(state: State) -> bool:
    return isinstance(state.log, Unproven) and state.log.is_derived


def _renamed(state: State, name: str) -> State:
    """Keys that come from the name follow it."""
    if name == state.log.name:
        return state

    def rekeyed(key: str) -> str:
        return key if (mark := state.mark(key)) == key else f"{name}/{mark}"

    log = replace(
        state.log,
        name=name,
        messages=tuple(replace(each, key=rekeyed(each.key)) for each in state.log.messages),
        withdrawn=tuple(map(rekeyed, state.log.withdrawn)),
    )
    return State(log, state.format, state.source)
