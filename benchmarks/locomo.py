"""What `builtin` remembers of LoCoMo's conversations, replayed night by night."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from tempfile import TemporaryDirectory

from benchmarks.locomo_measure import LOCOMO, LONGEST_ENTRY, Conversation, conversations, hits
from benchmarks.table import Row, print_table
from dreamlab import Lab
from dreamlab.memory.entries import Memory

CAP = 2200


def rows() -> list[Row]:
    talks = conversations()
    with TemporaryDirectory() as folder:
        lab = Lab(folder, timezone="UTC")
        lab.import_logs(LOCOMO, split=True)
        run = lab.replay({"builtin": "hexbot"}, model="builtin", memory_cap=CAP)
        memories = {talk.name: run.memory(bot=talk.name) for talk in talks}
    return [_row(talks, memories)]


def _recent_turns(talk: Conversation) -> list[str]:
    """The last that fit the cap, of those that are short enough to count as a hit."""
    short = [turn for turn in reversed(talk.turns) if len(turn) <= LONGEST_ENTRY]
    sizes = accumulate(len(turn) + len("\n") for turn in short)
    return [turn for turn, size in zip(short, sizes, strict=True) if size <= CAP + len("\n")]


def _row(talks: Sequence[Conversation], memories: Mapping[str, Memory]) -> Row:
    asked = sum(len(talk.questions) for talk in talks)
    builtin = recent = 0
    for talk in talks:
        builtin += len(hits((entry.text for entry in memories[talk.name].entries), talk.questions))
        recent += len(hits(_recent_turns(talk), talk.questions))
    return Row(
        f"LoCoMo answers in builtin's {CAP:,} characters",
        f"{builtin / asked:.1%} ({builtin} of {asked}); recent turns {recent / asked:.1%}",
    )


if __name__ == "__main__":
    print_table(rows())
