"""Recognising messages without ids after their file was saved over.

Their keys come from their times and from what led up to them. So a corrected date, an edited cell
or a log that keeps only its last turns changes keys, and the words must show what was there before.
"""

from collections import Counter
from itertools import dropwhile, islice

from msgspec.structs import replace

from dreamlab.formats.common.naming import Unproven, was_undated
from dreamlab.importing.identity.compare import TURNS_OF_A_GREETING, State
from dreamlab.records import Message

# A message as it is known, and as the file has it now.
Pair = tuple[Message, Message]

# Bounds the work on a log that repeats one turn thousands of times.
_MOST_TRIES = 20


def counterparts(new: State, old: State) -> list[Pair]:
    """The end of `old` beside the start of `new`, if they are more alike than by chance."""
    keys_tell = old.turns.keys() <= new.turns.keys() or new.turns.keys() <= old.turns.keys()
    if keys_tell or not isinstance(new.log, Unproven):
        return []
    known, current = _past_the_prompt(old), _past_the_prompt(new)
    is_in_step = [m.created_at for m in known] == [m.created_at for m in current]
    # The file is unchanged, so other words at the same times come from a corrected reader.
    if new.log.is_reread and new.is_timed and is_in_step:
        return list(zip(known, current, strict=True))
    starts = (
        start
        for start in range(max(len(known) - len(current), 0), len(known))
        if any(map(_has_same_words, known[start : start + 2], current))
    )
    moments = Counter((message.role, message.created_at) for message in known)

    def is_edited(before: Message, after: Message) -> bool:
        moment = after.role, after.created_at
        return moment == (before.role, before.created_at) and moments[moment] == 1

    for start in islice(starts, _MOST_TRIES):
        pairs = list(zip(known[start:], current, strict=False))
        if (
            all(_has_same_words(*pair) or (new.is_timed and is_edited(*pair)) for pair in pairs)
            and _is_convincing(pairs, new.log, is_whole=start == 0)
            and old.withdrawn.isdisjoint(new.mark(after.key) for _, after in pairs)
        ):
            return pairs
    return []


def revised(old: State, new: State, pairs: list[Pair]) -> tuple[State, dict[str, str]]:
    """`old` with the keys that its messages have now, and by each of those the former one."""
    # The file may have come to open with the words that the conversation opened with.
    taken = {message.key for message in _past_the_prompt(new)}
    keys = {m.key: f"{m.key}@{m.id}" for m in old.log.messages if m.key in taken}
    keys |= {before.key: after.key for before, after in pairs}
    messages = tuple(replace(each, key=keys.get(each.key, each.key)) for each in old.log.messages)
    state = State(replace(old.log, messages=messages), old.format, old.source)
    return state, {key: former for former, key in keys.items()}


def _past_the_prompt(state: State) -> list[Message]:
    return list(dropwhile(lambda message: message.role == "system", state.log.messages))


def _has_same_words(one: Message, other: Message) -> bool:
    return (one.text, one.role, one.tool_calls) == (other.text, other.role, other.tool_calls)


def _is_convincing(pairs: list[Pair], log: Unproven, *, is_whole: bool) -> bool:
    alike = [pair for pair in pairs if _has_same_words(*pair)]
    if 2 * len(alike) < len(pairs):
        return False
    if len(alike) > TURNS_OF_A_GREETING:
        return True
    is_redated = is_whole and (log.is_reread or was_undated(pairs[0][0]))
    return log.is_timed and (is_redated or any(a.created_at == b.created_at for a, b in alike))
