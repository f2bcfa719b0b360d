"""What the API's keyword arguments share."""

import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from dreamlab.api.dream import Dream
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import InputError, suggest
from dreamlab.models.gateway import LOADING
from dreamlab.recipe import AnyRecipe as AnyRecipe
from dreamlab.store.runtime import Runtime

P = ParamSpec("P")
T = TypeVar("T")

SETTINGS = """
    model: Any litellm model, a name from dreamlab.toml, or "builtin".
    api_base: The model's server. Another model starts without one.
    recipe: A name in recipes/, a path, or a dreamer function that can be imported.
    soul: Who the bot is.
    skills: Instruction texts, by name.
    memory_cap: The most characters that the memory may hold.
    exclude: Conversations that dreams never read, by id, title or project folder.
    dreaming: Whether it dreams automatically.
    schedule: A cron expression, in place of the recipe's.
    sources: Logs that the scheduler imports before each dream.
    export_to: A memory file or folder that follows every change of the memory.
    notify: A shell command to run on a hold, a failure or a missing source. It is given JSON.
    judge: A model that checks each dream, and holds it if it does harm."""

CHOICES = """
    since, until: The window. Each is a date, an ISO time, a span such as "7d", "today",
        "yesterday" or "all". By default, what no dream has read.
    recipe: A name in recipes/, a path, a `Recipe` or a dreamer function.
    prompt, model, api_base: In place of the recipe's, which come before the bot's.
    sweep: Read all of the window, in several passes.
    exclude: Conversations to leave out this once.
    version: Start from this version of the memory.
    again: Take that dream's window, memory and proposals as they then were."""

LONG_WORK = """
    progress: Called with a line of text at each step.
    cancel: Set this event to stop the work."""

JUDGING = """
    matcher: What tells whether an entry holds a probe: "words", "judge" or a function. Default:
        "judge" where there is one.
    scorers: Further measures of the final memories: "reader", or functions.
    truth: Whether the judge also checks each final entry against what was said."""

RUNNING = f"""
    max_calls, max_tokens, max_cost: A hard budget, without cached replies. By default $10.
    concurrency: The most requests at once. Default: 8.{LONG_WORK}"""


class UnknownArgumentError(InputError, TypeError):
    """A TypeError as in any Python call, and an InputError as for any wrong setting."""


class _Unchanged:
    def __repr__(self) -> str:
        return "<unchanged>"


# The default of an argument for which None is a value.
UNCHANGED: Any = _Unchanged()


def announce_waits(step: str) -> None:
    """The default `Progress`: it speaks only where a silence would look like a hang."""
    if step == LOADING:
        print(f"{step}…", file=sys.stderr)


def refuse_unknown(given: Mapping[str, object], known: Collection[str]) -> None:
    if unknown := min(given.keys() - set(known), default=None):
        raise UnknownArgumentError(f"Unknown argument {unknown!r}. {suggest(unknown, known)}")


def takes(described: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Add shared keyword arguments to a method's help, and name the right one for a typo."""

    def decorate(method: Callable[P, T]) -> Callable[P, T]:
        known = list(inspect.signature(method).parameters)[1:]

        @wraps(method)
        def checked(*args: P.args, **keywords: P.kwargs) -> T:
            refuse_unknown(keywords, known)
            return method(*args, **keywords)

        checked.__doc__ = f"{inspect.getdoc(method)}\n\nArgs:{described}"
        return checked

    return decorate


def changed(arguments: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Of a method's `locals()`, those with these names that the caller gave."""
    return {name: arguments[name] for name in names if arguments[name] is not UNCHANGED}


def dream_options(runtime: Runtime, choices: Mapping[str, Any]) -> DreamOptions:
    """From the arguments of a digest, a preview or a dream."""
    exclude, again = choices.get("exclude", ()), choices.get("again")
    return DreamOptions(
        runtime.time(choices.get("since")),
        runtime.time(choices.get("until")),
        choices.get("recipe"),
        choices.get("model"),
        choices.get("api_base"),
        choices.get("prompt"),
        choices.get("sweep"),
        (exclude,) if isinstance(exclude, str) else tuple(exclude),
        choices.get("version"),
        again.id if isinstance(again, Dream) else again,
    )
