"""A run's process, seen from the scheduler: started, timed, and ended with all that it started."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

import msgspec
import psutil

from dreamlab.dreaming.children import start_child
from dreamlab.models.keys import without_secrets
from dreamlab.schedule.agenda import Ending
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime

MOST_OUTPUT = 100 * 2**20
TOO_MUCH_OUTPUT = "It printed over 100 MB."
_KEPT_OUTPUT = 100_000


class RunProcess:
    def __init__(self, runtime: Runtime, run: Run, minutes: float) -> None:
        self.run = run
        self._minutes = minutes
        self._deadline = time.monotonic() + 60 * minutes
        # Nameless files, as what is printed may hold a key until it has been scrubbed.
        self._verdict = tempfile.TemporaryFile()  # noqa: SIM115  Both stay open until `close`.
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = start_child(
            runtime,
            "dreamlab.schedule.worker",
            run.id,
            # What it and a job print is read as UTF-8, which on Windows is not the default.
            {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            # Nothing is sent. The pipe closes when the scheduler dies, however it does.
            stdin=subprocess.PIPE,
            stdout=self._verdict,
            stderr=self._output,
        )
        self._family = {psutil.Process(self._process.pid)}

    def poll(self) -> Ending | None:
        """None while it is going on."""
        self._count_family()
        if self._process.poll() is not None:
            return self.stop(self._own_ending())
        if time.monotonic() > self._deadline:
            reason = f"It passed its time limit of {self._minutes:g} minutes (timeout_minutes)."
            return self.stop(Ending("failed", reason))
        if os.fstat(self._output.fileno()).st_size > MOST_OUTPUT:
            return self.stop(Ending("failed", TOO_MUCH_OUTPUT))
        return None

    def stop(self, ending: Ending) -> Ending:
        self._count_family()
        kill(self._family)
        kill_group(self._process.pid)
        self._process.wait()
        return Ending(ending.status, *map(without_secrets, (ending.detail, ending.unimported)))

    def output(self) -> str:
        """The end of what it printed. Cut after scrubbing, since half a key would not be found."""
        return without_secrets(_tail(self._output, 2 * _KEPT_OUTPUT))[-_KEPT_OUTPUT // 2 :]

    def close(self) -> None:
        for file in filter(None, (self._process.stdin, self._verdict, self._output)):
            file.close()

    def _count_family(self) -> None:
        """Again and again, since a process cannot be traced once its parent is gone."""
        alive = {member for member in self._family if member.is_running()}
        for member in alive:
            with suppress(psutil.Error):
                if member.parent() not in alive:
                    self._family.update(member.children(recursive=True))

    def _own_ending(self) -> Ending:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(_tail(self._verdict, _KEPT_OUTPUT), type=Ending)
        last_words = self.output().strip().rpartition("\n")[2][:300]
        code = self._process.returncode
        return Ending("interrupted", f"Its process ended with code {code}. {last_words}".strip())


def kill(processes: Iterable[psutil.Process]) -> None:
    """Returns once they have let go of their locks. A dream is atomic, so any moment is safe."""
    processes = list(processes)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + 5
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)


def kill_group(worker: int) -> None:
    """Finds what a script left behind with `&`, between two counts of the family."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not is_zombie
    return False


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(0, os.fstat(file.fileno()).st_size - size))
    return file.read().decode(errors="replace")
