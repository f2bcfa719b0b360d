"""Commands on notes and proposals."""

import click

from dreamlab.cli.common import bot_option, json_option, open_lab, print_json


@click.command()
@bot_option
@click.option("--add", multiple=True, metavar="TEXT", help="Propose an entry.")
@click.option("--note", multiple=True, metavar="TEXT", help="Propose a note.")
@click.option("--remove", multiple=True, metavar="OLD", help="Propose to remove an entry.")
@click.option("--replace", multiple=True, nargs=2, metavar="OLD NEW", help="Propose to reword one.")
@click.option("--job", default="cli", help="Who proposes. A running job keeps its own name.")
@click.option(
    "--mode",
    type=click.Choice(["manual", "auto", "bypass"]),
    default="auto",
    help="manual waits for a person's approval.",
)
@json_option
def propose(
    bot: str | None,
    add: tuple[str, ...],
    note: tuple[str, ...],
    remove: tuple[str, ...],
    replace: tuple[tuple[str, str], ...],
    job: str,
    mode: str,
    as_json: bool,
) -> None:
    """Propose a change, for the next dream to apply or ignore."""
    # Counted, since click would keep the last of a repeated option and drop the others unseen.
    if len([*add, *note, *remove, *replace]) != 1:
        raise click.UsageError("Give one of --add, --note, --remove and --replace, once.")
    handle = open_lab().bot(bot).job(job, mode)
    if add:
        saved = handle.add(*add)
    elif note:
        saved = handle.note(*note)
    else:
        saved = handle.remove(*remove) if remove else handle.replace(*replace[0])
    if as_json:
        print_json(saved)
    else:
        click.echo(f"Proposal {saved.id} is {saved.status}.")


@click.command()
@bot_option
@click.option(
    "--approve", type=int, multiple=True, metavar="ID", help="Let the next dream read it."
)
@click.option("--reject", type=int, multiple=True, metavar="ID", help="Keep it from every dream.")
@json_option
def proposals(
    bot: str | None, approve: tuple[int, ...], reject: tuple[int, ...], as_json: bool
) -> None:
    """List proposals, and approve or reject those that are waiting."""
    from dreamlab.views import terminal

    chosen = open_lab().bot(bot)
    for proposal_id in approve:
        chosen.approve(proposal_id)
    for proposal_id in reject:
        chosen.reject(proposal_id)
    if as_json:
        print_json(chosen.proposals())
    else:
        columns = ["id", "job", "status", "action", "old_text", "text", "reason"]
        rows = ([getattr(each, column) for column in columns] for each in chosen.proposals())
        click.echo(terminal.table(columns, rows))


@click.command()
@bot_option
@click.option(
    "--add", multiple=True, metavar="TEXT", help="Add to today's notes. In a job, propose to."
)
@json_option
def notes(bot: str | None, add: tuple[str, ...], as_json: bool) -> None:
    """Print the daily notes."""
    from dreamlab.views import terminal

    chosen = open_lab().bot(bot)
    if add and (proposal := chosen.note("\n".join(add))):
        click.echo(f"Saved as proposal {proposal.id}.", err=True)
    if as_json:
        print_json(chosen.notes())
    else:
        for each in chosen.notes():
            click.echo(f"{each.day}\n{terminal.safe(each.text)}\n")


COMMANDS = (propose, proposals, notes)
