"""Whether `append` slows down as a conversation grows.

Each conversation has a workspace of its own, so the short one pays nothing for the long one's rows.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import dreamlab
from benchmarks.histories import turns
from benchmarks.table import Row, print_table
from dreamlab.api.conversation import Conversation

SHORT, LONG = 100, 10_000
MOST_GROWTH = 1.5
# Enough for two compactions.
TIMED = 84
# So that the long conversation holds as many summaries as one that grew a message at a time.
BATCH = 50


def rows() -> list[Row]:
    messages = ({"role": role, "content": text} for role, text in turns())
    with tempfile.TemporaryDirectory() as folder:
        chats = {size: _grown(Path(folder, str(size)), size, messages) for size in (SHORT, LONG)}
        seconds = {(role, size): 0.0 for role in ("user", "assistant") for size in chats}
        for message in islice(messages, TIMED):
            # In turns, so that a busy machine slows both alike.
            for size, chat in chats.items():
                started = time.perf_counter()
                chat.append(message)
                seconds[message["role"], size] += time.perf_counter() - started
    return [_row(role, seconds[role, SHORT], seconds[role, LONG]) for role in ("user", "assistant")]


def _row(role: str, short: float, long: float) -> Row:
    each = 1000 / (TIMED / 2)
    return Row(
        f"Append a message of the {role} after {LONG:,} messages, against after {SHORT}",
        f"{long / short:.2f}x ({long * each:.0f} ms against {short * each:.0f} ms)",
        f"at most {MOST_GROWTH}x",
        long / short <= MOST_GROWTH,
    )


def _grown(home: Path, size: int, messages: Iterator[dict[str, str]]) -> Conversation:
    chat = dreamlab.Lab(home, timezone="UTC").add_bot("ada").conversation("long")
    for _ in range(size // BATCH):
        chat.append(list(islice(messages, BATCH)))
    return chat


if __name__ == "__main__":
    print_table(rows())
