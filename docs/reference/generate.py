"""Writes the reference from the docstrings and the command line's help. `make docs` runs it."""

import inspect
import re
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import click

import dreamlab
from dreamlab import schedule, widgets
from dreamlab.api.arguments import SETTINGS
from dreamlab.api.bot import Bot
from dreamlab.api.conversation import Conversation
from dreamlab.api.dream import Dream
from dreamlab.api.experiment import Experiment
from dreamlab.api.frames import Frames
from dreamlab.api.job import Job
from dreamlab.api.memory import LiveMemory
from dreamlab.api.optimizing import Optimization
from dreamlab.api.owner import MemoryOwner
from dreamlab.api.room import Room
from dreamlab.api.scores import Scores, Verdict
from dreamlab.cli import cli
from dreamlab.compaction.policies import CompactionTask
from dreamlab.dreamers.task import Task
from dreamlab.models.model import Model
from dreamlab.probes.matching import MatchTask
from dreamlab.scoring.scorers import ScoreTask

FOLDER = Path(__file__).parent
NOTICE = "<!-- Written by generate.py. Change the docstring or the help, and run `make docs`. -->"

# A heading, a class, and the name that the manual's examples give to one of its kind.
CLASSES = (
    ("Lab", dreamlab.Lab, "lab"),
    ("Bots and rooms", MemoryOwner, "bot"),
    ("Bots only", Bot, "bot"),
    ("Rooms only", Room, "room"),
    ("Memory", LiveMemory, "memory"),
    ("Dream", Dream, "dream"),
    ("Conversation", Conversation, "chat"),
    ("Job", Job, "job"),
    ("Recipe", dreamlab.Recipe, "recipe"),
    ("Experiment", Experiment, "run"),
    ("Scores", Scores, "scores"),
    ("Verdict", Verdict, "verdict"),
    ("Optimization", Optimization, "best"),
    ("A dreamer's task", Task, "task"),
    ("A policy's task", CompactionTask, "task"),
    ("A matcher's task", MatchTask, "task"),
    ("A scorer's task", ScoreTask, "task"),
    ("Their model", Model, "model"),
)
# dreamlab's own packages call these across modules, so they have no underscore.
INTERNAL = {"verdict.of", "task.rule", "model.reject", "model.gave_up"}


def paragraphs(value: object) -> list[str]:
    """Of its docstring, up to the example or the arguments."""
    text = re.split(r"^(?:Example|Args):", inspect.cleandoc(value.__doc__ or ""), flags=re.M)[0]
    return [" ".join(each.split()) for each in text.strip().split("\n\n")]


def parameters(function) -> str:
    """Without types. A default that is no plain value shows as three dots."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.name in ("self", "cls"):
            continue
        if each.kind == each.KEYWORD_ONLY and not any(name[0] == "*" for name in shown):
            shown.append("*")
        if isinstance(each.default, bool | int | str | tuple | None):
            shown.append(f"{each.name}={each.default!r}")
        elif each.default is not each.empty:
            shown.append(f"{each.name}=...")
        else:
            shown.append(str(each.replace(annotation=each.empty)))
    return ", ".join(shown)


def item(name: str, value: object) -> str:
    call = f"({parameters(value)})" if callable(value) else ""
    return f"- `{name}{call}`: {paragraphs(value)[0]}"


def members(kind: type, known_as: str, listed: set[type]) -> Iterator[str]:
    """In the order of the source, but for those of the classes that are `listed` already."""
    for base in kind.__mro__:
        if base in listed or not base.__module__.startswith("dreamlab"):
            continue
        listed.add(base)
        for name, member in vars(base).items():
            is_property = isinstance(member, property | cached_property)
            if name[0] == "_" or f"{known_as}.{name}" in INTERNAL:
                continue
            if name.startswith("estimate_"):
                yield f"- `{known_as}.{name}(...)`: {paragraphs(member)[0]}"
            elif is_property or inspect.isfunction(member) or isinstance(member, classmethod):
                yield item(f"{known_as}.{name}", member if is_property else getattr(kind, name))


def python() -> Iterator[str]:
    yield "# Python"
    yield "`help()` on any of these explains its arguments, and gives an example."
    yield "## dreamlab"
    exported = (dreamlab.Lab, dreamlab.Edit, dreamlab.Answer)
    errors = (dreamlab.DreamlabError, dreamlab.DreamError)
    yield "\n".join(
        [
            *(item(f"dreamlab.{each.__name__}", each) for each in exported),
            f"- `dreamlab.Recipe`: {paragraphs(dreamlab.Recipe)[0]}",
            *(f"- `dreamlab.{each.__name__}`: {paragraphs(each)[0]}" for each in errors),
            *(item(f"dreamlab.schedule.{n}", getattr(schedule, n)) for n in schedule.__all__),
        ]
    )
    listed: set[type] = set()
    for heading, kind, known_as in CLASSES:
        yield f"## {heading}"
        yield " ".join(paragraphs(kind))
        yield "\n".join(members(kind, known_as, listed))
    yield "## Settings"
    yield "`lab.add_bot` and `bot.configure` take these. Each is also an attribute."
    yield re.sub(r"^ +(\w+):", r"- `\1`:", SETTINGS.strip("\n"), flags=re.M)
    yield "## dreamlab.widgets"
    yield "\n".join(f"- `{n}`: {paragraphs(getattr(widgets, n))[0]}" for n in widgets.__all__)


def command(each: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(each, parent, info_name=name)
    pieces = [piece for piece in each.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"## {context.command_path}"
    usage = f"`{' '.join([context.command_path, *pieces])}`: " if pieces else ""
    yield usage + " ".join((each.help or "").split())
    options = [one.get_help_record(context) for one in each.params if isinstance(one, click.Option)]
    yield "\n".join(f"- `{flag}`: {text}" for flag, text in filter(None, options))
    if isinstance(each, click.Group):
        for child in each.list_commands(context):
            yield from command(each.commands[child], child, context)


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Results go to standard output, and progress and warnings to standard error. Output to a "
        "pipe or a file is UTF-8. The exit code is 1 for a failure, 2 for wrong usage, and 3 for "
        "a dream that was held."
    )
    yield from command(cli, "dreamlab", None)


def views() -> Iterator[str]:
    yield "# Views"
    yield (
        "Each is a table for `lab.sql` and `dreamlab sql`, and a pandas frame: "
        "`lab.frames.NAME(bot=None, room=None)`. Where a view has both `bot` and `room`, they say "
        "whose row it is. A `cost` is in dollars, and null where the model's price is unknown."
    )
    yield item("lab.frames.export", Frames.export)
    with tempfile.TemporaryDirectory() as home:
        lab = dreamlab.Lab(home, timezone="UTC")
        for name in sorted(lab.sql("show tables")["name"]):
            frame = getattr(lab.frames, name)
            yield f"## {name}"
            yield " ".join(paragraphs(frame))
            yield ", ".join(f"`{column}`" for column in frame().columns)


def text_of(page) -> str:
    return "\n\n".join(filter(None, [NOTICE, *page()])) + "\n"


PAGES = {FOLDER / f"{page.__name__}.md": page for page in (python, commands, views)}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(text_of(page), "utf-8")
