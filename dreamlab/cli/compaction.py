"""The command on compaction."""

from typing import Any

import click

from dreamlab.cli.common import bot_option, json_option, open_lab, print_json, progress


@click.command()
@click.argument("conversation", required=False)
@bot_option
@click.option("--policy", metavar="P", help="drop, summarize, a plug-in, or module:function.")
@click.option(
    "--max-messages", type=int, metavar="N", help="Compact a context with more than this."
)
@click.option("--keep-messages", type=int, metavar="N", help="How many of the latest stay.")
@click.option("--max-tokens", type=int, metavar="N", help="Or with more tokens than this.")
@click.option("--model", metavar="M", help="For summaries. Default: the bot's.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@json_option
def compact(conversation: str | None, bot: str | None, as_json: bool, **given: Any) -> None:
    """Show the compaction status, or try a policy on a CONVERSATION without altering it."""
    from dreamlab.views import terminal

    chosen = open_lab().bot(bot)
    limits = {key: value for key, value in given.items() if value is not None}
    if conversation is None and limits:
        raise click.UsageError("Name a conversation to try that on. The limits are the recipe's.")
    result: object
    if conversation is None:
        result = status = chosen.compaction_status()
        text = terminal.fields(status)
    else:
        with progress() as step:
            result = chosen.conversation(conversation).compact(progress=step, **limits)
        text = str(result)
    if as_json:
        print_json(result)
    else:
        click.echo(text)
