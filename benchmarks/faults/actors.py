"""What the processes do. Each notes on a receipt what dreamlab has acknowledged to it."""

import json
import os
import tarfile
from ctypes import c_int
from datetime import timedelta
from itertools import count
from multiprocessing.synchronize import Event
from pathlib import Path

import dreamlab
from dreamlab.files import write_atomically
from dreamlab.importing import intake
from dreamlab.replay import running
from dreamlab.schedule import tick
from dreamlab.times import utc_now

# How far a victim has come, which it keeps in memory that the killer can read.
STARTING, BEGINNING, UNDER_WAY = range(3)

OWN_WORDS = "These words are the user's own."
REPLAYED_NIGHTS = 12
RELEASED = Path(__file__).parents[2] / "tests" / "store" / "released" / "001_tables.tar.xz"

_LOG_MESSAGES = 10
_LOGS_AN_IMPORT = 3
_PAUSE_SECONDS = 0.8


def prepare(home: Path) -> dreamlab.Lab:
    lab = dreamlab.Lab(home, timezone="UTC")
    for folder in ("logs", "receipts", "exports", "released"):
        (home.parent / folder).mkdir()
    # With a sweep no cap leaves speech out, so what a dream read is all that its window held.
    lab.recipe().change(digest={"sweep": True}).save(home / "recipes" / "sweep.toml")
    lab.add_bot("ada", recipe="sweep", sources=[home.parent / "logs"])
    lab.add_bot("deleter", dreaming=False)
    exported(home).write_text(f"# Notes\n\n{OWN_WORDS}\n")
    lab.add_bot("exporter", dreaming=False, memory_cap=500_000, export_to=exported(home))
    chat = lab.add_bot("replayer", dreaming=False).conversation("past")
    for day in range(REPLAYED_NIGHTS):
        chat.append("user", f"I prefer tool{day} to pip.", created_at=f"{day + 2}d")
    return lab


def exported(home: Path) -> Path:
    return home.parent / "exports" / "CLAUDE.md"


def receipts(home: Path, of: str) -> list[str]:
    files = (home.parent / "receipts").glob(f"{of}-*")
    return [line for file in files for line in file.read_text().splitlines()]


def write(home: Path, writer: int, stop: Event) -> None:
    lab = dreamlab.Lab(home)
    bot = lab.bot("ada")
    for number in count():
        chat = bot.conversation(f"writer-{writer}-{number // 60}")
        text = (
            f"I prefer tool{writer}x{number} to pip." if number % 6 else f"Step {writer}.{number}"
        )
        chat.append("assistant" if number % 2 else "user", text)
        _acknowledge(home, "messages", text)
        assert chat.context()[-1]["content"] == text
        if number % 8 == 0:
            bot.job("writer").note(note := f"Checked feed {writer}.{number}")
            _acknowledge(home, "proposals", note)
            assert len(lab.sql("from messages where text = ?", [text])) == 1
        if stop.wait(_PAUSE_SECONDS):
            return


def dream(home: Path, _turn: int, stage: c_int, rounds: c_int) -> None:
    bot = dreamlab.Lab(home).bot("ada")
    while True:
        stage.value = BEGINNING
        bot.dream(progress=lambda _: setattr(stage, "value", UNDER_WAY))
        rounds.value += 1


def import_logs(home: Path, turn: int, stage: c_int, rounds: c_int) -> None:
    # Several commits to an import, as in a large one.
    intake._BATCH_MESSAGES = _LOG_MESSAGES
    bot, logs = dreamlab.Lab(home).bot("ada"), home.parent / "logs"
    while True:
        for number in range(_LOGS_AN_IMPORT):
            _write_log(logs, f"{turn}-{rounds.value}-{number}")
        stage.value = BEGINNING
        bot.import_logs(logs, progress=lambda _: setattr(stage, "value", UNDER_WAY))
        # It covers the files of imports that were killed, too.
        for log in logs.glob("*.json"):
            receipt = home.parent / "receipts" / f"messages-{log.stem}"
            if not receipt.exists():
                said = (each["content"] for each in json.loads(log.read_bytes())["messages"])
                draft = receipt.with_name("draft")
                draft.write_text("".join(f"{text}\n" for text in said))
                draft.replace(receipt)
        rounds.value += 1


def schedule(home: Path, turn: int, stage: c_int, _rounds: c_int) -> None:
    # Each turn is a day later for the scheduler, so a slot is always due.
    lab = dreamlab.Lab(home, clock=lambda: utc_now() + timedelta(days=turn))
    _write_log(home.parent / "logs", f"{turn}-scheduled")
    stage.value = BEGINNING
    tick(lab)


def delete(home: Path, turn: int, stage: c_int, rounds: c_int) -> None:
    """Each conversation has a secret in its title, in its text, in a dream's log and in a run."""
    bot = dreamlab.Lab(home).bot("deleter")
    runs = bot._runtime.workspace.runs_of(bot.id)
    runs.mkdir(exist_ok=True)
    while True:
        stage.value = STARTING
        secret = f"Secret {turn} {rounds.value} of mine"
        log = home.parent / "secret.csv"
        log.write_text(f"title,role,text,time\n{secret},user,{secret},2026-01-01 10:00\n")
        bot.import_logs(log)
        (runs / f"{turn}-{rounds.value}.html").write_text(bot.preview().digests[0]._repr_html_())
        _acknowledge(home, "secrets", secret)
        stage.value = UNDER_WAY
        bot.conversation(secret).delete()
        _acknowledge(home, "deletions", secret)
        rounds.value += 1


def export(home: Path, turn: int, stage: c_int, rounds: c_int) -> None:
    lab = dreamlab.Lab(home)
    bot = lab.bot("exporter")
    stage.value = UNDER_WAY
    while True:
        bot.memory.add(entry := f"Keeps gauge {turn}x{rounds.value} dry")
        _acknowledge(home, "entries", entry)
        export_frame(lab)
        rounds.value += 1


def export_frame(lab: dreamlab.Lab) -> None:
    lab.frames.export(exported(lab.home).with_name("entries.csv"), bot="exporter")


def replay(home: Path, _turn: int, stage: c_int, rounds: c_int) -> None:
    # Several commits to a replay, as in a long one.
    running._SAVE_NIGHTS = 2
    bot = dreamlab.Lab(home).bot("replayer")
    stage.value = UNDER_WAY
    while True:
        _acknowledge(home, "replays", str(bot.replay().id))
        rounds.value += 1


def migrate(home: Path, turn: int, stage: c_int, rounds: c_int) -> None:
    """Opens workspaces as the first release stored them."""
    while True:
        stage.value = STARTING
        old = home.parent / "released" / f"{turn:05}-{rounds.value:05}"
        with tarfile.open(RELEASED) as archive:
            archive.extractall(old, filter="data")
        _acknowledge(home, "workspaces", str(old))
        stage.value = UNDER_WAY
        dreamlab.Lab(old)
        rounds.value += 1


def _write_log(folder: Path, name: str) -> None:
    """Of an hour ago, so its messages are late for the dreams since."""
    at = (utc_now() - timedelta(hours=1)).isoformat()
    messages = [
        {"role": "user", "content": f"Line {number} of log {name}", "timestamp": at}
        for number in range(_LOG_MESSAGES)
    ]
    write_atomically(folder / f"{name}.json", json.dumps({"id": name, "messages": messages}))


def _acknowledge(home: Path, of: str, text: str) -> None:
    with (home.parent / "receipts" / f"{of}-by-{os.getpid()}").open("a") as receipt:
        receipt.write(f"{text}\n")
