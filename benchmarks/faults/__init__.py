"""Whether anything is lost or left behind when dreamlab is killed at random moments.

Four processes append and read all the while. The seed decides whom each kill hits and what it
waits for; the very instruction that it lands on is up to the system.
"""

import multiprocessing
import random
import tempfile
from collections import Counter
from pathlib import Path

import dreamlab
from benchmarks.faults import actors, checks
from benchmarks.faults.killing import Killer
from benchmarks.table import Row

WRITERS = 4
# A scheduled run takes some ten times as long to reach as a dream or an import.
VICTIMS = (
    *("dream", "import", "scheduler", "deletion", "export", "replay", "migration"),
    *("dream", "import"),
)
# Each runs right after a kill of its kind, before the next victim can mend anything.
_AFTER_A_KILL = {
    "deletion": ("Conversations deleted in part", checks.partial_deletions),
    "export": ("Entries or the user's words missing from an export", checks.broken_exports),
    "replay": ("Replays with missing nights, or shown as running", checks.broken_replays),
    "migration": ("Migrated workspaces with rows or backup missing", checks.broken_migrations),
}


def rows(kills: int = 200, seed: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="dreamlab-faults-") as folder:
        return run(Path(folder).resolve() / "lab", kills, seed)


def run(home: Path, kills: int, seed: int) -> list[Row]:
    """Makes a workspace at `home`, and its logs and receipts beside it."""
    lab = actors.prepare(home)
    # Forked from a process that has imported everything, a victim is at work at once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["dreamlab.api.lab", "dreamlab.schedule", "pandas"])
    stop = context.Event()
    writers = [context.Process(target=actors.write, args=(home, n, stop)) for n in range(WRITERS)]
    killer = Killer(context, home, random.Random(seed))
    landings: Counter[str] = Counter()
    stuck: list[str] = []
    strays: list[str] = []
    broken: dict[str, list[str]] = {kind: [] for kind in _AFTER_A_KILL}
    try:
        for writer in writers:
            writer.start()
        for number in range(kills):
            landings[killer.kill(kind := VICTIMS[number % len(VICTIMS)])] += 1
            if kind in _AFTER_A_KILL:
                broken[kind] += _AFTER_A_KILL[kind][1](lab)
            strays += checks.stray_processes(home)
            stuck += checks.stuck_locks(lab)
    finally:
        stop.set()
        for writer in filter(lambda each: each.pid, writers):
            writer.join()
    failed = [f"exit code {writer.exitcode}" for writer in writers if writer.exitcode]
    return [
        *(Row(f"Kills of {where}", f"{count}") for where, count in sorted(landings.items())),
        _work_done(lab),
        _none_of("Writers that failed, or did not read what they had written", failed),
        _none_of("Acknowledged messages missing, or stored twice", checks.lost_messages(lab)),
        _none_of("Messages neither read once nor pending", checks.misread_messages(lab)),
        _none_of("Proposals lost, or consumed without their dream", checks.lost_proposals(lab)),
        _none_of("Dreams committed in part", checks.partial_dreams(lab)),
        *(_none_of(work, broken[kind]) for kind, (work, _) in _AFTER_A_KILL.items()),
        _none_of("Drafts or copies left behind", checks.stray_files(home)),
        _none_of("Locks stuck after a kill", stuck),
        _none_of("Kernels or other processes left after a kill", strays),
    ]


def _work_done(lab: dreamlab.Lab) -> Row:
    dreams = lab.frames.dreams("ada").status.value_counts()
    messages, proposals = (len(actors.receipts(lab.home, of)) for of in ("messages", "proposals"))
    return Row(
        "Work done meanwhile",
        f"{messages:,} messages, {proposals:,} proposals; dreams: "
        + ", ".join(f"{count:,} {status}" for status, count in dreams.items()),
    )


def _none_of(work: str, faults: list[str]) -> Row:
    return Row(work, f"{len(faults)}, such as {faults[0]}" if faults else "0", "0", not faults)
