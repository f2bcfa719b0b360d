"""Locks between processes. The system releases each when its process dies."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dreamlab.errors import BusyError

LONGEST_WAIT = 120


def file_lock(path: Path) -> FileLock:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    return FileLock(path, mode=0o600, thread_local=False)


@contextmanager
def exclusively(path: Path, refusal: str) -> Iterator[None]:
    """Hold the lock at `path`, or refuse at once."""
    lock = file_lock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BusyError(refusal) from None
    try:
        yield
    finally:
        lock.release()


def is_held(path: Path) -> bool:
    try:
        with exclusively(path, ""):
            return False
    except BusyError:
        return True


class Turnstile:
    """A fair lock. Whoever waits holds the gate, so a busy process cannot get straight back in."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # By process, since a forked child may inherit a lock that one of its parent's threads held.
        self._threads: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def has_queue(self) -> bool:
        """Whether another process waits to pass."""
        return is_held(self._folder / "gate")

    @contextmanager
    def passed(self) -> Iterator[None]:
        with self._threads[os.getpid()]:
            gate, main = file_lock(self._folder / "gate"), file_lock(self._folder / "store")
            try:
                with gate.acquire(LONGEST_WAIT, poll_interval=0.004):
                    main.acquire(LONGEST_WAIT, poll_interval=0.001)
            except Timeout:
                raise BusyError(
                    f"Another process has held the store for over {LONGEST_WAIT} s. "
                    "Let it finish, or stop it."
                ) from None
            try:
                yield
            finally:
                main.release()
