"""The scheduler with hundreds of bots, and what a scheduled run adds to its dream.

Commands are whole processes, in processor time with that of their children, taken in turns.
"""

import compileall
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path

import psutil

import dreamlab
from benchmarks.histories import turns
from benchmarks.table import Row, print_table
from dreamlab.schedule import tick
from dreamlab.times import utc_now
from tests.support.scheduling import notebook, yesterdays_lab
from tests.support.world import Clock, command

MANY, DUE = 200, 500
DAYS = 30
ROUNDS = 5
_MESSAGES = ({"role": role, "content": text} for role, text in turns())


def rows() -> list[Row]:
    compileall.compile_dir(Path(dreamlab.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [_idle(folder), *_due(folder / "due"), _run(folder)]


def _idle(folder: Path) -> Row:
    homes = [folder / "many", folder / "one"]
    for home, count in zip(homes, (MANY, 1), strict=True):
        clock = Clock(utc_now() - timedelta(days=DAYS))
        lab = _with_dreams(home, count, clock)
        for _ in range(DAYS):
            clock.advance(days=1)
            tick(lab)
    rounds = [[_cost(command(home, "schedule", "tick")) for home in homes] for _ in range(ROUNDS)]
    many, one = map(statistics.median, zip(*rounds, strict=True))
    return Row(
        f"An idle `schedule tick` with {MANY} bots, against one",
        f"{many / one:.2f}x ({many:.2f} s against {one:.2f} s)",
        "at most 1.5x",
        many <= 1.5 * one,
    )


def _due(home: Path) -> Iterator[Row]:
    clock = Clock(utc_now() - timedelta(days=1))
    lab = _with_dreams(home, DUE, clock, recipes=("standard",))
    with lab._runtime.store.write():
        for bot in lab.bots()[::2]:
            bot.conversation("later").append(next(_MESSAGES) | {"role": "user"})
    clock.advance(days=1)
    seconds = statistics.median(_cost(command(home, "status")) for _ in range(ROUNDS))
    yield Row(f"`dreamlab status` of {DUE} bots", f"{seconds:.2f} s", "under 2 s", seconds < 2)

    # The first run is told of once every claim is committed.
    stop, times = threading.Event(), [time.process_time()]
    ended = tick(lab, stop=stop, tell=lambda _: (times.append(time.process_time()), stop.set()))
    assert sum(run.status == "skipped" for run in ended) == DUE / 2
    seconds = times[1] - times[0]
    work = f"A tick's hold on the store with {DUE} bots due, half of them with something to read"
    yield Row(work, f"{seconds:.2f} s", "under 1 s", seconds < 1)


def _with_dreams(
    home: Path, count: int, clock: Clock, recipes: tuple[str, ...] = ("standard", "wyn360")
) -> dreamlab.Lab:
    """Each bot has read one conversation."""
    lab = dreamlab.Lab(home, timezone="UTC", clock=clock)
    with lab._runtime.store.write():
        for number in range(count):
            bot = lab.add_bot(f"bot-{number}", recipe=recipes[number % len(recipes)])
            bot.conversation("first").append(list(islice(_MESSAGES, 9)))
            clock.advance(milliseconds=1)
            bot.dream()
    return lab


def _run(folder: Path) -> Row:
    (trivial := folder / "trivial.ipynb").write_text(notebook("1"))
    script = (
        "import papermill, sys; "
        "papermill.execute_notebook(*sys.argv[1:], kernel_name='python3', language='python')"
    )

    def once(home: Path) -> tuple[float, float, float]:
        bot = yesterdays_lab(home).add_bot("ada")
        bot.conversation("chat").append(list(islice(_MESSAGES, 40)))
        scheduled = _cost(command(home, "schedule", "tick"))
        assert bot.status().total_dreams == 1
        by_hand = _cost(command(home, "dream", "--since", "all"))
        return scheduled, by_hand, _cost([sys.executable, "-c", script, trivial, home / "o.ipynb"])

    rounds = [once(folder / f"run-{number}") for number in range(ROUNDS)]
    scheduled, by_hand, bare = map(statistics.median, zip(*rounds, strict=True))
    return Row(
        "What a tick adds to `dreamlab dream`, against papermill on a one-line notebook",
        f"{(scheduled - by_hand) / bare:.2f}x "
        f"({scheduled:.1f} s less {by_hand:.1f} s, against {bare:.1f} s)",
    )


def _cost(arguments: list[str | Path]) -> float:
    def spent() -> float:
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    before = spent()
    subprocess.run(arguments, check=True, capture_output=True)
    return spent() - before


if __name__ == "__main__":
    print_table(rows())
