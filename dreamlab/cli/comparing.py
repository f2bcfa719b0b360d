"""The commands that compare recipes, improve a prompt, and write and edit probes."""

from pathlib import Path
from typing import Any

import click

from dreamlab.cli.common import (
    json_option,
    note,
    open_lab,
    open_owner,
    owner_options,
    print_json,
    progress,
)
from dreamlab.cli.experiments import (
    budget_options,
    history_options,
    owners_named,
    print_scores,
    replay_options,
    stacked,
)

judge_options = stacked(
    click.option("--probes", metavar="FILE", help="Default: the bot's, written if it has none."),
    click.option("--judge", metavar="M", help="Writes probes, and judges. Default: the model."),
    click.option("--focus", metavar="TEXT", help="What matters to you, for writing probes."),
    click.option("--compaction", is_flag=True, help="For compaction prompts, not dream prompts."),
)


@click.command()
@replay_options
@judge_options
@click.option("--matcher", metavar="NAME", help="judge, words, or module:function.")
@click.option("--scorer", "scorers", multiple=True, metavar="NAME", help="reader, or a function.")
def compare(
    bots: tuple[str, ...],
    all_bots: bool,
    room: str | None,
    recipes: tuple[str, ...],
    more_recipes: tuple[str, ...],
    compaction: bool,
    only_estimate: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Say which recipe is better: write probes if need be, replay, and judge."""
    lab, named = open_lab(), [*recipes, *more_recipes]
    if not named:
        raise click.UsageError("Name the recipes, as in --recipe standard hexbot.")
    owners = owners_named(lab, bots, all_bots, room)
    options["subject"] = "compaction" if compaction else "dreams"
    with progress() as step:
        guess = lab.estimate_compare(named, owners, progress=step, **options)
    if only_estimate:
        (print_json if as_json else click.echo)(guess)
        return
    note(str(guess))
    with progress() as step:
        scores = lab.compare(named, owners, progress=step, **options)
    print_scores(lab.experiment(scores.experiment_id or 0), scores, as_json)
    if len(scores.verdict.ranking) < min(2, len(named)):
        raise click.ClickException("There is no verdict.")


@click.command()
@click.option("--recipe", metavar="R", help="Whose prompt to start from. Default: the bot's.")
@history_options
@judge_options
@click.option("--rounds", type=int, default=8, help="How many prompts to try. Default: 8.")
@click.option("--since", metavar="T", help="A date, an ISO time, or a span such as 30d.")
@click.option("--until", metavar="T", help="Where the history ends.")
@click.option("--memory-cap", type=int, metavar="CHARACTERS", help="In place of the bot's.")
def optimize(
    bots: tuple[str, ...],
    all_bots: bool,
    room: str | None,
    recipe: str | None,
    compaction: bool,
    only_estimate: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Search for a better prompt. One that is found is saved as a recipe, but not adopted."""
    from dreamlab.views import paging

    lab = open_lab()
    owners = owners_named(lab, bots, all_bots, room)
    options["subject"] = "compaction" if compaction else "dreams"
    with progress() as step:
        guess = lab.estimate_optimize(recipe, owners, progress=step, **options)
    if only_estimate:
        (print_json if as_json else click.echo)(guess)
        return
    note(f"At most {guess}")
    with progress() as step:
        best = lab.optimize(recipe, owners, progress=step, **options)
    file = best.save() if best.improved else None
    if as_json:
        found = {"verdict": str(best.verdict), "winner": best.verdict.winner, "recipe": file}
        print_json(found | {"candidates": paging.records(best.candidates)})
        return
    click.echo(repr(best))
    if file:
        note(f"\nSaved as {file}. To use it: dreamlab bots NAME --recipe {file.stem}")


@click.command()
@owner_options
@click.option("--suggest", is_flag=True, help="Have a model write probes from what is new.")
@click.option("--again", is_flag=True, help="From all the history, in place of the model's last.")
@click.option("--focus", metavar="TEXT", help="What matters to you.")
@click.option("--model", metavar="M", help="Default: the bot's.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@budget_options
@click.option("--remove", multiple=True, metavar="NAME", help="Delete the probe of this name.")
@click.option("--essential", multiple=True, metavar="NAME", help="A bot's judge guards this one.")
@click.option("--not-essential", multiple=True, metavar="NAME", help="Take that mark away.")
@click.option("--export", type=click.Path(path_type=Path), help="Write them as CSV, to edit.")
@click.option("--set", "file", type=click.Path(path_type=Path), help="Replace them by this file's.")
@json_option
def probes(
    bot: str | None,
    room: str | None,
    suggest: bool,
    remove: tuple[str, ...],
    essential: tuple[str, ...],
    not_essential: tuple[str, ...],
    export: Path | None,
    file: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List, write or edit the facts that a bot's memory is scored by."""
    from dreamlab.errors import NotFoundError
    from dreamlab.errors import suggest as did_you_mean
    from dreamlab.probes.files import read_probes, write_probes
    from dreamlab.views import paging, terminal

    owner = open_owner(bot, room)
    if not (suggest or options["again"]) and any(options[key] for key in ("focus", "model")):
        raise click.UsageError("--focus and --model go with --suggest.")
    if file:
        owner.set_probes(file)
    if suggest or options["again"]:
        with progress() as step:
            owner.suggest_probes(progress=step, **options)
    if named := {*remove, *essential, *not_essential}:
        own = owner.probes()
        for name in named - set(own["name"]):
            raise NotFoundError(f"There is no probe {name!r}. {did_you_mean(name, own['name'])}")
        marked = own["essential"] | own["name"].isin(essential)
        own["essential"] = marked & ~own["name"].isin(not_essential)
        owner.set_probes(own[~(own["name"].isin(remove) | own["replaced_by"].isin(remove))])
    if essential and not owner.settings.judge and not room:
        note("To have dreams checked for it, name a judge: dreamlab bots NAME --judge MODEL")
    own = owner.probes()
    if export:
        write_probes(export, read_probes(own, owner.lab.zone))
        note(f"Wrote {export}. After editing it: dreamlab probes --set {export}")
    elif as_json:
        print_json(paging.records(own))
    elif len(own):
        shown = own[["name", "kind", "weight", "essential", "author", "text"]].astype(object)
        shown["essential"] = shown["essential"].map({True: "yes", False: ""})
        click.echo(terminal.table(list(shown.columns), shown.itertuples(index=False)))
    else:
        note(f"{owner.name} has no probes. A model writes some with --suggest.")
