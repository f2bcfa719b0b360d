"""Importing: its time against a bare pass over the lines, and its memory on a huge export."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import PUBLIC_DATA
from benchmarks.generated_logs import repeat_claude_code, write_chatgpt, write_claude_code
from benchmarks.table import Row, print_table
from dreamlab import Lab

SAMPLES = PUBLIC_DATA / "samples" / "claude-code"
LOG_BYTES = 50 * 10**6
EXPORT_BYTES = 10**9
MOST_RATIO = 3
ROUNDS = 11

_IMPORT_AND_MEASURE = """
import sys, dreamlab, psutil
report = dreamlab.Lab(sys.argv[1], timezone="UTC").import_logs(sys.argv[2], bot="ada")
assert report.speech and not report.skipped, report
if sys.platform == "win32":
    peak = psutil.Process().memory_info().peak_wset
else:
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
print(report.added, peak)
"""


def rows() -> list[Row]:
    corpora: dict[str, Callable[[Path, int], None]] = {"model-written": write_claude_code}
    if SAMPLES.is_dir():
        corpora["public rows, repeated"] = partial(repeat_claude_code, SAMPLES)
    else:
        print(f"Skipping the public rows: there is no {SAMPLES}.", file=sys.stderr)
    with TemporaryDirectory() as folder:
        # First, since on Linux a child's peak starts at its parent's.
        memory = _memory(Path(folder))
        speeds = (_speed(Path(folder, name), write) for name, write in corpora.items())
        return [*(row for each in speeds for row in each), memory]


def _speed(folder: Path, write: Callable[[Path, int], None]) -> list[Row]:
    """Processor time over all threads, the median of several rounds."""
    (logs := folder / "logs").mkdir(parents=True)
    write(logs, LOG_BYTES)
    rounds = [_round(logs, folder / f"lab-{number}") for number in range(ROUNDS)]
    bare, first, again = map(median, zip(*rounds, strict=True))
    return [
        Row(
            f"Import 50 MB of Claude Code logs ({folder.name})",
            f"{first / bare:.2f}x a bare json.loads pass ({first:.2f} s)",
            f"at most {MOST_RATIO}x",
            first <= MOST_RATIO * bare,
        ),
        Row(
            f"Import the unchanged folder again ({folder.name})",
            f"{again / first:.3f}x the first import",
            "at most 0.1x",
            again <= first / 10,
        ),
    ]


def _round(logs: Path, home: Path) -> tuple[float, float, float]:
    bot = Lab(home, timezone="UTC").add_bot("ada")
    return (
        _seconds(lambda: _bare_pass(logs)),
        _seconds(lambda: bot.import_logs(logs)),
        _seconds(lambda: bot.import_logs(logs)),
    )


def _bare_pass(logs: Path) -> None:
    for file in logs.iterdir():
        with file.open(encoding="utf-8") as lines:
            for line in lines:
                json.loads(line)


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _memory(folder: Path) -> Row:
    write_chatgpt(export := folder / "conversations.json", EXPORT_BYTES)
    command = [sys.executable, "-c", _IMPORT_AND_MEASURE, str(folder / "export-lab"), str(export)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    messages, peak = map(int, output.split())
    return Row(
        f"Import a 1 GB ChatGPT export ({messages:,} model-written messages)",
        f"{peak / 10**6:,.0f} MB at the peak",
        "under 1,000 MB",
        peak < 10**9,
    )


if __name__ == "__main__":
    print_table(rows())
