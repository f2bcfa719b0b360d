"""Commands that read a window, dream, and show the log."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dreamlab.cli.common import (
    HELD_EXIT_CODE,
    json_option,
    note,
    open_lab,
    open_owner,
    open_owners,
    open_runtime,
    owner_options,
    print_dream,
    print_json,
    progress,
)
from dreamlab.cli.transfer import exit_unless_exported
from dreamlab.errors import NotFoundError

if TYPE_CHECKING:
    from dreamlab.api.dream import Dream

_CAPS_THAT_A_SWEEP_LIFTS = {"digest full", "conversation cap", "conversation limit"}


def _numbers(_context: object, _option: object, typed: str | None) -> list[int] | None:
    if typed is None:
        return None
    return [click.INT(number) for number in typed.split(",")]


def _choices(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--since", metavar="T", help="A date, an ISO time, a span such as 7d, or all."
        ),
        click.option("--until", metavar="T", help="The window's end, itself excluded."),
        click.option("--recipe", metavar="R", help="A name in recipes/, or a file."),
        click.option(
            "--model", metavar="M", help="A litellm model, a name from dreamlab.toml, or builtin."
        ),
        click.option("--api-base", metavar="URL", help="The model's server."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@owner_options
@_choices
@click.option("--left-out", is_flag=True, help="List everything that was left out or cut.")
@json_option
def digest(
    bot: str | None, room: str | None, left_out: bool, as_json: bool, **choices: Any
) -> None:
    """Show what a dream would read."""
    from dreamlab.views import terminal

    contents = open_owner(bot, room).digest(**choices)
    if as_json:
        account = {"omissions": contents.omissions} if left_out else {}
        print_json(contents.as_data() | {"left_out": contents.left_out} | account)
    else:
        click.echo(terminal.digest(contents, left_out))


@click.command()
@owner_options
@_choices
@click.option("--sweep", is_flag=True, default=None, help="Read all speech, in several passes.")
@click.option("--preview", is_flag=True, help="Change nothing; `apply` can commit it later.")
@json_option
def dream(bot: str | None, room: str | None, preview: bool, as_json: bool, **choices: Any) -> None:
    """Read the window and rewrite the memory. Exits with 3 if the dream is held."""
    from dreamlab.views import terminal

    owner = open_owner(bot, room)
    with progress() as step:
        result = (owner.preview if preview else owner.dream)(progress=step, **choices)
    _print(result, as_json)
    for read in result.digests:
        if read.omissions:
            remark = terminal.left_out(read)
            if _CAPS_THAT_A_SWEEP_LIFTS.intersection(read.left_out):
                remark += " --sweep reads all speech."
            note(remark)
    if result.status == "held":
        sys.exit(HELD_EXIT_CODE)
    exit_unless_exported(result.warning)


@click.command()
@click.argument("dream_id", type=int, required=False, metavar="[DREAM]")
@owner_options
@click.option("--discard", is_flag=True, help="Throw it away instead.")
@click.option(
    "--only", metavar="1,3", callback=_numbers, help="Only these changes, as `log` shows."
)
@json_option
def apply(
    dream_id: int | None,
    bot: str | None,
    room: str | None,
    discard: bool,
    only: list[int] | None,
    as_json: bool,
) -> None:
    """Commit a preview or a held dream: by default, the latest."""
    from dreamlab.bots.revising import dream_of
    from dreamlab.store.dreams import WAITING

    if discard and only:
        raise click.UsageError("Give --only or --discard, not both.")
    if dream_id is None:
        waiting = [each for each in open_owner(bot, room).dreams() if each.status in WAITING]
        if not waiting:
            raise NotFoundError("No preview or held dream is waiting.")
        dream_id = waiting[0].id
    elif bot or room:
        owner = open_owner(bot, room)
        with open_runtime().store.read() as db:
            dream_of(db, owner.id, dream_id)  # Refuses another's dream.
    chosen = open_lab().dream(dream_id)
    result = chosen.discard() if discard else chosen.apply(only)
    _print(result, as_json)
    exit_unless_exported(result.warning)


@click.command()
@click.argument("dream_id", type=int, required=False, metavar="[DREAM]")
@owner_options
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
@click.option(
    "--calls", is_flag=True, help="With a DREAM: its exact requests and replies, as JSON."
)
@json_option
def log(
    dream_id: int | None, bot: str | None, room: str | None, limit: int, calls: bool, as_json: bool
) -> None:
    """List dreams, newest first, or show one."""
    if dream_id is None:
        found = [each for owner in open_owners(bot, room) for each in owner.dreams(limit)]
        _list(sorted(found, key=lambda each: -each.id)[:limit], as_json)
    elif calls:
        print_json(open_lab().dream(dream_id).calls)
    else:
        _print(open_lab().dream(dream_id), as_json)


def _list(found: list["Dream"], as_json: bool) -> None:
    from dreamlab.store import dreams
    from dreamlab.views import phrases, terminal

    def cells(dream: "Dream") -> list[object]:
        started = phrases.field(dream.started_at)
        return [dream.id, dream.owner, started, dream.status, dream.model, results[dream.id]]

    if as_json:
        print_json([each.to_dict() for each in found])
    else:
        with open_runtime().store.read() as db:
            results = {each.id: phrases.result(dreams.get(db, each.id)) for each in found}
        columns = ["dream", "of", "started", "status", "model", "result"]
        click.echo(terminal.table(columns, map(cells, found)))
        for held in (each for each in found if each.status == "held"):
            reasons = " ".join(hold.reason for hold in held.holds)
            note(f"Dream {held.id} is held. {reasons} {phrases.settle(held.id)}")


def _print(dream: "Dream", as_json: bool) -> None:
    from dreamlab.store.dreams import WAITING
    from dreamlab.views import phrases

    if as_json:
        print_json(dream.to_dict())
    else:
        print_dream(dream, open_runtime())
    if dream.status == "held":
        note("It is held, and automatic dreams pause.")
    if dream.status in WAITING:
        note(phrases.settle(dream.id))


COMMANDS = (digest, dream, apply, log)
