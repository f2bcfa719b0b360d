"""Commands on a memory and its versions."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dreamlab.cli.common import (
    json_option,
    note,
    open_lab,
    open_owner,
    open_runtime,
    owner_options,
    print_json,
)
from dreamlab.errors import NotFoundError

if TYPE_CHECKING:
    from dreamlab.api.results import Diff


def _version_or_time(_context: object, _option: object, typed: str | None) -> int | str | None:
    """Eight digits are a date, such as 20261201."""
    return int(typed) if typed and typed.isdecimal() and len(typed) < 8 else typed


@click.command()
@owner_options
@click.option(
    "--set",
    "file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Replace the memory with that of a file or a typed folder.",
)
@click.option("--pin", metavar="TEXT", help="Keep dreams off the entry that holds TEXT.")
@click.option("--unpin", metavar="TEXT", help="Let dreams change that entry again.")
@click.option("--at", metavar="V|T", callback=_version_or_time, help="A past version or time.")
@json_option
def memory(
    bot: str | None,
    room: str | None,
    file: Path | None,
    pin: str | None,
    unpin: str | None,
    at: int | str | None,
    as_json: bool,
) -> None:
    """Print the memory, one entry a line, under its headings."""
    from dreamlab.views import phrases, terminal

    live = open_owner(bot, room).memory
    if file:
        note(f"{phrases.changes(live.set(file)).capitalize()}.")
    if pin:
        live.pin(pin)
    if unpin:
        live.pin(unpin, False)
    shown = live.at(at)
    if as_json:
        print_json(shown.entries)
    elif shown.entries:
        click.echo(terminal.safe(shown))


@click.command()
@click.argument("dream_id", type=int, required=False, metavar="[DREAM]")
@owner_options
@click.option("--from", "before", metavar="V|T", callback=_version_or_time, help="Version or time.")
@click.option("--to", "after", metavar="V|T", callback=_version_or_time, help="Default: now.")
@json_option
def diff(
    dream_id: int | None,
    bot: str | None,
    room: str | None,
    before: int | str | None,
    after: int | str | None,
    as_json: bool,
) -> None:
    """Show a dream's changes, those between two versions, or the latest.

    + added, - removed, ~ reworded, & merged, @ restamped.
    """
    if dream_id is None:
        _print(open_owner(bot, room).memory.diff(before, after), as_json)
    else:
        _print(open_lab().dream(dream_id).diff, as_json)


@click.command()
@click.argument("dream_id", type=int, required=False, metavar="[DREAM]")
@owner_options
@click.option("--version", type=int, help="Bring back this version instead.")
@json_option
def restore(
    dream_id: int | None, bot: str | None, room: str | None, version: int | None, as_json: bool
) -> None:
    """Bring back the memory from before a dream: by default, the last that changed it."""
    from dreamlab.store import dreams, owners

    if dream_id is not None and not (bot or room):
        with open_runtime().store.read() as db:
            whose = owners.get(db, dreams.get(db, dream_id).owner_id)
        bot, room = (whose.name, None) if whose.kind == "bot" else (None, whose.name)
    owner = open_owner(bot, room)
    if dream_id is None and version is None:
        changers = (each.id for each in owner.dreams() if each.status == "complete" and each.diff)
        if not (dream_id := next(changers, None)):
            raise NotFoundError(f"No dream has changed {owner.name}'s memory.")
    current = owner.memory.version
    _print(owner.restore(dream_id, version=version), as_json)
    if owner.memory.version != current:
        note(f"To undo this, restore with --version {current}.")


def _print(changes: "Diff", as_json: bool) -> None:
    from dreamlab.views import terminal

    if as_json:
        print_json(changes.rows())
    else:
        click.echo(terminal.diff(changes))


COMMANDS = (memory, diff, restore)
