"""One conversation from what was known of it and from what a file holds now.

A file may hold only a part: a table of one month, a save that was cut to its tail, an old backup.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from itertools import takewhile
from operator import attrgetter

from dreamlab.importing.identity.compare import State
from dreamlab.records import Log, Message

# The messages that one side alone has, by the mark of the last message before them that both have.
_Gaps = dict[str | None, list[Message]]
_apart_from_text = attrgetter("role", "speaker", "tool_calls")


def joined(new: State, old: State) -> tuple[State, dict[str, str]]:
    """Also the former key of each message that grew, where a key comes from the text."""
    is_same_file = new.shares_file_with(old)
    messages = new.messages if is_same_file else _without_outdated(new, old)
    kept = {mark: each for mark, each in old.messages.items() if mark not in new.withdrawn}
    added, lacking = _gaps(messages, kept), _gaps(kept, messages)
    shared = [mark for mark in messages if mark in kept]
    former: dict[str, str] = {}
    for anchor, gap in lacking.items():
        grown = list(_grown(gap, added[anchor], is_anchored=is_same_file and anchor is not None))
        former |= {after.key: before.key for before, after in grown}
        del gap[: len(grown)]
    withdrawn = [*old.log.withdrawn, *new.log.withdrawn]
    if is_same_file and shared and not new.is_excerpt:
        withdrawn += _take_rewound(lacking[shared[-1]], added[shared[-1]])
    whole: list[Message] = []
    for anchor in (None, *shared):
        if anchor is not None:
            whole.append(messages[anchor])
        whole += merge(lacking[anchor], added[anchor], key=lambda message: message.created_at)
    live = {new.mark(message.key) for message in whole}
    log = Log(
        new.log.name,
        tuple(whole),
        new.log.title,
        new.log.project,
        tuple(key for key in dict.fromkeys(withdrawn) if new.mark(key) not in live),
    )
    # Only the file that is furthest on may rewind the conversation later.
    latest = new if any(added.values()) or not any(lacking.values()) else old
    return State(log, latest.format, latest.source), former


def _without_outdated(new: State, old: State) -> dict[str, Message]:
    """An older copy neither shortens a message nor brings back one that was rewound."""
    switches_branch = not new.withdrawn.isdisjoint(old.messages)
    current = {}
    for mark, message in new.messages.items():
        known = old.messages.get(mark, message)
        if switches_branch or mark not in old.withdrawn:
            is_cut = known.text != message.text and known.text.startswith(message.text)
            current[mark] = known if is_cut else message
    return current


def _gaps(messages: dict[str, Message], others: dict[str, Message]) -> _Gaps:
    gaps: _Gaps = defaultdict(list)
    anchor = None
    for mark, message in messages.items():
        if mark in others:
            anchor = mark
        else:
            gaps[anchor].append(message)
    return gaps


def _grown(
    before: list[Message], after: list[Message], *, is_anchored: bool
) -> Iterator[tuple[Message, Message]]:
    def has_grown(pair: tuple[Message, Message]) -> bool:
        old, new = pair
        # A file that was cut to its tail must not pass a new "ok" off as an old one.
        is_in_place = is_anchored or (old.created_at == new.created_at and old.text != new.text)
        is_alike = _apart_from_text(old) == _apart_from_text(new)
        return is_in_place and is_alike and new.text.startswith(old.text)

    return takewhile(has_grown, zip(before, after, strict=False))


def _take_rewound(ending: list[Message], replacement: list[Message]) -> list[str]:
    """An ending that is merely missing may be a torn write, or have given way to a summary."""
    if not replacement or any(message.role == "summary" for message in replacement):
        return []
    keys = [message.key for message in ending if message.role != "summary"]
    ending[:] = [message for message in ending if message.role == "summary"]
    return keys
