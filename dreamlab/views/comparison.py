"""How two recipes differ."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import msgspec

from dreamlab.memory.word_diff import Word, compare_words
from dreamlab.recipe import Recipe


class Hunk(NamedTuple):
    """Lines of a template that differ, with the changed words marked."""

    key: str
    before: list[Word]
    after: list[Word]


class RecipeDiff(NamedTuple):
    hunks: list[Hunk]
    # Every other key that differs, with both values.
    settings: list[tuple[str, object, object]]


def recipe_diff(before: Recipe, after: Recipe) -> RecipeDiff:
    old, new = (dict(_flat(msgspec.to_builtins(recipe))) for recipe in (before, after))
    found = RecipeDiff([], [])
    # Only one of them may have an option, or a model that is defined or recorded.
    old, new = dict.fromkeys(new) | old, dict.fromkeys(old) | new
    for key in (key for key in old if old[key] != new[key] and key != "name"):
        if key.endswith(("prompt", "input")):
            found.hunks.extend(_hunks(key, old[key].splitlines(), new[key].splitlines()))
        else:
            found.settings.append((key, old[key], new[key]))
    return found


def _flat(values: dict[str, Any], table: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{key}.") if isinstance(value, dict) else [(table + key, value)]


def _hunks(key: str, old: list[str], new: list[str]) -> Iterator[Hunk]:
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old, new
    ).get_opcodes():
        if kind != "equal":
            old_text, new_text = (
                "\n".join(old[old_start:old_end]),
                "\n".join(new[new_start:new_end]),
            )
            (before,), after = compare_words([old_text], new_text)
            yield Hunk(key, before, after)
