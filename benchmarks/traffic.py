"""A replay on a server that takes two requests at once, and one that is killed on a fast server."""

import itertools
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.table import Row, print_table
from dreamlab import Lab
from dreamlab.api.bot import Bot
from tests.support.model_server import Fails, ModelServer, Says
from tests.support.replays import daily, echo
from tests.support.world import python

RECIPES, NIGHTS = 4, 25
PLACES, REPLY_SECONDS = 2, 2
LEAST_USE = 0.85
CONCURRENCY, REPEATS, KILLED_AT = 8, 40, 500


def rows() -> list[Row]:
    server = ModelServer()
    try:
        with TemporaryDirectory() as folder:
            return [
                _limited(server, Path(folder, "plain"), {}),
                _limited(server, Path(folder, "with-header"), {"Retry-After": "1"}),
                _killed(server, Path(folder, "killed")),
            ]
    finally:
        server.stop()


def _limited(server: ModelServer, home: Path, headers: dict[str, str]) -> Row:
    places, served = threading.Semaphore(PLACES), list[tuple[float, float]]()

    def answer(request: dict[str, Any]) -> Says | Fails:
        if not places.acquire(blocking=False):
            return Fails(429, headers=headers)
        started = time.perf_counter()
        time.sleep(REPLY_SECONDS)
        served.append((started, time.perf_counter()))
        places.release()
        return echo(request)

    server.play(answer)
    lab, bot = _workspace(server, home)
    plain = lab.recipe()
    recipes = {str(n): plain.change(prompt=f"{n}. {plain.prompt}") for n in range(RECIPES)}
    lost = RECIPES * NIGHTS - sum(bot.replay(recipes).nights["status"] == "complete")
    starts, ends = zip(*served, strict=True)
    use = (sum(ends) - sum(starts)) / PLACES / (max(ends) - min(starts))
    return Row(
        f"{RECIPES} recipes on a server with {PLACES} places{', with Retry-After' * bool(headers)}",
        f"{lost} of {RECIPES * NIGHTS} nights lost, {use:.0%} of its capacity, "
        f"{len(server.requests) - len(served)} refusals",
        f"none lost, at least {LEAST_USE:.0%}",
        not lost and use >= LEAST_USE,
    )


def _killed(server: ModelServer, home: Path) -> Row:
    numbers, reached = itertools.count(1), threading.Event()

    def answer(request: dict[str, Any]) -> Says:
        if next(numbers) == KILLED_AT:
            reached.set()
        return echo(request)

    server.play(answer)
    _, bot = _workspace(server, home)
    script = f"import sys, dreamlab; dreamlab.Lab(sys.argv[1]).bot().replay(repeats={REPEATS})"
    with python(script, home) as process:
        assert reached.wait(600)
        process.kill()
    cached = bot.estimate_replay(repeats=REPEATS).cached_calls
    missing = len(server.requests) - cached
    return Row(
        "Requests without a cached reply, after SIGKILL",
        f"{missing} of {len(server.requests)}",
        f"at most the {CONCURRENCY} in flight",
        missing <= CONCURRENCY,
    )


def _workspace(server: ModelServer, home: Path) -> tuple[Lab, Bot]:
    lab = Lab(home, timezone="UTC")
    server.requests.clear()
    days = (f"Owns canoe number {n}" for n in range(NIGHTS))
    return lab, daily(lab.add_bot("ada", **server.model), *days)


if __name__ == "__main__":
    print_table(rows())
