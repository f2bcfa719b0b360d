"""Dropping the copies that Hermes makes when it compacts or branches a conversation.

A compaction writes the opening turns again, then its summary, then the latest turns again.
"""

from msgspec import Struct

from dreamlab.formats.io.source import UNDATED
from dreamlab.records import Message

# Far more than Hermes retains. It keeps the search for a repeated run linear.
_LONGEST_RUN = 300


class Turn(Struct):
    message: Message
    is_live: bool

    @property
    def words(self) -> object:
        # A copy of a tool's output is cut down to a stub.
        message = self.message
        calls = tuple((call.id, call.name) for call in message.tool_calls)
        return message.role, message.tool_call_id or message.text, calls


def without_copies(turns: list[Turn]) -> list[Turn]:
    retimed = _retimed_copies([turn for turn in turns if turn.is_live])
    originals: dict[object, Turn] = {}
    for turn in turns:
        if id(turn) not in retimed:
            time = turn.message.created_at
            identity = id(turn) if time is UNDATED else (turn.words, time)
            originals.setdefault(identity, turn).is_live |= turn.is_live
    return list(originals.values())


def after_branching(turns: list[Turn], parent: list[Turn]) -> list[Turn]:
    """What a branch adds to the history that it copied from `parent`."""
    inherited = iter([turn.words for turn in parent])
    # In order but with gaps, since the parent may have been compacted or rewound first.
    copied = next((n for n, turn in enumerate(turns) if turn.words not in inherited), len(turns))
    return turns[copied:]


def _retimed_copies(turns: list[Turn]) -> set[int]:
    """Some versions stamp copies anew, which leaves only their place beside a summary to go by."""
    turns = [turn for turn in turns if turn.message.role != "system"]
    words = [turn.words for turn in turns]
    copies: set[int] = set()
    for at in (n for n, turn in enumerate(turns) if turn.message.role == "summary"):
        lengths = range(1, min(at // 2, _LONGEST_RUN) + 1)
        head = max((n for n in lengths if words[at - n : at] == words[:n]), default=0)
        end = at - head
        lengths = range(1, min(end, _LONGEST_RUN) + 1)
        tails = (n for n in lengths if words[end - n : end] == words[at + 1 : at + 1 + n])
        copies.update(map(id, turns[end:at] + turns[at + 1 : at + 1 + max(tails, default=0)]))
    return copies
