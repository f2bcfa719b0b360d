"""Commands on the scheduler and its jobs."""

import signal
import sys
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dreamlab.cli.common import (
    HELD_EXIT_CODE,
    bot_option,
    json_option,
    note,
    open_lab,
    open_owner,
    open_owners,
    open_runtime,
    owner_options,
    print_json,
)

if TYPE_CHECKING:
    from dreamlab.api.owner import MemoryOwner
    from dreamlab.dreaming.listing import ScheduleEntry
    from dreamlab.store.runs import Run
    from dreamlab.store.runtime import Runtime


@click.group()
def schedule() -> None:
    """Run dreams and jobs when they are due."""


@schedule.command()
def run() -> None:
    """Stay up and do what comes due, until stopped."""
    from dreamlab.schedule import serve

    lab, runtime, stop = open_lab(), open_runtime(), _stop_on_signal()
    note(f"Scheduling {lab.home}. Reports go to its runs/index.html. Ctrl-C stops.")
    serve(lab, stop=stop, tell=partial(_tell, runtime))


@schedule.command()
@json_option
def tick(as_json: bool) -> None:
    """Do what is due, and exit: with 1 if a run failed, else with 3 if a dream was held."""
    from dreamlab import schedule
    from dreamlab.store import queries

    lab, runtime, stop = open_lab(), open_runtime(), _stop_on_signal()
    if as_json:
        ended = schedule.tick(lab, stop=stop)
        print_json(queries.runs_by_id(runtime.store, lab.zone, [each.id for each in ended]))
    else:
        ended = schedule.tick(lab, stop=stop, tell=partial(_tell, runtime))
    if failed := sum(each.failed for each in ended):
        index = runtime.workspace.runs_index
        note(f"Error: {failed} of {len(ended)} runs failed. See {index}.")
        sys.exit(1)
    if held := [str(each.dream_id) for each in ended if each.status == "held"]:
        note(f"Held for you to `dreamlab apply` or discard: dream {', '.join(held)}.")
        sys.exit(HELD_EXIT_CODE)


@schedule.command()
@click.argument(
    "system", required=False, type=click.Choice(["cron", "systemd", "launchd", "windows"])
)
def install(system: str | None) -> None:
    """Print what makes the system tick every five minutes. It installs nothing itself."""
    from dreamlab.schedule.install import SYSTEMS, USUAL

    text, advice = SYSTEMS[system or USUAL](open_lab().home)
    click.echo(text)
    note(advice)


@schedule.command()
@click.argument("cron")
@owner_options
def dream(cron: str, bot: str | None, room: str | None) -> None:
    """Set when a bot or room dreams, such as '30 4 * * *'. '' goes back to its recipe's time."""
    owner = open_owner(bot, room)
    owner.configure(schedule=cron or None)
    if not (status := owner.status()).trigger.startswith("daily"):
        note(f"Its recipe {status.recipe} dreams on activity, so the time is not used.")
    _confirm(owner)


@schedule.command()
@click.argument("name")
@bot_option
@click.option(
    "--file", type=click.Path(path_type=Path), help="A notebook, a Python script or a program."
)
@click.option("--cron", help="Such as '0 2 * * *', in the workspace's zone.")
@click.option(
    "--mode", type=click.Choice(["manual", "auto", "bypass"]), help="For a new job: auto."
)
@click.option("--on/--off", "enabled", default=None, help="Whether it runs.")
@click.option("--remove", is_flag=True, help="Take it off the schedule.")
def job(
    name: str,
    bot: str | None,
    file: Path | None,
    cron: str | None,
    mode: str | None,
    enabled: bool | None,
    remove: bool,
) -> None:
    """Add a job, or change what is given of one."""
    from dreamlab.bots import jobs

    owner = open_lab().bot(bot)
    if remove:
        owner.unschedule_job(name)
    elif any(each.name == name for each in owner.scheduled_jobs()):
        jobs.amend(open_runtime(), owner.id, name, file, cron, mode, enabled)
    elif file and cron:
        owner.schedule_job(name, file, cron, mode or "auto", enabled is not False)
    else:
        raise click.UsageError(f"There is no job {name!r} yet. A new one needs --file and --cron.")
    _confirm(owner)


@schedule.command("list")
@owner_options
@json_option
def list_(bot: str | None, room: str | None, as_json: bool) -> None:
    """Show each dream and job, with its last run and its next."""
    from dreamlab.dreaming.listing import schedule_of

    rows = schedule_of(open_runtime(), *(owner.id for owner in open_owners(bot, room)))
    if as_json:
        print_json(rows)
    else:
        _print_appointments(rows)


def _confirm(owner: "MemoryOwner") -> None:
    from dreamlab.dreaming.listing import schedule_of

    _print_appointments(schedule_of(open_runtime(), owner.id))
    if not owner.status().scheduler_last_seen:
        note("Nothing runs without `dreamlab schedule run`, or what `schedule install` prints.")


def _print_appointments(rows: Sequence["ScheduleEntry"]) -> None:
    from dreamlab.dreaming.listing import ScheduleEntry
    from dreamlab.views import phrases, terminal

    columns = ScheduleEntry.__struct_fields__
    cells = ([phrases.field(getattr(row, column)) for column in columns] for row in rows)
    click.echo(terminal.table(columns, cells))


def _tell(runtime: "Runtime", ended: "Run") -> None:
    from dreamlab.views import phrases, terminal

    if ended.status == "skipped" and not ended.slot:
        return  # cron mails whatever is printed, and this would be every five minutes.
    name = _names(runtime, runtime.store.state()).get(ended.owner_id, "(deleted)")
    what = phrases.purpose(ended)
    when = phrases.moment(ended.finished_at, runtime.zone)
    click.echo(terminal.safe(f"{when} {name}, {what}: {ended.status}. {ended.detail}".strip()))


@lru_cache(1)
def _names(runtime: "Runtime", _state: bytes) -> dict[int, str]:
    """Read once for the hundreds of runs that may end together."""
    from dreamlab.store import owners

    with runtime.store.read() as db:
        return owners.names(db)


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Under nohup, a hangup stays ignored.
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            # From a thread: the handler may have interrupted a holder of the event's own lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
