"""One import under way: what it has found, and what still waits for its commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from dreamlab.bots import profiles
from dreamlab.formats import Skip
from dreamlab.formats.io.source import UNREADABLE
from dreamlab.importing.identity.resolve import place
from dreamlab.records import Progress
from dreamlab.store import marks, owners
from dreamlab.store.imports import Sourced, store_logs
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.workspace import PACKAGE

# One commit's worth. It bounds memory, and how long other processes wait.
_BATCH_MESSAGES = 40_000
_BATCH_CHARACTERS = 20_000_000
# Changes when dreamlab is upgraded, whose readers may then find more in the same files.
_READERS = (PACKAGE / "__init__.py").stat().st_mtime_ns


class Seen(Struct, frozen=True, array_like=True):
    """A source as it was when last read, and what it held."""

    state: str
    format: str | None
    messages: int
    skipped: tuple[Skip, ...]

    def had_the_files_of(self, state: str) -> bool:
        return self.state.partition("\n")[0] == state.partition("\n")[0]


class Intake:
    """A source is marked as seen only with or after its last message, so a kill leaves no gap."""

    def __init__(self, runtime: Runtime, progress: Progress) -> None:
        self.runtime = runtime
        self.progress = progress
        self.counts: Counter[str] = Counter()
        self.formats: Counter[str] = Counter()
        self.skipped: list[Skip] = []
        self.estimates: list[Skip] = []
        self.advice: list[str] = []
        self.histories: set[str] = set()
        # Whether anything that can be imported was found, new or not.
        self.found = False
        self.bots: dict[int, str] = {}
        self._ids: dict[str, int] = {}
        self._logs: dict[str, list[Sourced]] = defaultdict(list)
        self._marks: dict[str, dict[str, Seen]] = defaultdict(dict)
        self._messages = self._characters = 0

    def find(self, db: Session, name: str) -> Owner | None:
        """Once found, a bot is followed by its id: one that is deleted meanwhile stays so."""
        if name in self._ids:
            return owners.get(db, self._ids[name])
        if bot := owners.find(db, "bot", name):
            self._ids[name], self.bots[bot.id] = bot.id, bot.name
        return bot

    def bot(self, db: Session, name: str) -> Owner:
        return self.find(db, name) or self.create(self.runtime, name)

    def create(self, runtime: Runtime, name: str, **settings: object) -> Owner:
        bot = profiles.create(runtime, "bot", name, settings)
        self._ids[name], self.bots[bot.id] = bot.id, bot.name
        return bot

    def seen(self, name: str) -> dict[str, Seen]:
        with self.runtime.store.read() as db:
            bot = self.find(db, name)
            return marks.get(db, bot.id, "log", Seen) if bot else {}

    def state(self, files: Iterable[Path], format: str | None) -> str:
        """All that decides what reading these files gives. Take it before reading them."""
        return f"{[*map(_stat, files)]}\n{(_READERS, self.runtime.zone.key, format)}"

    def pass_over(self, seen: Seen) -> None:
        self.counts.update(unchanged=1, known=seen.messages)
        self.skipped += seen.skipped
        self.found |= seen.messages > 0

    def add(self, name: str, sourced: Sourced) -> None:
        self.found = True
        self._logs[name].append(sourced)
        self._messages += len(sourced.log.messages)
        for message in sourced.log.messages:
            self._characters += len(message.text)
            for call in message.tool_calls:
                self._characters += len(call.arguments)
        if self._messages >= _BATCH_MESSAGES or self._characters >= _BATCH_CHARACTERS:
            self.commit()

    def mark(self, name: str, key: str, seen: Seen) -> None:
        # A source that could not be read may well be readable next time, without having changed.
        if not any(UNREADABLE in skip.reason for skip in seen.skipped):
            self._marks[name][key] = seen

    def estimate(self, file: str, messages: int) -> None:
        if messages:
            self.counts["estimated"] += messages
            reason = f"{messages:,} without a time got a neighbour's, or else the file's"
            self.estimates.append(Skip(file, None, reason))

    def commit(self) -> None:
        if not (self._logs or self._marks):
            return
        with self.runtime.store.write() as db:
            for name, logs in self._logs.items():
                self._store(db, self.bot(db, name), logs)
            for name in list(self._marks):
                if bot := self.find(db, name):
                    marks.put(db, bot.id, "log", self._marks.pop(name))
        self._logs.clear()
        self._messages = self._characters = 0

    def _store(self, db: Session, bot: Owner, logs: list[Sourced]) -> None:
        placed, remarks = place(db, bot.id, logs)
        counts = store_logs(db, bot, placed)
        # The report counts the messages of the files, not those of the joined conversations.
        read, stored = (sum(len(each.log.messages) for each in side) for side in (logs, placed))
        counts["known"] += read - stored
        self.counts += counts
        self.skipped += remarks


def _stat(file: Path) -> tuple[int, ...]:
    try:
        stat = file.stat()
    except OSError:
        return ()
    # The time of the last change shows a rewrite that kept the size and the modification time.
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
