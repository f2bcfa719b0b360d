"""The command that replays and scores, and the options that others share with it."""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from dreamlab.cli.common import (
    json_option,
    note,
    open_lab,
    open_runtime,
    print_dream,
    print_json,
    progress,
)
from dreamlab.cli.transfer import exit_unless_exported

if TYPE_CHECKING:
    from dreamlab.api.experiment import Experiment
    from dreamlab.api.lab import Lab
    from dreamlab.api.owner import MemoryOwner
    from dreamlab.api.scores import Scores


Command = Callable[..., None]


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda so_far, add: add(so_far), reversed(decorators), command)


budget_options = stacked(
    click.option("--max-calls", type=int, help="Stop before more model calls than this."),
    click.option("--max-tokens", type=int, help="Stop before more tokens than this."),
    click.option("--max-cost", type=float, metavar="DOLLARS", help="The budget. Default: 10."),
    click.option("--concurrency", type=int, metavar="N", help="Requests at once. Default: 8."),
)
history_options = stacked(
    click.option("--bot", "bots", multiple=True, metavar="NAME", help="Repeat it for several."),
    click.option("--all-bots", is_flag=True, help="Every bot's history."),
    click.option("--room", metavar="NAME", help="In place of a bot."),
    click.option("--model", metavar="M", help="A name from dreamlab.toml, or any litellm model."),
    click.option("--api-base", metavar="URL", help="The model's server."),
    budget_options,
    click.option("--estimate", "only_estimate", is_flag=True, help="Show the estimate, and stop."),
    json_option,
)
replay_options = stacked(
    click.option("--recipe", "recipes", multiple=True, metavar="R", help="One or several."),
    click.argument("more_recipes", nargs=-1, metavar="[R]..."),
    history_options,
    click.option("--since", metavar="T", help="A date, an ISO time, or a span such as 30d."),
    click.option("--until", metavar="T", help="Where the history ends."),
    click.option("--version", type=int, help="Start from this version of the memory."),
    click.option(
        "--memory-cap", type=int, multiple=True, metavar="CHARACTERS", help="Repeat it to compare."
    ),
    click.option("--repeats", type=int, default=1, help="Sample each recipe this often."),
    click.option("--recompact", is_flag=True, help="Compact imported conversations too."),
    click.option("--guard", is_flag=True, help="Discard the dreams that the free guard holds."),
    click.option("--cache/--no-cache", default=True, help="--no-cache asks the model afresh."),
)


def owners_named(
    lab: "Lab", bots: tuple[str, ...], all_bots: bool, room: str | None
) -> list["MemoryOwner"]:
    rooms = [lab.room(room)] if room else []
    return [*(lab.bots() if all_bots else map(lab.bot, bots)), *rooms] or [lab.bot()]


@click.command()
@replay_options
@click.option("--probes", metavar="FILE", help="CSV, JSONL, LoCoMo or LongMemEval; or 'sample'.")
@click.option("--judge", metavar="M", help="A model to match probes, in place of their words.")
@click.option("--apply", is_flag=True, help="Backfill: make the result the bot's memory.")
def replay(
    bots: tuple[str, ...],
    all_bots: bool,
    room: str | None,
    recipes: tuple[str, ...],
    more_recipes: tuple[str, ...],
    probes: str | None,
    judge: str | None,
    only_estimate: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Dream through a history night by night with each recipe, and score the memories."""
    from dreamlab.probes.files import read_probes

    lab, named = open_lab(), [*recipes, *more_recipes]
    owners = owners_named(lab, bots, all_bots, room)
    if judge and not probes:
        raise click.UsageError("A judge needs --probes.")
    # Read first, so that a fault in the file costs nothing.
    wanted = read_probes(probes, lab.zone) if probes else []
    with progress() as step:
        guess = lab.estimate_replay(named, owners, progress=step, **options)
    if only_estimate:
        (print_json if as_json else click.echo)(guess)
        return
    note(str(guess))
    with progress() as step:
        run = lab.replay(named, owners, progress=step, **options)
        judging = _judging(run, judge, options) if judge and not run.error else {}
        scores = run.score(wanted, baselines=bool(wanted), progress=step, **judging)
    # A backfill asked for no verdict.
    if wanted or as_json or run.status != "applied":
        print_scores(run, scores, as_json)
    for owner in owners if run.status == "applied" and not as_json else ():
        (backfill,) = owner.dreams(1)
        click.echo()
        print_dream(backfill, open_runtime())
        note(f"It is applied. `dreamlab restore {backfill.id}` undoes it.")
        exit_unless_exported(backfill.warning)
    _report_trouble(run)


def _judging(run: "Experiment", judge: str, options: dict[str, Any]) -> dict[str, Any]:
    """The judge gets what is left of the budget, and the server if no recipe had a use for it."""
    paid = run.nights.query("paid_calls > 0")
    spent = {"max_calls": "paid_calls", "max_tokens": "tokens", "max_cost": "paid_cost"}
    left = {
        key: max(0.0, options[key] - float(paid[column].sum()))
        for key, column in spent.items()
        if options[key] is not None
    }
    unused = not any(recipe.model.is_named for recipe in run.recipes.values())
    return {"judge": judge, "api_base": options["api_base"] if unused else None, **left}


def print_scores(run: "Experiment", scores: "Scores", as_json: bool) -> None:
    from dreamlab.scoring.verdict import Comparison
    from dreamlab.views import leaderboard, paging, terminal

    if as_json:
        frames = {
            name: paging.records(getattr(scores, name))
            for name in ("leaderboard", "differences", "losses", "truth")
        }
        figures = {name: getattr(scores.verdict, name) for name in Comparison.__struct_fields__}
        verdict = {"text": str(scores.verdict), **figures}
        print_json(
            {"id": run.id, "status": run.status, "error": run.error, "verdict": verdict, **frames}
        )
        return
    click.echo(repr(scores))
    if len(causes := scores.causes):
        click.echo("\nWhere facts were lost, and not regained:")
        click.echo(terminal.table(list(causes.columns), causes.itertuples(index=False)))
        click.echo(f"\n{leaderboard.lasting_losses(paging.records(scores.losses))}")
    note(f"\nFor its nights, facts and requests: compare.ipynb, or lab.experiment({run.id}).")


def _report_trouble(run: "Experiment") -> None:
    from dreamlab.views.terminal import safe

    overview = run.overview
    for row in overview[overview["failed"] > 0].itertuples():
        note(
            f"{row.failed} of {row.nights} nights of {row.recipe} failed. "
            f"One of them: {str(row.error).splitlines()[0]}"
        )
    if run.error:
        raise click.ClickException(safe(run.error))
    if (overview["failed"] == overview["nights"]).any():
        raise click.ClickException("A recipe had no successful night.")
