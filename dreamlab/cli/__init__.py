"""The `dreamlab` command. Its modules import only click up front, so that `--help` is quick."""

import sys
from io import TextIOWrapper
from pathlib import Path

import click

from dreamlab import __version__
from dreamlab.cli import (
    bots,
    compaction,
    comparing,
    dreams,
    experiments,
    jobs,
    memory,
    schedule,
    transfer,
    workspace,
)
from dreamlab.errors import DreamlabError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    envvar="DREAMLAB_HOME",
    metavar="DIR",
    help="The workspace. Default: DREAMLAB_HOME, else the nearest at or above this folder.",
)
@click.version_option(__version__, prog_name="dreamlab")
@click.pass_context
def cli(context: click.Context, home: Path | None) -> None:
    """Run, inspect and tune the dreams that keep an agent's memory."""
    context.obj = home


for command in (
    *workspace.COMMANDS,
    *bots.COMMANDS,
    *transfer.COMMANDS,
    *dreams.COMMANDS,
    *memory.COMMANDS,
    *jobs.COMMANDS,
    compaction.compact,
    experiments.replay,
    comparing.compare,
    comparing.optimize,
    comparing.probes,
    schedule.schedule,
):
    cli.add_command(command)


def main() -> None:
    # Windows would write to a pipe or a file in a code page, which fails on most of Unicode.
    if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        cli()
    except (DreamlabError, OSError) as error:
        from dreamlab.views.terminal import safe

        sys.exit(f"Error: {safe(error)}")
