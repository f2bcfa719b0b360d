"""What must hold after the kills. Each check returns the faults that it finds."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

import dreamlab
from benchmarks.faults.actors import receipts
from dreamlab.store.locks import is_held

# What a killed process had started needs a moment to notice.
GRACE_SECONDS = 20.0
_SPEECH = "select text from messages where role in ('user', 'assistant')"


def lost_messages(lab: dreamlab.Lab) -> list[str]:
    stored = Counter(lab.sql(_SPEECH).text)
    return [text for text in {*receipts(lab.home, "messages"), *stored} if stored[text] != 1]


def misread_messages(lab: dreamlab.Lab) -> list[str]:
    """By what the dreams really had before them, not by their windows' arithmetic."""
    bot = lab.bot()
    # What a preview reads is what is pending.
    readers = [*(dream for dream in bot.dreams() if dream.status == "complete"), bot.preview()]
    read = Counter(m.text for each in readers for digest in each.digests for m in digest.messages)
    return [text for text in lab.sql(_SPEECH).text if read[text] != 1]


def lost_proposals(lab: dreamlab.Lab) -> list[str]:
    """Each was decided by the one complete dream that read it, or by none and is pending."""
    readers: dict[str, set[int]] = {}
    for dream in (dream for dream in lab.bot().dreams() if dream.status == "complete"):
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


def stuck_locks(lab: dreamlab.Lab) -> list[str]:
    """The store's own lock is free too, or this would raise."""

    def held() -> list[str]:
        locks = lab._runtime.workspace.locks
        with lab._runtime.store.read():
            files = [*locks.glob("dream-*"), *locks.glob("run-*")]
            names = [file.name for file in files if is_held(file)]
        return names + ["a dream shows as running"] * lab.bot().status().running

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
