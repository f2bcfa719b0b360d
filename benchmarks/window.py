"""How long the kernel takes to answer a click, with every panel of the notebook live."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import dreamlab
from benchmarks.histories import NOW, add_conversations, add_nights
from benchmarks.table import Row, print_table
from dreamlab import widgets
from dreamlab.widgets.panel import Panel

CONVERSATIONS = 10_000
MESSAGES_EACH = 10
NIGHTS = 3650
MOST_MS = 300
# Its price and context are listed, so the request is built, counted and priced. None is sent.
PRICED = "anthropic/claude-sonnet-5-5"

DREAM_PANELS = ("Owner", "Window", "Digest", "Proposals", "Recipe", "Dream", "Attempts")
HISTORY_PANELS = ("Owner", "Log", "Trends", "Entries", "Versions", "Sql")


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        lab = dreamlab.Lab(Path(folder), timezone="UTC", clock=lambda: NOW)
        lab.add_bot("ada")
        add_conversations(lab, CONVERSATIONS, MESSAGES_EACH, timedelta(days=NIGHTS) / CONVERSATIONS)
        add_nights(lab, NIGHTS)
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


if __name__ == "__main__":
    print_table(rows())
