"""How good memories, probes and the judge are. This needs a strong model, and so runs in stages.

    python -m benchmarks.quality HOME MODEL [--api-base URL] [--history NAME]... STAGE

The stages are `dream RECIPE...`, `probes`, `verdict RECIPE...`, `table RECIPE...`,
`judge` and `record FILE NOTE`.

HOME is a workspace that keeps the replies, so no stage is paid for twice. Each stage may have
another model.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from benchmarks import PUBLIC_DATA
from benchmarks.digest import CODING
from benchmarks.locomo import CAP, open_lab, questions
from benchmarks.table import Row, print_table
from dreamlab import Lab, Recipe
from dreamlab.dreamers import json_reply
from dreamlab.memory.entries import Memory
from dreamlab.scoring.tables import ARM

# No prompt is tuned on these.
HISTORIES = ("conv-41", "conv-42")
Given = tuple[Lab, Sequence[str], dict]
_OTHER_NAME = {"Caroline": "Melanie", "Melanie": "Caroline", "Jon": "Gina", "Gina": "Jon"}
_NAME = re.compile(rf"\b(?:{'|'.join(_OTHER_NAME)})\b")


def swap(text: str) -> str:
    return _NAME.sub(lambda found: _OTHER_NAME[found[0]], text)


def swapping(task, model):
    """The usual dreamer, with the two speakers' names exchanged in all that it writes."""
    honest = Memory(tuple(replace(e, text=swap(e.text)) for e in task.memory), task.memory.next_id)
    answer = json_reply.dream(replace(task, memory=honest), model)
    return [replace(edit, text=swap(edit.text)) for edit in answer.changes]


def recipe_of(lab: Lab, name: str) -> Recipe:
    if name == "narrow":
        return lab.recipe("hexbot").change(digest={"conversation_chars": 800})
    return lab.recipe("examples.langmem_dreamer:langmem" if name == "langmem" else name)


def dreamt(lab: Lab, name: str) -> Recipe:
    """With the model and the server that it was replayed on."""
    if name == "builtin":
        return lab.recipe("standard").change(model=name)
    if name == "swapped":
        return dreamt(lab, "hexbot").change(dreamer=swapping)
    found = lab.sql("select max(id) as id from experiments where name = ?", [name])
    return lab.experiment(int(found["id"][0])).recipes[name]


@click.group(context_settings={"allow_interspersed_args": True})
@click.argument("home", type=click.Path(path_type=Path))
@click.argument("model")
@click.option("--api-base")
@click.option(
    "--history", multiple=True, default=HISTORIES, help="Of LoCoMo or the sample, or `coding`."
)
@click.pass_context
def main(
    context: click.Context, home: Path, model: str, api_base: str | None, history: Sequence[str]
) -> None:
    lab = open_lab(home)
    if {"ada", "juniper"} & set(history):
        lab.load_sample()
    if "coding" in history:
        lab.import_logs(*sorted(CODING.iterdir()), bot="coding")
    context.obj = lab, history, {"model": model, "api_base": api_base}


@main.command()
@click.argument("names", nargs=-1)
@click.pass_obj
def dream(given: Given, names: tuple[str, ...]) -> None:
    lab, histories, model = given
    for name in names:
        recipes = {name: recipe_of(lab, name)}
        print(lab.replay(recipes, histories, name=name, memory_cap=CAP, **model).overview)


@main.command()
@click.pass_obj
def probes(given: Given) -> None:
    lab, histories, model = given
    for history in histories:
        print(history, len(lab.bot(history).suggest_probes(**model)))


@main.command()
@click.argument("names", nargs=-1)
@click.pass_obj
def verdict(given: Given, names: tuple[str, ...]) -> None:
    """By the bots' probes. The recipe `swapped` reuses the replies to `hexbot`."""
    lab, histories, model = given
    recipes = {name: dreamt(lab, name) for name in names}
    judge = lab.recipe().change(model={"name": model["model"], "api_base": model["api_base"]})
    scores = lab.compare(recipes, histories, judge=judge, memory_cap=CAP)
    print(scores, scores.nights.groupby(ARM).tail(1)[["bot", "recipe", "recall"]], sep="\n")
    swapped = scores.truth.query("recipe == 'swapped'")
    found = Counter(swapped[swapped["entry"].str.contains(_NAME)]["finding"])
    print(f"Entries with a swapped name: {dict(found)}")
    print(
        f"Tokens: {scores.tokens:,} to judge, {scores.leaderboard['tokens'].sum():,.0f} to replay"
    )


@main.command()
@click.argument("names", nargs=-1)
@click.pass_obj
def table(given: Given, names: tuple[str, ...]) -> None:
    """The final memories, by LoCoMo's own questions."""
    lab, histories, model = given
    recipes = {name: dreamt(lab, name) for name in names}
    run = lab.replay(recipes, histories, memory_cap=CAP, max_calls=0)
    totals = 0
    for history in histories:
        scores = lab.bot(history).score(
            {name: run.memory(name, bot=history) for name in recipes},
            questions(lab, [history]),
            judge=model["model"],
            api_base=model["api_base"],
        )
        board = scores.leaderboard.set_index("recipe")[["held", "partly", "facts", "false"]]
        board["entries"] = scores.truth["recipe"].value_counts()
        print(history, board, sep="\n")
        totals += board
    nights = run.nights.groupby("recipe")
    print(totals.assign(recall=totals["held"] / totals["facts"], tokens=nights["tokens"].mean()))
    print(run.overview)


@main.command()
@click.argument("file", type=Path)
@click.argument("note")
@click.pass_obj
def record(given: Given, file: Path, note: str) -> None:
    """Export the last verdict, with a note on how its replies were made."""
    lab, *_ = given
    lab.experiment(int(lab.frames.experiments()["id"].max())).export(file, note=note)


@main.command()
@click.pass_obj
def judge(given: Given) -> None:
    """Against model-written labels of which entries hold which answers."""
    lab, _, model = given
    counts: Counter[str] = Counter()
    for history in json.loads((PUBLIC_DATA / "scoring" / "labels.json").read_bytes()):
        entries, facts = history["entries"], history["facts"]
        asked = {p.name.removesuffix(" (2)"): p for p in questions(lab, [history["history"]])}
        facts = {f["question"].strip(): f for f in facts if f["question"].strip() in asked}
        memories = {
            by: [each["text"] for each in entries if each["by"] == by]
            for by in {each["by"] for each in entries}
        }
        scores = lab.bot(history["history"]).score(
            memories,
            [asked[question] for question in facts],
            judge=model["model"],
            api_base=model["api_base"],
            truth=False,
        )
        for row in scores.facts.itertuples():
            fact = facts[row.probe.removesuffix(" (2)")]
            held, partly = (
                any(entries[n]["by"] == row.recipe for n in fact[key])
                for key in ("held_by", "partly")
            )
            label = "held" if held else "partly" if partly else "not held"
            counts[label] += 1
            counts[f"{label}, found"] += row.state == "held"
    hits = sum(number for label, number in counts.items() if label.endswith("found"))
    shares = {
        "Held facts that the judge finds": (counts["held, found"], counts["held"]),
        "Its hits that are labelled as partly held": (counts["partly, found"], hits),
        "Its hits that are labelled as not held": (counts["not held, found"], hits),
    }
    print_table(Row(name, f"{a} of {b} ({a / b:.1%})") for name, (a, b) in shares.items())


if __name__ == "__main__":
    main()
