"""Replaying and scoring at a researcher's sizes, each against a tenth of that size.

Each stage runs in a new process, whose processor time and peak memory are taken. The time leaves
out imports, and the server, which answers at once from this process.
"""

import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from benchmarks.datasets import write_longmemeval, write_probed_history
from benchmarks.table import Row, print_table
from dreamlab import Lab
from tests.support.model_server import ModelServer, Says, edits, text_of

HISTORIES, PROBES, NIGHTS = 500, 5000, 100
_ENTRIES_A_NIGHT = 5
# More would not fit the memory.
_MOST_ENTRIES = 40

_STAGE = """
import sys, time, dreamlab, pandas
from dreamlab.models.provider import load_litellm

home, probes, url, code = sys.argv[1:]
if "lab.replay" in code or "litellm" in code:
    litellm = load_litellm()
lab, model = dreamlab.Lab(home), {"model": "openai/scripted", "api_base": url}
started = time.process_time()
exec(code)
print(time.process_time() - started)
"""
_ESTIMATE = "assert lab.estimate_replay('standard', **model).calls"
_REPLAY = "assert lab.replay('standard', **model).status == 'complete'"
_REPLAY_TWO = "assert lab.replay(['standard', 'hexbot'], **model).status == 'complete'"
# As many as a tenth of the histories need, and about as long.
_ONLY_CALLS = f"""
messages = [{{"role": "user", "content": "word " * 2500}}]
for _ in range({HISTORIES}):
    litellm.completion(**model, api_key="none", messages=messages)
"""
_SCORE = "scores = lab.experiment(1).score(probes); assert scores.leaderboard['held'].any()"
_LOSSES = f"{_SCORE} and len(scores.losses) and scores.verdict"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def rows() -> list[Row]:
    server = ModelServer()
    server.play(lambda request: _reply(request, server))
    try:
        few, many = (_histories(server, count) for count in (HISTORIES // 10, HISTORIES))
        probed = [_probes(server, count) for count in (PROBES // 10, PROBES)]
        with TemporaryDirectory() as folder:
            calls = _stage(Path(folder), Path(), server, _ONLY_CALLS)
    finally:
        server.stop()
    what = f"{HISTORIES} histories of 10 nights"
    return [
        _row(f"Estimate {what}", few[0], many[0], Cost(17.3, 700)),
        _row(f"Replay {what}", few[1], many[1], Cost(61, 700)),
        Row(
            "A tenth of that replay, against its calls made straight through litellm",
            f"{few[1].seconds / calls.seconds:.1f}x ({calls.seconds:.1f} s for the calls)",
        ),
        _row(f"Score {what}", few[2], many[2], Cost(39, 700)),
        _row(f"Score {PROBES:,} probes over {NIGHTS} nights, with losses", *probed, Cost(10, 500)),
    ]


def _row(work: str, tenth: Cost, whole: Cost, most: Cost) -> Row:
    ratio = whole.seconds / tenth.seconds
    return Row(
        work,
        f"{whole.seconds:.1f} s ({ratio:.1f}x a tenth as many), {whole.megabytes:.0f} MB",
        f"{most.seconds} s, {most.megabytes} MB",
        whole.seconds <= most.seconds and whole.megabytes < most.megabytes,
    )


def _histories(server: ModelServer, count: int) -> list[Cost]:
    with TemporaryDirectory() as folder:
        home, file = Path(folder, "lab"), Path(folder, "longmemeval.json")
        write_longmemeval(file, count)
        Lab(home, timezone="UTC").import_logs(file, split=True)
        return [_stage(home, file, server, code) for code in (_ESTIMATE, _REPLAY, _SCORE)]


def _probes(server: ModelServer, count: int) -> Cost:
    with TemporaryDirectory() as folder:
        home, logs, probes = (Path(folder, name) for name in ("lab", "days.jsonl", "probes.csv"))
        write_probed_history(logs, probes, NIGHTS, count)
        Lab(home, timezone="UTC").import_logs(logs, bot="ada")
        _stage(home, probes, server, _REPLAY_TWO)
        return _stage(home, probes, server, _LOSSES)


def _stage(home: Path, probes: Path, server: ModelServer, code: str) -> Cost:
    command = [sys.executable, "-c", _STAGE, str(home), str(probes), server.url, code]
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    # Sampled, since on Linux a child's own record of its peak starts at its parent's.
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    return Cost(float(process.communicate()[0]), peak / 1e6)


def _reply(request: dict[str, Any], server: ModelServer) -> Says:
    """Adds the first preferences that it reads, and makes room by removing the oldest entries."""
    server.requests.clear()
    before, _, digest = text_of(request).rpartition("<digest>\n")
    digest, _, after = digest.partition("\n</digest>")
    new = re.findall(r"I prefer ([a-z ]+)\.", digest)[:_ENTRIES_A_NIGHT]
    known = re.findall(r'"id": ?"(e\d+)"', before + after)
    oldest = known[: max(0, len(known) + len(new) - _MOST_ENTRIES)]
    removal = [{"op": "remove", "ids": oldest}] if oldest else []
    return edits(*removal, *(f"Prefers {fact}" for fact in new))


if __name__ == "__main__":
    print_table(rows())
