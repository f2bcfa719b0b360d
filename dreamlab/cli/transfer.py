"""Commands that bring history in."""

import click

from dreamlab.cli.common import json_option, open_lab, print_json, progress


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--bot", required=True, metavar="NAME", help="Created if need be.")
@click.option("--format", "format_name", metavar="F", help="Default: told from the content.")
@json_option
def import_(paths: tuple[str, ...], bot: str, format_name: str | None, as_json: bool) -> None:
    """Import conversation logs. Doing it again adds only what is new."""
    lab = open_lab(create=True)
    with progress() as step:
        report = lab.import_logs(*paths, bot=bot, format=format_name, progress=step)
    if as_json:
        print_json(report)
    else:
        click.echo(report)
