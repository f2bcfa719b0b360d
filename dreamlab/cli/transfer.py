"""Commands that bring history in, and take memory and frames out."""

import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from dreamlab.cli.common import (
    given_home,
    json_option,
    note,
    open_lab,
    owner_options,
    print_json,
    progress,
)

if TYPE_CHECKING:
    from dreamlab.api.lab import Lab


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--bot", metavar="NAME", help="Created if need be. A Hexbot home names its own.")
@click.option(
    "--format",
    "format_name",
    metavar="F",
    help="A name, or module:function. Default: told from the content.",
)
@click.option("--split", is_flag=True, help="Make one bot of each history in a file.")
@click.option("--watch", is_flag=True, help="Have the scheduler import these paths again.")
@click.option("--dry-run", is_flag=True, help="Report, but store nothing.")
@json_option
def import_(
    paths: tuple[str, ...],
    bot: str | None,
    format_name: str | None,
    split: bool,
    watch: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Import logs, memory files or a Hexbot home. Doing it again adds only what is new."""
    if watch and (split or format_name):
        raise click.UsageError(
            "A watched path is read by its content, without --split or --format. "
            "A reader of your own must be installed, and have a `recognises` function."
        )
    from dreamlab.importing.run import existing
    from dreamlab.recipe import BUILTIN
    from dreamlab.views.phrases import BUILTIN_NOTICE

    # Before a workspace is made for it.
    for path in paths:
        existing(path)
    with ExitStack() as stack:
        lab = _lab_for_dry_run(stack) if dry_run else open_lab(create=True)
        report = lab.import_logs(
            *paths,
            bot=bot,
            format=format_name,
            split=split,
            dry_run=dry_run,
            progress=stack.enter_context(progress()),
        )
    if watch and not dry_run:
        for watcher in map(lab.bot, report.bots):
            watcher.configure(sources=[*watcher.settings.sources, *paths])
            note(f"The scheduler will import this again before each of {watcher.name}'s dreams.")
    if as_json:
        print_json(report)
    else:
        click.echo(report)
    if not dry_run and any(lab.bot(name).status().model == BUILTIN for name in report.bots):
        note(f"Dreams will use builtin. {BUILTIN_NOTICE}")
    exit_unless_exported(" ".join(report.advice))


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@owner_options
@click.option(
    "--format",
    "format_name",
    type=click.Choice(
        ["markdown", "hexbot", "hermes", "typed", "parquet", "csv"], case_sensitive=False
    ),
    help="Default: told from what is at PATH, or from its name.",
)
@click.option("--frame", metavar="NAME", help="Write this frame, such as messages or entries.")
@click.option("--after-dreams", is_flag=True, help="Also export after every later change.")
def export(
    path: Path,
    bot: str | None,
    room: str | None,
    format_name: str | None,
    frame: str | None,
    after_dreams: bool,
) -> None:
    """Write a bot's memory for the agent to read, or frames as Parquet or CSV.

    Only the lines that changed are written, and edits made there meanwhile are merged. A
    Markdown file that the bot has not imported gets a marked block.
    """
    from dreamlab.api.frame_files import TABLE_FORMATS, table_format
    from dreamlab.views.terminal import safe

    if str(path) == "-":
        raise click.UsageError("Name a file. `dreamlab memory` and `dreamlab sql` print instead.")
    lab = open_lab()
    if frame or (format_name in TABLE_FORMATS if format_name else table_format(path)):
        if after_dreams:
            raise click.UsageError("--after-dreams is for memory files, not for frames.")
        written = lab.frames.export(path, frame, bot=bot, room=room, format=format_name)
    elif room:
        raise click.UsageError("Only a bot's memory can be exported. For a room, give --frame.")
    else:
        owner = lab.bot(bot)
        written = [owner.export(path, format_name)]
        if after_dreams:
            owner.configure(export_to=written[0])
            note(f"{owner.name} now exports there after each dream and every other change.")
    click.echo("\n".join(map(safe, written)))


def exit_unless_exported(warning: str | None) -> None:
    """The reason has been printed by now."""
    from dreamlab.exporting.syncing import tells_of_failed_export

    if tells_of_failed_export(warning):
        sys.exit(1)


def _lab_for_dry_run(stack: ExitStack) -> "Lab":
    """Not even a workspace is left behind."""
    from dreamlab.api.lab import Lab
    from dreamlab.workspace import Workspace

    if Workspace.find(given_home()).exists:
        return open_lab()
    return Lab(stack.enter_context(TemporaryDirectory(prefix="dreamlab-")))


COMMANDS = (import_, export)
