"""Large workspaces of random words, made faster than they could be lived."""

import random
import string
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import dreamlab
from dreamlab.digest.window import Span, Window
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.records import Log, Message, ModelCall
from dreamlab.store import calls, dreams, versions
from dreamlab.store.imports import Sourced, store_logs

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
ENTRIES = 30
_MESSAGES_A_COMMIT = 20_000


def sentences() -> Iterator[str]:
    """Of some 60 characters, no two alike."""
    chance = random.Random(1)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)
    ]
    while True:
        yield f"{' '.join(chance.choices(words, k=9))}."


def turns() -> Iterator[tuple[str, str]]:
    """Two sentences from the user, and six in reply."""
    said = sentences()
    while True:
        for role, length in (("user", 2), ("assistant", 6)):
            yield role, " ".join(next(said) for _ in range(length))


def add_conversations(lab: dreamlab.Lab, count: int, length: int, gap: timedelta) -> None:
    """For the only bot, oldest first, the last beginning one gap before `NOW`."""
    bot, said = lab.bot()._record(), turns()

    def log(talk: int) -> Sourced:
        start = NOW - gap * (count - talk)
        messages = (
            Message(*next(said), start + timedelta(seconds=turn), key=f"{talk}/{turn}")
            for turn in range(length)
        )
        return Sourced(Log(f"talk-{talk}", tuple(messages)), "generated", "")

    for first in range(0, count, step := _MESSAGES_A_COMMIT // length):
        logs = [log(talk) for talk in range(first, min(first + step, count))]
        with lab._runtime.store.write() as db:
            store_logs(db, bot, logs)


def add_nights(lab: dreamlab.Lab, count: int, request_sentences: int = 0) -> None:
    """Written straight to the only bot's log. Each swaps one entry, and may log a request."""
    bot, recipe, version, said = lab.bot()._record(), lab.recipe(), versions.Version(), sentences()
    with lab._runtime.store.write() as db:
        for night in range(1, count + 1):
            end, before = NOW - timedelta(days=count + 1 - night), version
            entries = (*before.memory.entries, Entry(night, next(said), sources=(night,)))
            outcome = Outcome(before.memory, Memory(entries[-ENTRIES:], night + 1), "One more.")
            window = Window(Span(end - timedelta(days=1), end, 0), picked=True)
            dream_id = db.take_ids("dreams")
            version = versions.add(db, bot.id, before, outcome.after, "dream", end, dream_id)
            dream = dreams.DreamRecord(
                *(dream_id, bot.id, "complete", "schedule", end, "builtin"),
                *(recipe.name, recipe.hash, before.number),
                dreams.Basis(window, bot.cursor, bot.profile.memory_cap),
                outcome,
                version.number,
            )
            dreams.add(db, dream, recipe)
            if request := " ".join(next(said) for _ in range(request_sentences)):
                calls.add(db, bot.id, [ModelCall("none", request)], end, dream_id)
