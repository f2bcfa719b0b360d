"""The page `runs/index.html`, which lists the runs and links to their reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dreamlab.files import remove_drafts, write_atomically
from dreamlab.store import owners, runs
from dreamlab.store.runs import Run
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.views import html

# Where `dreamlab lab` serves the page, in the environment of its kernels.
URL_VARIABLE = "DREAMLAB_RUNS_URL"

_INDEXED = 1000


def file_of(runtime: Runtime, run: Run, suffix: str) -> Path:
    return runtime.workspace.runs_of(run.owner_id) / f"{run.id}{suffix}"


def write(runtime: Runtime, db: Session) -> None:
    """Inside a transaction, so that an older list cannot land on a newer one."""
    index = runtime.workspace.runs_index
    listed = [(run, file_of(runtime, run, ".html").exists()) for run in runs.recent(db, _INDEXED)]
    page = html.page(
        "runs", title="Runs", runs=listed, names=owners.names(db), zone=runtime.zone
    ).encode()
    remove_drafts(index)
    if not (index.exists() and index.read_bytes() == page):
        index.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(index, page)


@contextmanager
def rewritten_after(runtime: Runtime) -> Iterator[None]:
    """For a deletion, which takes names and reports out of the list."""
    was_there = runtime.workspace.runs_index.exists()
    yield
    if was_there:
        with runtime.store.read() as db:
            write(runtime, db)
