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
    """Import logs, memory files or a Hexbot home. Doing it again adds only what is new.

    An experiment's file becomes a new experiment, and changes no bot.
    """
    if watch and (split or format_name):
        raise click.UsageError(
            "A watched path is read by its content, without --split or --format. "
            "A reader of your own must be installed, and have a `recognises` function."
        )
    from dreamlab.importing.run import existing
    from dreamlab.named_model import BUILTIN
    from dreamlab.views.phrases import BUILTIN_NOTICE

    # Before a workspace is made for it.
    for path in paths:
        existing(path)
    if not format_name and any(map(_is_experiment, paths)):
        if len(paths) > 1 or bot or split or watch:
            raise click.UsageError("Import an experiment alone, without --bot, --split or --watch.")
        _import_experiment(paths[0], dry_run, as_json)
        return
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


def _is_experiment(path: str) -> bool:
    from dreamlab.sharing.archive import is_experiment

    return is_experiment(Path(path).expanduser())


def _import_experiment(path: str, dry_run: bool, as_json: bool) -> None:
    from dreamlab.api.lab import Lab
    from dreamlab.views.terminal import safe

    with TemporaryDirectory(prefix="dreamlab-") as scratch:
        run = (Lab(scratch) if dry_run else open_lab(create=True)).import_experiment(path)
        scores = run.scores
        if as_json:
            said = {name: getattr(run, name) for name in ("id", "name", "status", "bots", "note")}
            print_json(said | {"verdict": scores and str(scores.verdict)})
            return
        click.echo(repr(scores) if scores else safe(f"{run.name}: not scored. {run.note}".strip()))
    if not dry_run:
        note(f"\nIt is experiment {run.id}: see compare.ipynb, or lab.experiment({run.id}).")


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
@click.option("--experiment", type=int, metavar="ID", help="Write this experiment as one file.")
@click.option("--no-histories", is_flag=True, help="Leave the experiment's messages out.")
@click.option("--note", "label", default="", help="To show under the experiment's verdict.")
def export(
    path: Path,
    bot: str | None,
    room: str | None,
    format_name: str | None,
    frame: str | None,
    after_dreams: bool,
    experiment: int | None,
    no_histories: bool,
    label: str,
) -> None:
    """Write a bot's memory for the agent to read, frames as Parquet or CSV, or an experiment.

    Only the lines that changed are written, and edits made there meanwhile are merged. A
    Markdown file that the bot has not imported gets a marked block.
    """
    from dreamlab.api.frame_files import TABLE_FORMATS, table_format
    from dreamlab.views.terminal import safe

    if str(path) == "-":
        raise click.UsageError("Name a file. `dreamlab memory` and `dreamlab sql` print instead.")
    lab = open_lab()
    if experiment is not None:
        if bot or room or format_name or frame or after_dreams:
            raise click.UsageError("--experiment takes only --no-histories and --note.")
        written = [lab.experiment(experiment).export(path, not no_histories, note=label)]
    elif no_histories or label:
        raise click.UsageError("--no-histories and --note need --experiment.")
    elif frame or (format_name in TABLE_FORMATS if format_name else table_format(path)):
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
