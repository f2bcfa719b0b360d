"""LoCoMo's histories and questions, and what `builtin` holds of them by the product's scorer."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import LOCOMO
from benchmarks.table import Row, print_table
from dreamlab import Lab
from dreamlab.probes.files import read_probes
from dreamlab.probes.probe import Probe

CAP = 2200


def rows() -> list[Row]:
    with TemporaryDirectory() as folder:
        lab = open_lab(Path(folder))
        scores = lab.replay("hexbot", model="builtin", memory_cap=CAP).score(questions(lab))
        board = scores.leaderboard.set_index("recipe")
    return [
        Row(
            f"LoCoMo answers in {CAP:,} characters, by words: {name}",
            f"{row['recall']:.1%} ({row['held']:.0f} of {row['facts']})",
        )
        for name in ("(builtin)", "(recent messages)")
        for row in [board.loc[name]]
    ]


def open_lab(home: Path) -> Lab:
    """With a bot for each history."""
    lab = Lab(home, timezone="UTC")
    lab.import_logs(LOCOMO, split=True)
    return lab


def questions(lab: Lab, histories: Sequence[str] = ()) -> list[Probe]:
    """Of categories 1 and 4, less those whose answer an audit found wrong."""
    audit = json.loads(LOCOMO.with_name("wrong_answers.json").read_bytes())
    samples = {sample["sample_id"]: sample["qa"] for sample in json.loads(LOCOMO.read_bytes())}
    wrong = {
        (each["sample_id"], samples[each["sample_id"]][each["qa_index"]]["question"].strip())
        for each in audit
        if each["sample_id"] in samples
    }
    return [
        probe
        for probe in read_probes(LOCOMO, lab.zone)
        if ((history := probe.conversation.partition("/")[0]), probe.name) not in wrong
        and history in (histories or samples)
    ]


if __name__ == "__main__":
    print_table(rows())
