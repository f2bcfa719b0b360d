"""Starting a victim, and killing it inside its work.

A process is frozen before it is killed, so that what it then had open tells where the kill landed.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from ctypes import c_int
from itertools import count
from multiprocessing.context import ForkServerContext
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from benchmarks.faults import actors
from dreamlab.files import DRAFT

_PATIENCE_SECONDS = 120
_MOST_MISSES = 10
_STORE, _LOG, _DREAM_LOCK = "dreamlab.duckdb", "dreamlab.duckdb.wal", ".locks/dream-1"
_REWRITTEN = "dreamlab.duckdb.rewritten"
_WORK = {
    "dream": actors.dream,
    "import": actors.import_logs,
    "scheduler": actors.schedule,
    "deletion": actors.delete,
    "export": actors.export,
    "replay": actors.replay,
    "migration": actors.migrate,
}
_STAGES = {
    "dream": {actors.BEGINNING: "a dream as it begins", actors.UNDER_WAY: "a dream under way"},
    "import": dict.fromkeys((actors.BEGINNING, actors.UNDER_WAY), "an import"),
    "deletion": {actors.UNDER_WAY: "a deletion"},
    "export": {actors.UNDER_WAY: "an export"},
    "replay": {actors.UNDER_WAY: "a replay"},
    "migration": {actors.UNDER_WAY: "a migration"},
}
# What a kill waits for the victim to have open, besides the store and its log.
_OWN_AIMS = {"deletion": [_REWRITTEN], "export": [DRAFT], "migration": ["/draft/"]}
# The longest that it then waits. A draft is open too briefly for any delay.
_DELAYS: dict[str | None, float] = {_STORE: 0.02, _LOG: 0.002, _REWRITTEN: 0.2}
_PLACES = {
    _REWRITTEN: "while the file is rewritten",
    DRAFT: "while a file is written",
    "/draft/": "in its backup",
    _LOG: "in a commit or its checkpoint",
    _STORE: "in a transaction",
}


class Killer:
    def __init__(self, context: ForkServerContext, home: Path, chance: random.Random) -> None:
        self._context, self._home, self._chance = context, home, chance
        self._turns = count(1)
        self._scheduler_aims = self._in_turn(["dreaming", "kernel", "worker", "dreamt", "store"])
        self._aims = {
            kind: self._in_turn([*_OWN_AIMS.get(kind, ()), _LOG, _STORE, None]) for kind in _STAGES
        }

    def kill(self, kind: str) -> str:
        """Returns where it landed. A victim that ended before its kill does not count."""
        for _ in range(_MOST_MISSES):
            stage, rounds = self._context.RawValue(c_int), self._context.RawValue(c_int)
            arguments = (self._home, next(self._turns), stage, rounds)
            victim = self._context.Process(target=_WORK[kind], args=arguments)
            victim.start()
            try:
                with suppress(psutil.NoSuchProcess):
                    if kind == "scheduler":
                        return self._kill_in_a_tick(victim, stage)
                    return self._kill_in_a_loop(kind, victim, stage, rounds)
                victim.join(_PATIENCE_SECONDS)
                if victim.exitcode:
                    raise RuntimeError(f"The {kind} failed by itself, with the error above.")
            finally:
                victim.kill()
                victim.join()
        raise RuntimeError(f"The {kind} ended before its kill {_MOST_MISSES} times in a row.")

    def _kill_in_a_loop(self, kind: str, victim: BaseProcess, stage: c_int, rounds: c_int) -> str:
        """Left to chance alone, most kills would find the victim waiting for the store."""
        process, aim = psutil.Process(victim.pid), next(self._aims[kind])
        spared = self._chance.randrange(2)
        _until(victim, lambda: stage.value != actors.STARTING and rounds.value >= spared)
        time.sleep(self._chance.uniform(0, 0.4))
        while True:
            _until(victim, lambda: stage.value != actors.STARTING and _has_open(process, aim))
            time.sleep(self._chance.uniform(0, _DELAYS.get(aim, 0)))
            process.suspend()
            if stage.value != actors.STARTING:
                where = _kill(process)
                return f"{_STAGES[kind][stage.value]}, {where}"
            process.resume()

    def _kill_in_a_tick(self, victim: BaseProcess, stage: c_int) -> str:
        scheduler, aim = psutil.Process(victim.pid), next(self._scheduler_aims)

        def family() -> list[psutil.Process]:
            """The scheduler, its worker and that one's kernel, as far as they are there."""
            return [scheduler, *scheduler.children(recursive=True)]

        _until(victim, lambda: stage.value != actors.STARTING)
        if aim == "store":
            _until(victim, lambda: _has_open(scheduler, _STORE))
        else:
            _until(victim, lambda: len(family()) >= (2 if aim == "worker" else 3), pause=0.02)
        kernel = family()[-1]
        if aim in ("dreaming", "dreamt"):
            _until(victim, lambda: _has_open(kernel, _DREAM_LOCK), pause=0.01)
        if aim == "dreamt":
            _until(victim, lambda: not _has_open(kernel, _DREAM_LOCK), pause=0.01)
        time.sleep(self._chance.uniform(0, {"kernel": 2, "worker": 1.5}.get(aim or "", 0.1)))

        members = family()[:3]
        if len(members) < 3:
            moment = "with no worker up" if len(members) == 1 else "with no kernel up"
        elif _has_open(members[2], _DREAM_LOCK):
            moment = "during the dream"
        else:
            moment = "in the notebook, outside the dream"
        place = self._chance.choice([0, *range(len(members))])
        _kill(members[place])
        # A scheduler that has lost a worker or a kernel must end its tick by itself.
        victim.join(_PATIENCE_SECONDS)
        if place and victim.exitcode != 0:
            raise RuntimeError("The scheduler did not outlive the process that it had started.")
        return f"{('the scheduler', 'its worker', 'its kernel')[place]}, {moment}"

    def _in_turn(self, aims: list[str | None]) -> Iterator[str | None]:
        """So that a short run has some of each. The first stays first."""
        yield from aims
        while True:
            yield from self._chance.sample(aims, len(aims))


def _kill(process: psutil.Process) -> str:
    process.suspend()
    try:
        places = (place for sign, place in _PLACES.items() if _has_open(process, sign))
        return next(places, "between transactions")
    finally:
        process.kill()


def _has_open(process: psutil.Process, sign: str | None) -> bool:
    """Whether the path of any file that it has open holds `sign`."""
    return not sign or any(sign in file.path for file in process.open_files())


def _until(victim: BaseProcess, reached: Callable[[], bool], pause: float = 0.002) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not reached():
        if not victim.is_alive():
            raise psutil.NoSuchProcess(victim.pid or 0)
        if time.monotonic() > deadline:
            raise RuntimeError(f"A victim made no progress in {_PATIENCE_SECONDS} s.")
        time.sleep(pause)
