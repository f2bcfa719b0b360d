"""A replay and a committed dream against langmem, and a year of nights against a tenth of it.

The server answers at once, and gives either side the same new entries. Each figure is the fastest
of several rounds taken in turns, so the first, with its imports and warm-up, does not count.
"""

import json
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import LOCOMO
from benchmarks.table import Row, print_table
from dreamlab import Lab
from dreamlab.api.bot import Bot
from dreamlab.records import silent
from tests.support.model_server import ModelServer, Says, calls, edits

ROUNDS = 7
YEAR, TENTH = 365, 36
MOST_GROWTH = 11
MOST_DREAM = 2
ENTRIES_A_NIGHT = 2
# From then on the oldest entries make room, as they would in a memory that is full.
NIGHTS_TO_FILL = 20

Session = list[dict[str, str]]
Timed = Callable[[Path], float]


def rows() -> list[Row]:
    sessions, server = _sessions(), ModelServer()
    server.play(lambda request: _reply(request, len(server.requests)))
    try:
        return [*_against_langmem(server, sessions), _growth(server, sessions)]
    finally:
        server.stop()


def _against_langmem(server: ModelServer, sessions: list[Session]) -> list[Row]:
    if not find_spec("langmem"):
        return [Row("Replay against langmem", "not run: it needs the `bench` extra")]
    theirs, replay, dreams = _fastest(
        ROUNDS,
        lambda _: _langmem(server, sessions),
        lambda home: _replay(server, sessions, home),
        lambda home: _dreams(server, sessions, home),
    )

    def row(work: str, seconds: float, most: int) -> Row:
        ours, peer = (1000 * each / len(sessions) for each in (seconds, theirs))
        measured = f"{ours / peer:.2f}x ({ours:.0f} ms a night against {peer:.0f} ms)"
        return Row(f"{work}, against langmem", measured, f"at most {most}x", ours <= most * peer)

    return [
        row(f"Replay and store LoCoMo's first {len(sessions)} nights", replay, 1),
        row("One committed dream of those nights", dreams, MOST_DREAM),
    ]


def _growth(server: ModelServer, sessions: list[Session]) -> Row:
    year = list(islice(cycle(sessions), YEAR))
    short, long = _fastest(
        3,
        lambda home: _replay(server, year[:TENTH], home),
        lambda home: _replay(server, year, home),
    )
    return Row(
        f"Replay {YEAR} nights, against {TENTH}",
        f"{long / short:.1f}x ({long:.1f} s against {short:.2f} s)",
        f"at most {MOST_GROWTH}x",
        long / short <= MOST_GROWTH,
    )


def _fastest(rounds: int, *works: Timed) -> list[float]:
    """Each in a new workspace, so that no reply comes from a cache."""

    def once(work: Timed) -> float:
        with TemporaryDirectory() as folder:
            return work(Path(folder))

    timings = [list(map(once, works)) for _ in range(rounds)]
    return list(map(min, zip(*timings, strict=True)))


def _replay(server: ModelServer, sessions: list[Session], home: Path) -> float:
    bot = _bot(server, sessions, home)
    started = time.perf_counter()
    run = bot.replay(progress=silent)
    seconds = time.perf_counter() - started
    assert (
        list(run.nights["status"]) == ["complete"] * len(server.requests) and run.memory().entries
    )
    assert len(server.requests) == len(sessions)
    return seconds


def _dreams(server: ModelServer, sessions: list[Session], home: Path) -> float:
    _bot(server, sessions, home)
    now = _noon(0)
    bot = Lab(home / "lab", clock=lambda: now).bot()
    started = time.perf_counter()
    for night in range(len(sessions)):
        now = _noon(night) + timedelta(hours=15)
        bot.dream()
    seconds = time.perf_counter() - started
    assert len(bot.memory) == ENTRIES_A_NIGHT * len(sessions)
    return seconds


def _langmem(server: ModelServer, sessions: list[Session]) -> float:
    os.environ["LANGSMITH_TRACING"] = "false"
    from langchain_openai import ChatOpenAI
    from langmem import create_memory_manager

    manager = create_memory_manager(
        ChatOpenAI(model="instant", base_url=server.url, api_key="none")
    )
    server.requests.clear()
    memories: list[Any] = []
    started = time.perf_counter()
    for session in sessions:
        memories = manager.invoke({"messages": session, "existing": memories})
    seconds = time.perf_counter() - started
    assert len(server.requests) == len(sessions) == len(memories) / ENTRIES_A_NIGHT
    return seconds


def _bot(server: ModelServer, sessions: list[Session], home: Path) -> Bot:
    """With one session a day."""
    logs = (
        {"id": f"day-{n}", "messages": [m | {"timestamp": _noon(n).isoformat()} for m in session]}
        for n, session in enumerate(sessions)
    )
    (file := home / "days.jsonl").write_text("\n".join(map(json.dumps, logs)))
    bot = Lab(home / "lab", timezone="UTC").add_bot("ada", **server.model)
    bot.import_logs(file)
    server.requests.clear()
    return bot


def _reply(request: dict[str, Any], night: int) -> Says:
    new = [f"Caroline took up pastime {night}.{n} in May" for n in range(ENTRIES_A_NIGHT)]
    if "tools" in request:
        return calls("Memory", *({"content": text} for text in new))
    oldest = {"op": "remove", "ids": [f"e{n + 1}" for n in range(ENTRIES_A_NIGHT)]}
    return edits(*[oldest] * (night > NIGHTS_TO_FILL), *new)


def _sessions() -> list[Session]:
    """Of the first conversation. No two of them fall on one day."""
    dialogue = json.loads(LOCOMO.read_bytes())[0]["conversation"]
    return [
        [{"role": "user", "name": turn["speaker"], "content": turn["text"]} for turn in turns]
        for key, turns in dialogue.items()
        if key.removeprefix("session_").isdigit()
    ]


def _noon(day: int) -> datetime:
    return datetime(2023, 1, 1, 12, tzinfo=UTC) + timedelta(days=day)


if __name__ == "__main__":
    print_table(rows())
