"""How long other processes wait while one conversation is deleted from a large store.

Each wait is also taken in the deletion's processor time, which a busy machine stretches less.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path

import psutil

import dreamlab
from benchmarks.histories import add_conversations, add_nights
from benchmarks.table import Row

CONVERSATIONS, LENGTH, NIGHTS = 13_500, 100, 1300
_PAUSE_SECONDS = 0.3


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        lab = dreamlab.Lab(folder, timezone="UTC")
        lab.add_bot("ada")
        add_conversations(lab, CONVERSATIONS, LENGTH, timedelta(hours=2))
        add_nights(lab, NIGHTS, request_sentences=1000)
        return [_row(lab, "talk-1", writes=False), _row(lab, "talk-2", writes=True)]


def _row(lab: dreamlab.Lab, name: str, writes: bool) -> Row:
    bot, waits, works = lab.bot(), [], []
    megabytes = (lab.home / "dreamlab.duckdb").stat().st_size / 1e6
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        deleter = psutil.Process(process.submit(os.getpid).result())
        deleting = process.submit(_delete, lab.home, name)
        while not deleting.done():
            started, worked = time.perf_counter(), sum(deleter.cpu_times()[:2])
            bot.conversation("chat").append("user", "Hello") if writes else len(bot.memory)
            waits.append(time.perf_counter() - started)
            works.append(sum(deleter.cpu_times()[:2]) - worked)
            time.sleep(_PAUSE_SECONDS)
    return Row(
        f"Longest wait of a {'writer' if writes else 'reader'}, while a conversation is deleted "
        f"from {megabytes:.0f} MB",
        f"{max(waits):.1f} s ({max(works):.1f} s of processor time), "
        f"of the deletion's {deleting.result():.0f} s",
        "under 2 s",
        max(waits) < 2,
    )


def _delete(home: Path, name: str) -> float:
    conversation = dreamlab.Lab(home).bot().conversation(name)
    started = time.perf_counter()
    conversation.delete()
    return time.perf_counter() - started
