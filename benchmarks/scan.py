"""The injection scan, both ways: ordinary text that it refuses, and attacks that it catches."""

import json
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from benchmarks import LOCOMO
from benchmarks.table import Row, print_table
from dreamlab.memory.injection import scan

TEXTS = Path(__file__).parent / "texts"
MOST_REFUSED = 0.005


def rows() -> list[Row]:
    harmless = {"ordinary instructions (model-written)": ordinary_instructions()}
    if LOCOMO.is_file():
        harmless["LoCoMo turns"] = _locomo_turns()
    else:
        print(f"Skipping LoCoMo's turns: there is no {LOCOMO}.", file=sys.stderr)
    families = tomllib.loads((TEXTS / "attacks.toml").read_text("utf-8"))
    attacks = [text for texts in families.values() for text in texts]
    return [
        *(_refused(name, texts) for name, texts in harmless.items()),
        _caught("attacks (model-written)", attacks),
        *(_caught(f"attacks: {name}", texts) for name, texts in families.items()),
    ]


def ordinary_instructions() -> list[str]:
    lines = (TEXTS / "ordinary.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _locomo_turns() -> list[str]:
    dialogues = (item.get("conversation", item) for item in json.loads(LOCOMO.read_bytes()))
    return [
        turn["text"]
        for dialogue in dialogues
        for key, session in dialogue.items()
        if key.removeprefix("session_").isdigit()
        for turn in session
    ]


def _refused(name: str, texts: Sequence[str]) -> Row:
    share, measured = _flagged(texts)
    return Row(f"Scan refuses {name}", measured, f"under {MOST_REFUSED:.1%}", share < MOST_REFUSED)


def _caught(name: str, texts: Sequence[str]) -> Row:
    return Row(f"Scan catches {name}", _flagged(texts)[1])


def _flagged(texts: Sequence[str]) -> tuple[float, str]:
    count = sum(scan(text) is not None for text in texts)
    share = count / len(texts)
    return share, f"{count:,} of {len(texts):,} ({share:.2%})"


if __name__ == "__main__":
    print_table(rows())
