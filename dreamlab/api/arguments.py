"""What the API's keyword arguments share."""

import sys
from collections.abc import Collection, Mapping

from dreamlab.errors import suggest
from dreamlab.models.gateway import LOADING


def announce_waits(step: str) -> None:
    """The default `Progress`: it speaks only where a silence would look like a hang."""
    if step == LOADING:
        print(f"{step}…", file=sys.stderr)


def refuse_unknown(given: Mapping[str, object], known: Collection[str]) -> None:
    if unknown := min(given.keys() - set(known), default=None):
        raise TypeError(f"Unknown argument {unknown!r}. {suggest(unknown, known)}")
