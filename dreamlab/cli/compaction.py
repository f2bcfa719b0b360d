"""The command on compaction."""

from typing import Any

import click

from dreamlab.cli.common import bot_option, json_option, open_lab, print_json, progress


@click.command()
@click.argument("conversation", required=False)
@bot_option
@click.option("--policy", type=click.Choice(["drop", "summarize"]))
@click.option("--max-messages", type=int, metavar="N")
@click.option("--keep-messages", type=int, metavar="N")
@click.option("--max-tokens", type=int, metavar="N")
@click.option("--model", metavar="M", help="For summaries. Default: the bot's.")
@click.option("--api-base", metavar="URL")
@json_option
def compact(conversation: str | None, bot: str | None, as_json: bool, **given: Any) -> None:
    """Show the compaction status, or try a policy on a CONVERSATION without altering it."""
    from dreamlab.views import terminal

    chosen = open_lab().bot(bot)
    limits = {key: value for key, value in given.items() if value is not None}
    if conversation is None:
        if limits:
            raise click.UsageError(
                "Name a conversation to try that on. The limits are the recipe's."
            )
        status = chosen.compaction_status()
        return print_json(status) if as_json else click.echo(terminal.fields(status))
    with progress() as step:
        trial = chosen.conversation(conversation).compact(progress=step, **limits)
    return print_json(trial) if as_json else click.echo(trial)
