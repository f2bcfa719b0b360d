"""The DuckDB file, shared by kernels, the scheduler and the CLI.

An open file shuts out every other process, so it is attached for one transaction at a time,
under a lock. Attaching to an instance that stays alive costs a fraction of connecting anew.
"""

import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import duckdb

from dreamlab.binding import refuse_in_job
from dreamlab.errors import BusyError, InputError, StoreError
from dreamlab.files import move_over
from dreamlab.store import copying, migrations, row_groups
from dreamlab.store.locks import Turnstile
from dreamlab.store.session import Session
from dreamlab.workspace import Workspace

T = TypeVar("T")

# DuckDB would otherwise download an extension for any query that names one.
OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# See `row_groups` for why.
_WRITING = OFFLINE | {"max_vacuum_tasks": 0}
_ATTACHED = f"type duckdb, row_group_size {row_groups.MOST_ROWS}"
# The oldest layout that serves, so that older DuckDB clients can open the file.
_NEW = f"storage_version 'v1.4.0', block_size {row_groups.BLOCK_BYTES}"
# Deleted text must not spill into a temporary folder.
_REWRITING = _WRITING | {"temp_directory": ""}
_COPIED_UNDER_LOCK = 8 * 2**20
_MOST_SNAPSHOTS = 4
_OUTSIDER_WAIT = 5.0
_ADVICE = {
    "Free some space on its disk.": re.compile(
        "No space left|quota exceeded|File too large|disk full", re.I
    ),
    "The workspace must be writable, also to read it.": re.compile(
        "Permission denied|Access is denied|Read-only file system|not permitted", re.I
    ),
    "Free some memory.": re.compile("Out of Memory|allocate memory", re.I),
}
_ENGINE = threading.RLock()


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    engine = duckdb.connect(config=_WRITING)
    engine.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return engine


def _close_engine() -> None:
    """That rolls back and lets go of the file, whatever state the engine is in."""
    with _ENGINE:
        if _engine.cache_info().currsize:
            engine = _engine()
            _engine.cache_clear()
            with suppress(duckdb.Error):
                engine.close()


