"""Commands on bots and their settings."""

from pathlib import Path
from typing import Any

import click

from dreamlab.cli.common import json_option, open_lab, owner_options, print_json
from dreamlab.errors import NotFoundError


@click.command()
@click.argument("name", required=False)
@click.option("--model", help="Any litellm model, or builtin.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@click.option("--recipe", help="A name in recipes/, or a file.")
@click.option("--memory-cap", type=int, metavar="CHARACTERS")
@click.option("--soul", type=click.Path(path_type=Path), metavar="FILE")
@click.option(
    "--exclude",
    multiple=True,
    help="A conversation's id, title or project folder. Replaces the list; '' clears it.",
)
@click.option("--dreaming/--no-dreaming", default=None, help="Whether dreams start by themselves.")
@json_option
def bots(
    name: str | None, soul: Path | None, exclude: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """List the bots. With a NAME and settings, change or create that bot."""
    import msgspec

    from dreamlab.files import read_text
    from dreamlab.views import terminal

    settings = {key: value for key, value in given.items() if value is not None}
    if soul:
        settings["soul"] = read_text(soul).strip()
    if exclude:
        settings["exclude"] = list(filter(None, exclude))
    if settings and name is None:
        raise click.UsageError("Name the bot to change: dreamlab bots NAME --model ...")
    lab = open_lab()
    if settings and name is not None:
        try:
            bot = lab.bot(name)
        except NotFoundError:
            lab.add_bot(name, **settings)
        else:
            bot.configure(**settings)
    listed = lab.bots() if name is None else [lab.bot(name)]
    rows = [
        {"name": bot.name, "entries": len(bot.memory), **msgspec.structs.asdict(bot.settings)}
        for bot in listed
    ]
    if as_json:
        print_json(rows)
    else:
        columns = ["name", "model", "recipe", "entries", "memory_cap", "dreaming"]
        click.echo(terminal.table(columns, ([row[key] for key in columns] for row in rows)))


@click.command()
@owner_options
@json_option
def status(bot: str | None, as_json: bool) -> None:
    """Show where each bot stands."""
    from dreamlab.views import terminal

    lab = open_lab()
    statuses = [owner.status() for owner in ([lab.bot(bot)] if bot else lab.bots())]
    if as_json:
        print_json(statuses[0] if bot else statuses)
    else:
        click.echo("\n\n".join(map(terminal.fields, statuses)) or "There are no bots yet.")
