"""What must hold after the kills. Each check returns the faults that it finds."""

import json
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

import dreamlab
from benchmarks.faults import actors
from benchmarks.faults.actors import receipts
from dreamlab.files import DRAFT
from dreamlab.store import migrations
from dreamlab.store.locks import is_held

# What a killed process had started needs a moment to notice.
GRACE_SECONDS = 20.0
_SPEECH = "select text from messages where bot = 'ada' and role in ('user', 'assistant')"


def lost_messages(lab: dreamlab.Lab) -> list[str]:
    stored = Counter(lab.sql(_SPEECH).text)
    return [text for text in {*receipts(lab.home, "messages"), *stored} if stored[text] != 1]


def misread_messages(lab: dreamlab.Lab) -> list[str]:
    """By what the dreams really had before them, not by their windows' arithmetic."""
    bot = lab.bot("ada")
    # What a preview reads is what is pending.
    readers = [*(dream for dream in bot.dreams() if dream.status == "complete"), bot.preview()]
    read = Counter(m.text for each in readers for digest in each.digests for m in digest.messages)
    return [text for text in lab.sql(_SPEECH).text if read[text] != 1]


def lost_proposals(lab: dreamlab.Lab) -> list[str]:
    """Each was decided by the one complete dream that read it, or by none and is pending."""
    readers: dict[str, set[int]] = {}
    for dream in (dream for dream in lab.bot("ada").dreams() if dream.status == "complete"):
        for proposal in (each for digest in dream.digests for each in digest.proposals):
            readers.setdefault(proposal.text, set()).add(dream.id)
    stored = lab.sql("select text, status, coalesce(dream, 0) as dream from proposals")
    return [*set(receipts(lab.home, "proposals")).difference(stored.text)] + [
        text
        for text, status, dream_id in stored.itertuples(index=False)
        if readers.get(text, set()) != (set() if status == "pending" else {dream_id})
    ]


def partial_dreams(lab: dreamlab.Lab) -> list[str]:
    """A version and a posted summary exist only with their dream, and each dream has its post."""
    complete = set(lab.sql("select id from dreams where status = 'complete'").id)
    changed = set(lab.sql("select dream from versions where author = 'dream'").dream)
    posts = len(lab.sql("from messages where role = 'system' and speaker = 'dream'"))
    uneven = [f"{posts} summaries of {len(complete)} dreams"] * (posts != len(complete))
    return [f"a version of dream {each}" for each in changed - complete] + uneven


def partial_deletions(lab: dreamlab.Lab) -> list[str]:
    """Once the workspace has been opened again, a conversation is whole, or it is nowhere."""
    standing = set(dreamlab.Lab(lab.home).frames.messages("deleter").text)
    store = lab._runtime.store
    with store.read() as db:
        rows = str([db.rows(f"from {table}") for table in migrations.tables(db)]).encode()
    with store.detached():
        files = [file.read_bytes() for file in _files(lab.home)]
    gone = set(receipts(lab.home, "secrets")) - standing
    lingering = [text for text in gone if any(text.encode() in each for each in (rows, *files))]
    return [*lingering, *standing.intersection(receipts(lab.home, "deletions"))]


def broken_exports(lab: dreamlab.Lab) -> list[str]:
    """The file is whole as the kill left it, and the next export brings it up to date."""
    bot, file = lab.bot("exporter"), actors.exported(lab.home)
    acknowledged = [actors.OWN_WORDS, *receipts(lab.home, "entries")]
    faults = [text for text in acknowledged if file.read_text().count(text) != 1]
    before = [entry.text for entry in bot.memory]
    bot.export(file)
    actors.export_frame(lab)
    faults += [text for text in before if file.read_text().count(text) != 1]
    return faults + ["the export changed the memory"] * (before != [e.text for e in bot.memory])


def broken_replays(lab: dreamlab.Lab) -> list[str]:
    """One that was acknowledged has every night. Any other has its first nights, without a gap."""
    finished = set(map(int, receipts(lab.home, "replays")))
    faults = []
    for number in finished.union(lab.sql("select id from experiments").id):
        run = lab.experiment(number)
        nights = sorted(run.nights.night)
        is_complete = number in finished or run.status == "complete"
        expected = actors.REPLAYED_NIGHTS if is_complete else len(nights)
        if run.status == "running" or nights != list(range(1, expected + 1)):
            faults.append(f"experiment {number}, {run.status} with {len(nights)} nights")
    return faults


def broken_migrations(lab: dreamlab.Lab) -> list[str]:
    """The last workspace opens with the rows that it had, and a backup of it is there."""
    faults = []
    for home in map(Path, sorted(receipts(lab.home, "workspaces"))[-1:]):
        old, views = dreamlab.Lab(home), json.loads((home / "views.json").read_text())["views"]
        counts = " union all ".join(f"select '{name}', count(*) from {name}" for name in views)
        found = dict(old.sql(counts).itertuples(index=False))
        faults += [f"{home.name}: {name}" for name in views if found[name] != len(views[name])]
        if not list(home.glob("backups/before-*/dreamlab.duckdb")):
            faults.append(f"{home.name} has no backup")
    return faults


def stray_files(home: Path) -> list[str]:
    """Drafts and copies, in and beside the workspace, after the work that made them is redone."""
    signs = (f"*{DRAFT}", "*.duckdb.old", "*.duckdb.rewritten*", ".backup-*")
    folders = (home, home.parent / "exports", home.parent / "released")
    return [str(file) for folder in folders for sign in signs for file in folder.rglob(sign)]


def _files(home: Path) -> list[Path]:
    return [file for file in home.rglob("*") if file.is_file() and file.parent.name != ".locks"]


def stuck_locks(lab: dreamlab.Lab) -> list[str]:
    """The store's own lock is free too, or this would raise."""

    def held() -> list[str]:
        locks = lab._runtime.workspace.locks
        with lab._runtime.store.read():
            files = [*locks.glob("dream-*"), *locks.glob("run-*"), *locks.glob("experiment-*")]
            names = [file.name for file in files if is_held(file)]
        return names + ["a dream shows as running"] * lab.bot("ada").status().running

    return _after_grace(held)


def stray_processes(home: Path) -> list[str]:
    """Workers and kernels are known by working in the harness's own folder, or by naming it."""

    def left() -> list[str]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() == str(home) or str(home) in process.cmdline():
                    found.append(f"{process.pid}: {' '.join(process.cmdline())}")
        return found

    return _after_grace(left)


def _after_grace(faults: Callable[[], list[str]]) -> list[str]:
    deadline = time.monotonic() + GRACE_SECONDS
    while (found := faults()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found
