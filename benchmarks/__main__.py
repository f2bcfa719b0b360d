"""Every benchmark, in one table. Each runs in a process of its own, so that none warms another."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import click

from benchmarks.table import measure, print_table

USUAL = (
    "scale",
    "replay",
    "append",
    "aging",
    "window",
    "importing",
    "digest",
    "locomo",
    "scan",
    "guard",
    "growth",
)
LONGEST = ("scheduling", "research", "traffic", "deleting", "faults")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(USUAL + LONGEST))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks: by default all but the last five, which take longest."""
    rows = []
    for name in names or USUAL:
        print(f"Measuring {name}…", file=sys.stderr)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows += process.submit(measure, name).result()
    print_table(rows)


if __name__ == "__main__":
    main()
