"""Digests, dreams, frames and start-up, in large workspaces."""

import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

import dreamlab
from benchmarks.histories import NOW, add_conversations, add_nights
from benchmarks.table import Row, print_table

SMALL, LARGE = 100_000, 1_000_000
LENGTH = 100
A_DAY = 10
NIGHTS = 3650
HISTORY_FRAMES = ("dreams", "versions", "entries", "changes")

K = TypeVar("K")


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        labs = {size: _lab(Path(folder, str(size))) for size in (SMALL, LARGE)}
        for size, lab in labs.items():
            add_conversations(lab, size // LENGTH, LENGTH, timedelta(days=1) / A_DAY)
        dreamt = _lab(Path(folder, "dreamt"))
        add_nights(dreamt, NIGHTS, request_sentences=300)
        return [*_digests(labs), _memory(labs), *_frames(dreamt), *_start_up(labs[LARGE])]


def _lab(home: Path) -> dreamlab.Lab:
    lab = dreamlab.Lab(home, timezone="UTC", clock=lambda: NOW)
    lab.add_bot("ada")
    return lab


def _digests(labs: Mapping[int, dreamlab.Lab]) -> Iterator[Row]:
    for name, since in (("one day", "1d"), ("all history", "all")):
        work = {size: partial(lab.bot().digest, since=since) for size, lab in labs.items()}
        assert all(digest().size > 55_000 for digest in work.values())
        ms = _in_turns(work, rounds=15)
        ratio = ms[LARGE] / ms[SMALL]
        yield Row(
            f"Digest of {name} at {LARGE:,} messages, against {SMALL:,}",
            f"{ratio:.2f}x ({ms[LARGE]:.0f} ms against {ms[SMALL]:.0f} ms)",
            "at most 2x, and under 150 ms",
            ratio <= 2 and ms[LARGE] < 150,
        )


def _memory(labs: Mapping[int, dreamlab.Lab]) -> Row:
    peaks = {size: _peak_megabytes(_command(lab, "dream")) for size, lab in labs.items()}
    ratio = peaks[LARGE] / peaks[SMALL]
    return Row(
        f"Peak memory of a first `builtin` dream at {LARGE:,} messages, against {SMALL:,}",
        f"{ratio:.2f}x ({peaks[LARGE]:.0f} MB against {peaks[SMALL]:.0f} MB)",
        "at most 1.5x",
        ratio <= 1.5,
    )


def _frames(lab: dreamlab.Lab) -> Iterator[Row]:
    ms = _in_turns({name: getattr(lab.frames, name) for name in HISTORY_FRAMES}, rounds=5)
    assert len(lab.frames.dreams()) == NIGHTS
    yield Row(
        f"The frames of {', '.join(HISTORY_FRAMES)} together, after {NIGHTS:,} dreams",
        f"{sum(ms.values()):.0f} ms",
        "under 1 s",
        sum(ms.values()) < 1000,
    )


def _start_up(lab: dreamlab.Lab) -> Iterator[Row]:
    # As an install does, and as pandas has been.
    compileall.compile_dir(Path(dreamlab.__file__).parent, quiet=1)
    commands = {
        "pandas": [sys.executable, "-c", "import pandas"],
        "status": _command(lab, "status"),
        "--help": _command(lab, "--help"),
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    ms = _in_turns({name: partial(run, command) for name, command in commands.items()}, rounds=11)
    for name, most in (("status", 1), ("--help", 0.5)):
        ratio = ms[name] / ms["pandas"]
        yield Row(
            f"`dreamlab {name}` at {LARGE:,} messages, against a process that imports pandas",
            f"{ratio:.2f}x ({ms[name]:.0f} ms against {ms['pandas']:.0f} ms)",
            f"at most {most}x",
            ratio <= most,
        )


def _command(lab: dreamlab.Lab, argument: str) -> list[str]:
    return [sys.executable, "-m", "dreamlab", "--home", str(lab.home), argument]


def _in_turns(work: Mapping[K, Callable[[], object]], rounds: int) -> dict[K, float]:
    """Median milliseconds. In turns, so that a busy machine slows all alike."""
    times: dict[K, list[float]] = {name: [] for name in work}
    for _ in range(rounds):
        for name, do in work.items():
            started = time.perf_counter()
            do()
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in times.items()}


def _peak_megabytes(command: list[str]) -> float:
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.001)
    assert process.returncode == 0
    return peak / 1e6


if __name__ == "__main__":
    print_table(rows())
