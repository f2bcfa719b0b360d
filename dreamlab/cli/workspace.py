"""Commands on a whole workspace."""

from pathlib import Path

import click

from dreamlab.cli.common import (
    given_home,
    json_option,
    note,
    open_lab,
    open_runtime,
    print_dream,
    print_json,
    progress,
)
from dreamlab.errors import NotFoundError

DEMO_HOME = Path("dreamlab-demo")


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option(
    "--timezone", metavar="ZONE", help="Such as Europe/Helsinki. Default: this machine's."
)
def init(folder: Path | None, timezone: str | None) -> None:
    """Make a workspace in FOLDER, else at --home, else here."""
    from dreamlab.api.lab import Lab

    lab = Lab(folder or given_home() or Path.cwd(), timezone=timezone)
    note(f"The workspace is {lab.home}, in the time zone {lab.zone.key}.")
    note("Next, from inside it: dreamlab import ~/.claude/projects --bot NAME")


@click.command()
def demo() -> None:
    """Dream over the sample history, with no model or key, and show a recorded comparison.

    The workspace is ./dreamlab-demo, unless --home names another.
    """
    from dreamlab.api.lab import Lab
    from dreamlab.schedule.demo import recorded_verdict, run_demo

    lab = Lab(given_home() or DEMO_HOME)
    with progress() as step:
        dream, report = run_demo(lab, step)
        verdict = recorded_verdict(step)
    note("The sample history is fiction, written by a model.\n")
    print_dream(dream, open_runtime(lab.home))
    if not dream.diff:
        latest = lab.bot(dream.owner).memory.diff()
        click.echo(f"\nNothing was new since the last demo. The latest change:\n{latest}")
    click.echo(f"\nReport: {report}")
    if verdict:
        click.echo(f"\nA recorded comparison of prompts on the same history:\n{verdict!r}")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(jupyter_options: tuple[str, ...]) -> None:
    """Open the workbench in JupyterLab.

    Without a workspace, that is ./dreamlab-demo. A new one gets the sample history.
    Other options, such as --no-browser and --port, go to JupyterLab.
    """
    from dreamlab.api.lab import Lab
    from dreamlab.workbench import serve
    from dreamlab.workspace import Workspace

    try:
        workspace = Workspace.find(given_home())
    except NotFoundError:
        workspace = Workspace.find(DEMO_HOME)
    is_new, opened = not workspace.exists, Lab(workspace.home)
    if is_new:
        with progress() as step:
            opened.load_sample(step)
    serve(workspace, jupyter_options)


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
def backup(folder: Path | None) -> None:
    """Copy the workspace into FOLDER, else into backups/, while others go on working."""
    click.echo(open_lab().back_up(folder))


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def recover(folder: Path) -> None:
    """Go back to the store of the backup in FOLDER. The present one is kept in backups/."""
    from dreamlab.store import backups
    from dreamlab.workspace import Workspace

    aside = backups.recover(Workspace.find(given_home()), folder)
    note("The store is back." + (f" What it replaced is in {aside}." if aside else ""))


@click.command()
@click.argument("query")
@json_option
def sql(query: str, as_json: bool) -> None:
    """Run a read-only query. `show tables` lists the views."""
    from dreamlab.store import queries
    from dreamlab.store.dream_locks import notice_interruptions
    from dreamlab.views import terminal

    runtime = open_runtime()
    notice_interruptions(runtime)
    columns, rows = queries.records(runtime.store, runtime.zone, query)
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        click.echo(terminal.table(columns, rows))


COMMANDS = (init, demo, lab, backup, recover, sql)