def _before_fork() -> None:
    """A child would inherit the engine without its threads, and hang or crash on dropping it."""
    _ENGINE.acquire()
    _close_engine()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_ENGINE.release, after_in_child=_ENGINE.release
    )


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.file = workspace.store_file
        self._turnstile = Turnstile(workspace.locks)
        self._seal = workspace.locks / "seal"
        self._tally = workspace.locks / "writes"
        self._traces = (log_file(self.file), workspace.runs_index)
        self._current = threading.local()

    def prepare(self) -> list[str]:
        """Create the file if there is none. Returns the migrations that it needs."""
        with self.detached():
            if not self.file.exists():
                # An empty store in its place would have every tick succeed.
                if trace := next(filter(Path.exists, self._traces), None):
                    raise StoreError(f"{self._gone} To start afresh, remove {trace}.")
                with self._scratch("new") as draft:
                    with self._attached(draft, _NEW, writable=True) as db:
                        migrations.migrate(db, self.file)
                    self._put_in_place(draft)
            self._check()
        with self.read() as db:
            return migrations.pending(db, self.file)

    def rewrite(self) -> None:
        """Copy the rows to a new file, since deleted ones linger in DuckDB's blocks.

        They are copied from snapshots while others go on working, until what is left is little
        enough to copy under the lock. One may rewrite at a time.
        """
        with (
            self._explained(),
            self._scratch("old") as snapshot,
            self._scratch("rewritten") as draft,
            closing(duckdb.connect(config=_REWRITING)) as engine,
        ):
            db = Session(engine, writable=True)
            db.run(f"attach {quoted(draft)} as lab ({_ATTACHED}, {_NEW}); use lab")
            db.run("set enable_progress_bar = false")
            migrations.migrate(db, self.file)
            layout: copying.Layout = {}
            for snapshots in count():
                with self.detached():
                    self._settle()
                    changes, layout = self._changes(db, snapshot, layout)
                    if copying.size(changes) <= _COPIED_UNDER_LOCK or snapshots == _MOST_SNAPSHOTS:
                        copying.apply(db, changes)
                        engine.close()
                        self._put_in_place(draft)
                        return
                    db.run("detach now")
                    shutil.copy(self.file, snapshot)
                db.run(f"attach {quoted(snapshot)} as now (read_only)")
                copying.apply(db, changes)
                db.run("detach now")

    def _changes(
        self, db: Session, snapshot: Path, was: copying.Layout
    ) -> tuple[list[copying.Change], copying.Layout]:
        """Since the snapshot, if there is one. It leaves the store attached as `now`."""
        equal = copying.equal_blocks(self.file, snapshot) if was else set()
        self.once_free(lambda: db.run(f"attach {quoted(self.file)} as now (read_only)"))
        now = copying.layout(db)
        if was:
            db.run(f"attach {quoted(snapshot)} as was (read_only)")
        changes = copying.changes(db, was, now, equal)
        db.run("detach database if exists was")
        return changes, now

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._session(writable=False) as db:
            yield db

    @contextmanager
    def write(self, *, even_in_job: bool = False) -> Iterator[Session]:
        """Commits on leaving, or on an error changes nothing. Sessions of one thread nest.

        Every change comes through here, so this is where a job is refused.
        """
        if not even_in_job:
            refuse_in_job()
        with self._session(writable=True) as db:
            yield db

    @contextmanager
    def detached(self) -> Iterator[None]:
        """Keep every process out. Only now may Python open the file: that drops DuckDB's lock."""
        with self._explained(), self._turnstile.passed():
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            # That is how DuckDB passes on a Ctrl-C.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise
        except UnicodeEncodeError:
            raise InputError("The text holds a lone surrogate, which is not Unicode.") from None
        except duckdb.Error as error:
            advice = advice_on(error) or "If it is damaged, `dreamlab recover` a backup."
            reason = first_line(error).rstrip(".")
            raise StoreError(f"Cannot use {self.file}: {reason}. {advice}") from None
        except OSError as error:
            reason = f"{error.filename or self.file}: {error.strerror or error}"
            raise StoreError(f"Cannot use {reason}. {advice_on(error)}".strip()) from None

    @contextmanager
    def unopened(self) -> Iterator[None]:
        """As `detached`, but also refused while some other program has the file open to write."""
        with self.detached():
            # Whatever is wrong with the file itself is for the caller to find, or to replace.
            with suppress(duckdb.Error), self._attached(self.file, "read_only", writable=False):
                pass
            yield

    def is_wanted(self) -> bool:
        return self._turnstile.has_queue()

    def once_free(self, open_file: Callable[[], T]) -> T:
        """Wait a little for a program that opened the file directly, without our lock."""
        deadline = time.monotonic() + _OUTSIDER_WAIT
        while True:
            try:
                return open_file()
            except duckdb.IOException as error:
                if not any(sign in str(error) for sign in ("Conflicting lock", "already open")):
                    raise
                if time.monotonic() > deadline:
                    raise BusyError(
                        f"Another program has {self.file} open. Close its connection; "
                        "`lab.sql` and `dreamlab sql` read without blocking others."
                    ) from None
            time.sleep(0.1)

    @contextmanager
    def _session(self, writable: bool) -> Iterator[Session]:
        if outer := getattr(self._current, "session", None):
            assert outer.writable or not writable, "a write cannot begin inside a read"
            yield outer
            return
        with self.detached():
            if not self.file.exists():
                raise StoreError(self._gone)
            if writable:
                self._check()
                self._merge_if_due()
            options = "read_write" if writable else "read_only"
            with self._attached(self.file, options, writable) as db:
                self._current.session = db
                try:
                    yield db
                finally:
                    self._current.session = None
            if writable:
                self._set_seal()

    def _merge_if_due(self) -> None:
        """A fault is left for the write that follows to meet. Each write adds a byte to a tally."""
        with suppress(OSError, duckdb.Error), self._tally.open("ab") as tally:
            if tally.tell() < row_groups.WRITES_BETWEEN_MERGES:
                tally.write(b".")
                return
            tally.truncate(0)
            with self._attached(self.file, "read_write", writable=True) as db:
                row_groups.merge_small(db)
            self._set_seal()

    @property
    def _gone(self) -> str:
        return f"{self.file} is gone. Put it back, or `dreamlab recover` a backup."

    def _check(self) -> None:
        """Read the whole file, unless it is as dreamlab left it. Damage is then never built on."""
        with suppress(OSError):
            if self._seal.read_bytes() == self.state():
                return
        with self._attached(self.file, "read_only", writable=False) as db:
            migrations.pending(db, self.file)
            migrations.read_all(db)
        self._set_seal()

    def _set_seal(self) -> None:
        # Without a seal, nothing is lost but the time of a check.
        with suppress(OSError):
            self._seal.write_bytes(self.state())

    def state(self) -> bytes:
        """Changes with the file. It has the format too, so that a migration is noticed."""
        stat = self.file.stat()
        facts = (migrations.MIGRATIONS[-1], stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return repr(facts).encode()

    @contextmanager
    def _attached(self, file: Path, options: str, writable: bool) -> Iterator[Session]:
        with _ENGINE:
            engine = _engine()
            try:
                attach = f"attach {quoted(file)} as lab ({_ATTACHED}, {options})"
                self.once_free(lambda: engine.execute(attach))
                engine.execute("use lab; begin")
                yield Session(engine, writable)
                engine.execute("commit")
            except BaseException:
                _close_engine()
                raise
            try:
                engine.execute("use memory; detach lab")
            except duckdb.Error:
                # The commit is safe in the write-ahead log; only its checkpoint failed.
                _close_engine()

    def _settle(self) -> None:
        """Leave every row in the file itself, and none in its log."""
        self._check()
        with self._attached(self.file, "read_write", writable=True) as db:
            if log_file(self.file).exists():
                db.run("commit; checkpoint; begin")
        self._set_seal()

    @contextmanager
    def _scratch(self, suffix: str) -> Iterator[Path]:
        """A name beside the store. What a kill left under it is removed by its next use."""
        path = self.file.with_name(f"{self.file.name}.{suffix}")

        def clear() -> None:
            for leftover in (path, log_file(path)):
                leftover.unlink(missing_ok=True)

        clear()
        try:
            yield path
        finally:
            clear()

    def _put_in_place(self, draft: Path) -> None:
        """A new file is built aside, so that a kill leaves no half."""
        if log_file(draft).exists():
            raise StoreError(f"Cannot finish writing {self.file}. Is the disk full?")
        draft.chmod(0o600)
        move_over(draft, self.file)
        self._set_seal()


def log_file(database: Path) -> Path:
    """DuckDB's write-ahead log, which is there only after a crash or a failed checkpoint."""
    return database.with_name(f"{database.name}.wal")


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def advice_on(error: Exception) -> str:
    return next((advice for advice, sign in _ADVICE.items() if sign.search(str(error))), "")


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
