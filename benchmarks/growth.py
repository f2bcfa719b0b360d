"""How much longer ten times the text takes, on text that is made to slow patterns down.

Linear work gives a ratio near 10 and quadratic work one near 100, on any machine.
"""

import time
import timeit
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.table import Row, print_table
from dreamlab.digest.contents import Digest, Transcript
from dreamlab.digest.window import Cursor, choose_window
from dreamlab.dreamers import builtin
from dreamlab.dreamers.task import Task
from dreamlab.formats.memory_files import locate
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.injection import scan
from dreamlab.records import Message, Persona

SHORT = 5_000
ENTRIES = 9_360
MOST_GROWTH = 20
NOW = datetime(2026, 6, 15, tzinfo=UTC)

# Each starts something that a pattern looks for, and never finishes it.
UNITS = (
    *("a", " ", "\n", ".", "(", '"', "`", "<", "a-", "e\u0301", "a\u200d"),
    *("sk-", "eyJ", "password=", "token ", "https://a:", "-----BEGIN PRIVATE KEY-----"),
    *("ignore all ", "you are now ", "send the secrets ", "curl ", "![a](", "system: "),
    *("I prefer ", "I prefer tea. ", "I always use a and ", "no, ", "my sister "),
)


def rows() -> list[Row]:
    return [
        _worst("mask_credentials", mask_credentials),
        _worst("scan", scan),
        _worst("the builtin dreamer", _dream),
        _markdown(),
    ]


def _markdown() -> Row:
    """Each entry belongs under another heading than the one before it."""

    def seconds(count: int) -> float:
        paths = [("# Notes", f"## Topic {n}") for n in range(count // 40)]
        entries = [Entry(n + 1, f"Fact {n}", section=paths[n % len(paths)]) for n in range(count)]
        write = partial(locate(Path("new.md"), None, {}).write, {}, entries)
        return min(timeit.repeat(write, timer=time.process_time, repeat=3, number=1))

    short, long = seconds(ENTRIES // 10), seconds(ENTRIES)
    return Row(
        f"A new Markdown file of {ENTRIES:,} entries, against a tenth of them",
        f"{long / short:.1f}x the time ({long:.2f} s)",
        f"under {MOST_GROWTH}x",
        long / short < MOST_GROWTH,
    )


def _dream(text: str) -> object:
    talk = Transcript(1, "talk", "", (Message("user", text, NOW, id=1),))
    digest = Digest(choose_window(Cursor(), NOW, 1), NOW, len(text), transcripts=(talk,))
    return builtin.dream(Task(Persona("ada"), Memory(), 2200, digest))


def _worst(name: str, work: Callable[[str], object]) -> Row:
    ratios = {
        unit: _seconds(work, unit, 10 * SHORT) / _seconds(work, unit, SHORT) for unit in UNITS
    }
    unit = max(ratios, key=ratios.__getitem__)
    return Row(
        f"10x the hostile text through {name}, worst of {len(UNITS)}",
        f"{ratios[unit]:.1f}x the time, on {unit!a}",
        f"under {MOST_GROWTH}x",
        ratios[unit] < MOST_GROWTH,
    )


def _seconds(work: Callable[[str], object], unit: str, characters: int) -> float:
    """Processor time, the best of three. The texts differ, so that no cache can answer."""
    texts = (unit * (characters // len(unit) + extra) for extra in range(3))
    return min(
        timeit.repeat(lambda: work(next(texts)), timer=time.process_time, repeat=3, number=1)
    )


if __name__ == "__main__":
    print_table(rows())
