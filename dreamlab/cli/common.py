"""Options and output that the commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dreamlab.errors import NotFoundError

if TYPE_CHECKING:
    from dreamlab.api.dream import Dream
    from dreamlab.api.lab import Lab
    from dreamlab.api.owner import MemoryOwner
    from dreamlab.store.runtime import Runtime
    from dreamlab.workspace import Workspace

HELD_EXIT_CODE = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
bot_option = click.option("--bot", metavar="NAME", help="Needed where there are several bots.")


def owner_options(command: Callable[..., None]) -> Callable[..., None]:
    return bot_option(click.option("--room", metavar="NAME", help="In place of a bot.")(command))


def given_home() -> Path | None:
    home: Path | None = click.get_current_context().obj
    return home


def find_workspace(create: bool = False) -> "Workspace":
    """A mistyped --home is an error, not a new workspace, unless `create` allows one."""
    from dreamlab.workspace import Workspace

    workspace = Workspace.find(given_home())
    if not (workspace.exists or create):
        raise NotFoundError(f"{workspace.home} is no workspace. Make it one with `dreamlab init`.")
    return workspace


def open_lab(create: bool = False) -> "Lab":
    from dreamlab.api.lab import Lab

    return Lab(find_workspace(create).home)


def open_runtime(home: Path | None = None) -> "Runtime":
    """For commands that need more of the store than a `Lab` shows."""
    from dreamlab.store.runtime import Runtime
    from dreamlab.workspace import Workspace

    return Runtime.open(Workspace(home) if home else find_workspace())


def refuse_both(bot: str | None, room: str | None) -> None:
    if bot and room:
        raise click.UsageError("Give --bot or --room, not both.")


def open_owner(bot: str | None, room: str | None) -> "MemoryOwner":
    refuse_both(bot, room)
    return open_lab().room(room) if room else open_lab().bot(bot)


def open_owners(bot: str | None, room: str | None) -> list["MemoryOwner"]:
    """The one that was named, or all."""
    if bot or room:
        return [open_owner(bot, room)]
    lab = open_lab()
    return [*lab.bots(), *lab.rooms()]


def print_json(value: Any) -> None:
    from dreamlab.views import terminal

    click.echo(terminal.as_json(value))


def print_dream(dream: "Dream", runtime: "Runtime") -> None:
    """As `print(dream)` does, but in colour."""
    from dreamlab.store import dreams
    from dreamlab.views import terminal

    with runtime.store.read() as db:
        record = dreams.get(db, dream.id)
    click.echo(terminal.dream(record, dream.owner, dream.calls, runtime.zone))


def note(text: str) -> None:
    """A remark for the person, kept out of piped results."""
    from dreamlab.views.terminal import safe

    click.echo(safe(text), err=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. Elsewhere, a line for a step at most once a second."""
    from dreamlab.views.terminal import safe

    if not sys.stderr.isatty():
        yield _now_and_then()
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as spinner:
        yield lambda step: spinner.update(Text(safe(step)))


def _now_and_then() -> Callable[[str], None]:
    from dreamlab.models.gateway import LOADING

    last, said = time.monotonic(), ""

    def report(step: str) -> None:
        nonlocal last, said
        if step != said and (step == LOADING or time.monotonic() - last >= 1):
            note(step)
            last, said = time.monotonic(), step

    return report
