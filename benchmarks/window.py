"""How long the kernel takes to answer a click, with every panel of the notebook live."""

import random
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

import dreamlab
from benchmarks.table import Row, print_table
from dreamlab import widgets
from dreamlab.digest.window import Span, Window
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.store import dreams, versions
from dreamlab.widgets.panel import Panel

CONVERSATIONS = 10_000
MESSAGES_EACH = 10
NIGHTS = 3650
ENTRIES = 30
MOST_MS = 300
# Its price and context are listed, so the request is built, counted and priced. None is sent.
PRICED = "anthropic/claude-sonnet-4-5"
NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)

DREAM_PANELS = ("Owner", "Window", "Digest", "Proposals", "Recipe", "Dream", "Attempts")
HISTORY_PANELS = ("Owner", "Log", "Trends", "Entries", "Versions", "Sql")


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        lab = dreamlab.Lab(Path(folder), timezone="UTC", clock=lambda: NOW)
        sentences = _sentences()
        _import_conversations(lab, sentences)
        _add_nights(lab, sentences)
        return [*_window_rows(lab), *_history_rows(lab)]


def _window_rows(lab: dreamlab.Lab) -> Iterator[Row]:
    bench = widgets.Bench(lab, bot="ada")
    panels = _live(bench, DREAM_PANELS)
    bench.run("preview")
    for model in ("builtin", PRICED):
        bench.choose(model=model)
        for name, since in (("30 days", "30d"), ("all", "all")):
            # Each end differs, so that nothing kept from the last window can answer.
            ms = _median_ms(lambda n, since=since: bench.choose(since=since, until=f"{n + 1}d"))
            _require_drawn(panels)
            work = f"Change the window to {name}, of {CONVERSATIONS:,} conversations, on {model}"
            yield Row(work, f"{ms:.0f} ms", f"under {MOST_MS} ms", ms < MOST_MS)


def _history_rows(lab: dreamlab.Lab) -> Iterator[Row]:
    bench = widgets.Bench(lab, bot="ada")
    panels = _live(bench, HISTORY_PANELS)
    clicks = {
        "Open a dream": lambda n: _click(panels["Log"], "open", NIGHTS // 2 + n),
        "Open an entry": lambda n: _click(panels["Entries"], "open", NIGHTS // 2 + n),
    }
    for name, click in clicks.items():
        ms = _median_ms(click)
        work = f"{name} in history.ipynb, after {NIGHTS:,} dreams"
        yield Row(work, f"{ms:.0f} ms", f"under {MOST_MS} ms", ms < MOST_MS)
    ms = _median_ms(lambda _: bench.refresh())
    _require_drawn(panels)
    yield Row(f"Refresh all of history.ipynb, after {NIGHTS:,} dreams", f"{ms:.0f} ms")


def _live(bench: widgets.Bench, names: tuple[str, ...]) -> dict[str, Panel]:
    panels = {name: getattr(widgets, f"{name}Panel")(bench) for name in names}
    assert all(panel.widget for panel in panels.values())
    return panels


def _click(panel: Panel, action: str, value: int) -> None:
    panel._clicked(panel._view, {"do": action, "value": str(value)}, None)


def _require_drawn(panels: dict[str, Panel]) -> None:
    """An error is quick to draw, and must not pass for speed."""
    for name, panel in panels.items():
        shown = panel._view.html + panel._notice.html
        assert 'role="alert"' not in shown, f"{name}: {shown}"


def _median_ms(work: Callable[[int], object]) -> float:
    """Processor time of all threads, which a busy machine does not stretch."""
    times = []
    for number in range(7):
        started = time.process_time()
        work(number)
        times.append(1000 * (time.process_time() - started))
    return statistics.median(times)


def _sentences() -> Iterator[str]:
    chance = random.Random(1)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)
    ]
    while True:
        yield f"{' '.join(chance.choices(words, k=9))}."


def _import_conversations(lab: dreamlab.Lab, sentences: Iterator[str]) -> None:
    gap = timedelta(days=NIGHTS) / CONVERSATIONS
    messages = [
        {
            "conversation": f"talk-{talk}",
            "role": "assistant" if turn % 2 else "user",
            "text": " ".join(next(sentences) for _ in range(6 if turn % 2 else 2)),
            "created_at": NOW - gap * (talk + 1) + timedelta(minutes=turn),
        }
        for talk in range(CONVERSATIONS)
        for turn in range(MESSAGES_EACH)
    ]
    lab.add_bot("ada").import_logs(pd.DataFrame(messages))


def _add_nights(lab: dreamlab.Lab, sentences: Iterator[str]) -> None:
    """Written straight to the log, since dreaming them takes minutes. Each swaps one entry."""
    bot, recipe, version = lab.bot("ada")._record(), lab.recipe(), versions.Version()
    with lab._runtime.store.write() as db:
        for night in range(1, NIGHTS + 1):
            end, before = NOW - timedelta(days=NIGHTS + 1 - night), version
            entries = (*before.memory.entries, Entry(night, next(sentences), sources=(night,)))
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


if __name__ == "__main__":
    print_table(rows())
