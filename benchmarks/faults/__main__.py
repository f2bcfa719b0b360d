import sys

import click

from benchmarks.faults import rows
from benchmarks.table import print_table


@click.command()
@click.option("--kills", default=200)
@click.option("--seed", default=1)
def main(kills: int, seed: int) -> None:
    """Kill dreamlab at random moments, and check that nothing is lost or left behind."""
    print_table(found := rows(kills, seed))
    sys.exit(any(row.met is False for row in found))


if __name__ == "__main__":
    main()
