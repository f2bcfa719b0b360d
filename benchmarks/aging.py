"""Whether long texts that were stored earlier slow down later writes.

Each figure is a mean of processor time, so that the occasional merge of row groups counts. Old and
young workspaces take turns, so that a busy machine slows both alike.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path

import dreamlab
from benchmarks.histories import NOW, sentences
from benchmarks.table import Row, print_table
from dreamlab.api.bot import Bot
from dreamlab.store.row_groups import WRITES_BETWEEN_MERGES
from tests.support.model_server import ModelServer, edits
from tests.support.world import Clock

MONTH, YEAR = 30, 365
LONG_APPENDS = 400
TIMED_APPENDS = 2 * (WRITES_BETWEEN_MERGES + 1)
_SAID = sentences()


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [*_appends(Path(folder)), _dreams(Path(folder))]


def _appends(folder: Path) -> Iterator[Row]:
    new, imported, young, old = (
        dreamlab.Lab(folder / name, timezone="UTC").add_bot("ada") for name in "abcd"
    )
    log = folder / "large.json"
    log.write_text(json.dumps([{"role": "user", "content": _text(20_000)} for _ in range(1000)]))
    imported.import_logs(log)

    def append(bot: Bot, size: int) -> Callable[[], float]:
        return lambda: _seconds(bot.conversation("chat").append, "user", _text(size))

    work = "A short `append` after importing 20 MB, against in a new workspace"
    yield _row(work, append(imported, 60), append(new, 60), TIMED_APPENDS, 1.5)
    for _ in range(LONG_APPENDS - TIMED_APPENDS):
        append(old, 20_000)()
    work = f"The last {TIMED_APPENDS} of {LONG_APPENDS} appends of 20 KB, against the first"
    yield _row(work, append(old, 20_000), append(young, 20_000), TIMED_APPENDS, 1.5)


def _dreams(folder: Path) -> Row:
    server = ModelServer()
    server.play(lambda _: edits(summary="Nothing lasts."))

    def nights(name: str) -> Callable[[], float]:
        clock = Clock(NOW)
        bot = dreamlab.Lab(folder / name, timezone="UTC", clock=clock).add_bot(
            "ada", **server.model
        )

        def night() -> float:
            for talk in range(6):
                turns = [{"role": "user", "content": _text(1000)} for _ in range(10)]
                bot.conversation(f"{clock.now:%F} {talk}").append(turns)
            clock.now += timedelta(days=1)
            seconds = _seconds(bot.dream)
            assert len(json.dumps(server.requests.pop())) > 55_000
            return seconds

        return night

    try:
        old, young = nights("old"), nights("young")
        for _ in range(YEAR - MONTH):
            old()
        work = "A dream with a 65 KB request in the twelfth month, against the first"
        return _row(work, old, young, MONTH, 1.3)
    finally:
        server.stop()


def _text(size: int) -> str:
    return " ".join(islice(_SAID, size // 60))


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def _row(
    work: str, old: Callable[[], float], young: Callable[[], float], rounds: int, most: float
) -> Row:
    pairs = [(old(), young()) for _ in range(rounds)]
    late, early = (1000 * sum(each) / rounds for each in zip(*pairs, strict=True))
    measured = f"{late / early:.2f}x ({late:.0f} ms against {early:.0f} ms)"
    return Row(work, measured, f"at most {most}x", late <= most * early)


if __name__ == "__main__":
    print_table(rows())
