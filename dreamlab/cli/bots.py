"""Commands on bots and their settings."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from dreamlab.cli.common import (
    HELD_EXIT_CODE,
    find_workspace,
    json_option,
    note,
    open_lab,
    open_owner,
    owner_options,
    print_json,
    refuse_both,
)
from dreamlab.errors import NotFoundError


@click.command()
@click.argument("name", required=False)
@click.option("--model", help="A litellm model, a name from dreamlab.toml, or builtin.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@click.option("--recipe", help="A name in recipes/, or a file.")
@click.option(
    "--memory-cap", type=int, metavar="CHARACTERS", help="The most that the memory may hold."
)
@click.option(
    "--soul",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A text that says who the bot is.",
)
@click.option(
    "--exclude",
    multiple=True,
    help="A conversation's id, title or project folder. Replaces the list; '' clears it.",
)
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="PATH",
    help="Logs for the scheduler to import. Replaces the list; '' clears it.",
)
@click.option("--export-to", metavar="PATH", help="Export the memory after dreams; '' stops it.")
@click.option(
    "--notify",
    metavar="COMMAND",
    help="Run on a hold, a failure or a missing source, with JSON on its input; '' stops it.",
)
@click.option("--judge", metavar="M", help="A model that checks each dream first; '' stops it.")
@click.option("--dreaming/--no-dreaming", default=None, help="Whether dreams start by themselves.")
@json_option
def bots(
    name: str | None, soul: Path | None, exclude: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """List the bots. With a NAME and settings, change or create that bot."""
    import msgspec

    from dreamlab.files import read_text
    from dreamlab.views import terminal

    settings = {key: value for key, value in given.items() if value not in (None, ())}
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
            note(f"Created a new bot, {lab.add_bot(name, **settings).name!r}.")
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
        for bot in listed:
            for source in bot.settings.sources:
                missing = ", which is missing" if source in bot.settings.missing_sources else ""
                note(f"{bot.name} watches {source}{missing}")


@click.command()
@owner_options
@click.option(
    "--check",
    is_flag=True,
    help="For monitors: exit with 1 on a failure or a silent scheduler, else with 3 on a hold.",
)
@click.option(
    "--within",
    type=click.IntRange(1, 1_000_000),
    default=70,
    show_default=True,
    metavar="MINUTES",
    help="With --check: how lately a scheduler must have run.",
)
@json_option
def status(bot: str | None, room: str | None, check: bool, within: int, as_json: bool) -> None:
    """Show where each bot and room stands, and why no dream is due."""
    # Monitors poll this command, so it goes past the API, which imports every reader and dreamer.
    from dreamlab.dreaming.status import faults, statuses_of
    from dreamlab.store.runtime import Runtime
    from dreamlab.views import phrases, terminal

    refuse_both(bot, room)
    runtime = Runtime.open(find_workspace())
    statuses = statuses_of(runtime, bot, room)
    holds = [
        f"{each.name}: dream {each.held} is held. {each.held_because} {phrases.settle(each.held)}"
        for each in statuses
        if each.held
    ]
    if as_json:
        print_json(statuses[0] if bot or room else statuses)
    elif not check:
        click.echo("\n\n".join(map(terminal.fields, statuses)) or "There are no bots yet.")
    found = faults(runtime, statuses, timedelta(minutes=within)) if check else []
    for line in (*found, *holds):
        click.echo(terminal.safe(line), err=as_json or not check)
    if check:
        sys.exit(1 if found else HELD_EXIT_CODE if holds else 0)


@click.command()
@click.argument("name", required=False)
@click.option("--join", multiple=True, metavar="BOT", help="Add a member.")
@click.option("--leave", multiple=True, metavar="BOT", help="Take a member out.")
@click.option("--main-bot", metavar="BOT", help="The bot that dreams for the room.")
@click.option("--say", nargs=2, metavar="PERSON TEXT", help="Add a person's message.")
@json_option
def rooms(
    name: str | None,
    join: tuple[str, ...],
    leave: tuple[str, ...],
    main_bot: str | None,
    say: tuple[str, str] | None,
    as_json: bool,
) -> None:
    """List the rooms. With a NAME, change that room; --join or --main-bot creates it."""
    from dreamlab.views import terminal

    lab = open_lab()
    if name is None and (join or leave or main_bot or say):
        raise click.UsageError("Name the room to change: dreamlab rooms NAME --join ...")
    if name is not None:
        try:
            room = lab.room(name)
        except NotFoundError:
            if not (join or main_bot):
                raise
            room = lab.add_room(name, join, main_bot)
        for bot in join:
            room.join(bot)
        for bot in leave:
            room.leave(bot)
        if main_bot:
            room.main_bot = main_bot
        if say:
            room.append("user", say[1], name=say[0])
    listed = [(each.name, each.main_bot, each.bots) for each in lab.rooms()]
    columns = ["name", "main_bot", "bots"]
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in listed])
    else:
        cells = ((*names, ", ".join(members)) for *names, members in listed)
        click.echo(terminal.table(columns, cells))


@click.command()
@owner_options
@click.option("--conversation", metavar="NAME", help="Only this conversation of the bot.")
@click.confirmation_option(prompt="This cannot be undone. Delete?")
def delete(bot: str | None, room: str | None, conversation: str | None) -> None:
    """Delete a bot, a room or a conversation, with everything that hangs on it."""
    if not (bot or room) or (conversation is not None and not bot):
        raise click.UsageError("Name what to delete: --bot, --room, or --bot with --conversation.")
    if conversation is None:
        open_owner(bot, room).delete()
        note("Deleted.")
    else:
        click.echo(open_lab().bot(bot).conversation(conversation).delete())


COMMANDS = (bots, status, rooms, delete)
