"""Copies of a workspace, made while others work, and the way back from one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import duckdb

from dreamlab.binding import refuse_in_job
from dreamlab.errors import BusyError, NotFoundError, RefusedError, StoreError
from dreamlab.files import move_over
from dreamlab.store import migrations
from dreamlab.store.database import OFFLINE, Store, advice_on, first_line, log_file, quoted
from dreamlab.store.locks import file_lock, is_held
from dreamlab.store.session import Session
from dreamlab.times import utc_now
from dreamlab.workspace import SETTINGS_FILE, Workspace


def open_store(workspace: Workspace) -> Store:
    """Created if there is none, and backed up before any migration."""
    store = Store(workspace)
    if steps := store.prepare():
        back_up(workspace, store, kind=f"before-{steps[0]}")
        with store.write() as db:
            migrations.migrate(db, store.file)
    return store


def back_up(
    workspace: Workspace, store: Store, target: Path | None = None, kind: str = "backup"
) -> Path:
    """A workspace of its own, without runs or cache. It appears whole or not at all."""
    refuse_in_job()
    if target:
        target = target.expanduser().resolve()
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise RefusedError(f"{target} exists already. Name a new folder for the backup.")
        if any(target.is_relative_to(folder) for folder in workspace.own_folders):
            raise RefusedError(f"{target} is in a folder that gets backed up. Name another.")
    parent = target.parent if target else workspace.backups
    with _explained(f"Cannot back up to {target or parent}"), file_lock(workspace.locks / "backup"):
        # Only in its own folder: elsewhere, another workspace's backup may be under way.
        for left_by_a_kill in workspace.backups.glob(".backup-*"):
            shutil.rmtree(left_by_a_kill)
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=parent) as scratch:
            draft = Workspace(Path(scratch) / "draft")
            draft.home.mkdir(mode=0o700)
            with store.unopened():
                copy_store(store.file, draft.store_file)
            _verify(draft.store_file, store.file)
            _copy_missing_files(workspace, draft)
            target = target or _free_name(workspace, kind)
            if target.exists():
                target.rmdir()
            move_over(draft.home, target)
    return target


def recover(workspace: Workspace, backup: Path) -> Path | None:
    """Put the backup's store in place, and those of its files that the workspace lacks.

    Returns the folder that now has the store it replaced, and that store's runs.
    """
    refuse_in_job()
    saved, store = Workspace(backup.expanduser().resolve()), Store(workspace)
    if not (saved.exists and saved.store_file.is_file()) or saved.home == workspace.home:
        raise NotFoundError(f"{backup} is no backup. Name a folder that `dreamlab backup` made.")
    with _explained(f"Cannot recover {workspace.home}"):
        workspace.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".recover-", dir=workspace.home) as scratch:
            draft = Path(scratch) / store.file.name
            copy_store(saved.store_file, draft)
            _verify(draft, saved.store_file)
            with store.unopened():
                # Ids go back with the store, so work in flight would land on others' rows.
                locks = (*workspace.locks.glob("dream-*"), *workspace.locks.glob("run-*"))
                if any(map(is_held, locks)):
                    raise BusyError("A dream or a job is running. Let it end, or stop it, first.")
                _copy_missing_files(saved, workspace)
                aside = _set_aside(workspace, store.file)
                log_file(store.file).unlink(missing_ok=True)
                move_over(draft, store.file)
    return aside


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"{failure}: {error.strerror or error}.") from None


def _copy_missing_files(source: Workspace, target: Workspace) -> None:
    """A link is copied as what it leads to, since it may lead nowhere from the new place."""
    own = (file for folder in source.own_folders for file in folder.rglob("*"))
    for file in filter(
        Path.is_file, (*own, source.probes, source.ledger, source.home / SETTINGS_FILE)
    ):
        copy = target.home / file.relative_to(source.home)
        if not os.path.lexists(copy):
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy2(file, copy)


def _set_aside(workspace: Workspace, file: Path) -> Path | None:
    """By copying, so that a kill at any moment leaves a store in place."""
    if not any(map(Path.exists, (file, log_file(file), workspace.runs))):
        return None
    aside = _free_name(workspace, "replaced")
    aside.parent.mkdir(mode=0o700, exist_ok=True)
    aside.mkdir(mode=0o700)
    try:
        copy_store(file, aside / file.name)
        shutil.copy2(workspace.home / SETTINGS_FILE, aside)
    except OSError:
        shutil.rmtree(aside)
        raise
    if workspace.runs.exists():
        move_over(workspace.runs, aside / workspace.runs.name)
    return aside


def _free_name(workspace: Workspace, kind: str) -> Path:
    stem = f"{kind}-{utc_now().astimezone(workspace.zone):%Y%m%d-%H%M%S}"
    names = (workspace.backups / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    return next(name for name in names if not name.exists())


def copy_store(source: Path, target: Path) -> None:
    """With its write-ahead log, which holds committed rows after a crash."""
    for each, copy in ((source, target), (log_file(source), log_file(target))):
        if each.exists():
            shutil.copyfile(each, copy)
            copy.chmod(0o600)


def _verify(copy: Path, original: Path) -> None:
    """Read all of it, and fold its log into the file."""
    try:
        with closing(duckdb.connect(config=OFFLINE)) as engine:
            engine.execute(f"attach {quoted(copy)} as lab (type duckdb); use lab")
            db = Session(engine, writable=False)
            migrations.pending(db, original)
            migrations.read_all(db)
            db.run("checkpoint lab")
    except duckdb.Error as error:
        fix = advice_on(error) or "It is damaged: use an earlier backup."
        reason = first_line(error).replace(str(copy), str(original)).rstrip(".")
        raise StoreError(f"Cannot copy {original}: {reason}. {fix}") from None
    with copy.open("rb+") as written:
        os.fsync(written.fileno())
