"""The one table that every benchmark reports in."""

from collections.abc import Iterable
from importlib import import_module
from typing import NamedTuple


class Row(NamedTuple):
    """`met` is None for a figure that has no target."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def measure(name: str) -> list[Row]:
    """The rows of one benchmark, or a row that says which public data it lacks."""
    try:
        return import_module(f"benchmarks.{name}").rows()
    except FileNotFoundError as missing:
        return [Row(name, f"not run: it needs {missing.filename}")]


def print_table(rows: Iterable[Row]) -> None:
    """As Markdown, which reads well in a terminal and can be pasted into the docs."""
    verdicts = {True: "yes", False: "NO", None: ""}
    lines = [("Work", "Measured", "Target", "Met")]
    lines += [(row.work, row.measured, row.target, verdicts[row.met]) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    heading, *body = lines
    for cells in (heading, ["-" * width for width in widths], *body):
        padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        print(f"| {' | '.join(padded)} |")
