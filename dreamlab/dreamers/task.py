"""What every dreamer is given, what it gives back, and what that does to the memory."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct, field

from dreamlab.digest.contents import Digest
from dreamlab.errors import ComponentError
from dreamlab.memory.edits import Edit, apply_edits
from dreamlab.memory.entries import Entry, Memory, month_of
from dreamlab.memory.rewriting import edits_towards, in_order_of
from dreamlab.recipe import Recipe
from dreamlab.records import Persona, Verdict

# Edits, or the whole memory. An empty list changes nothing.
Changes = Iterable[Edit] | Iterable[str | Entry]

# Far past any real answer. Each edit is checked against every entry.
MOST_EDITS = 1000
# On top of what the cap could need. All of it is scanned and logged.
_MOST_BYTES = 500_000
_TOO_MANY = f"The answer has more than {MOST_EDITS:,} edits."


class Answer(Struct, frozen=True):
    """What a dreamer returns when it has a summary for the user, or verdicts on proposals.

    Example:
        return dreamlab.Answer(["Prefers tea", "Lives in Porto"], "They have moved.")
    """

    changes: Changes
    summary: str = ""
    # A proposal without a verdict counts as ignored.
    verdicts: Sequence[Verdict] = ()


class Task(Struct, frozen=True):
    """One night's work for a dreamer.

    `memory` can be looped over for its entries, and printed. `digest` prints as JSON, and has
    `messages`, `notes` and `proposals`. `persona` has the bot's name, soul and skills. `cap` is the
    most characters that the memory may have, and `recipe` is the whole recipe.
    """

    persona: Persona
    memory: Memory
    # The size that is enforced: a memory that is over the bot's cap already may stay as large.
    cap: int
    digest: Digest
    recipe: Recipe = field(default_factory=Recipe.load)

    @property
    def options(self) -> dict[str, Any]:
        """The recipe's `[options]` table."""
        return deepcopy(self.recipe.options)

    @property
    def source_ids(self) -> dict[str, int]:
        """For `Edit.sources`, by the names that the digest's JSON uses, such as m1."""
        return {name: source.id for name, source in self.digest.sources.items()}

    def apply(self, changes: Changes) -> Memory:
        """The memory that this answer would leave."""
        return self.rule(changes)[0]

    def fits(self, changes: Changes) -> bool:
        """Whether this answer stays within the cap, stamps included."""
        return self.apply(changes).size <= self.cap

    def rule(self, changes: Changes) -> tuple[Memory, tuple[Edit, ...]]:
        """The memory that this answer would leave, and each edit with its ruling."""
        edits, texts = _sorted_out(changes, self)
        if texts:
            edits = edits_towards(self.memory, texts)
        if len(edits) > MOST_EDITS:
            raise ComponentError(_TOO_MANY)
        if self.recipe.reply.typed:
            edits = _typed(edits, self.memory)
        cited = {source for edit in edits for source in edit.sources}
        months: dict[int, str | None] = {
            each.id: month_of(each.day) for each in self.digest.sources.values() if each.id in cited
        }
        this_month: str | None = month_of(self.digest.clock)
        if self.persona.room:  # A room's memory is a summary, without stamps.
            months, this_month = dict.fromkeys(months), None
        memory, ruled = apply_edits(self.memory, edits, months, this_month)
        return in_order_of(memory, texts) if texts else memory, ruled


def checked(value: object, shape: Any, task: Task) -> Any:
    """Through JSON, since nothing checked the types of what a dreamer put together."""
    encoded = msgspec.json.encode(value)
    if len(encoded) > (most := _MOST_BYTES + 10 * task.cap):
        raise ComponentError(f"The answer takes {len(encoded):,} bytes; the limit is {most:,}.")
    return msgspec.json.decode(encoded, type=shape)


def _sorted_out(changes: Changes, task: Task) -> tuple[list[Edit], list[str]]:
    is_list = isinstance(changes, Iterable) and not isinstance(changes, str | bytes | dict)
    most = MOST_EDITS + 2 * len(task.memory.entries)  # Each may come with a heading.
    given = islice(changes if is_list else (), most + 1)
    if len(items := [each.text if isinstance(each, Entry) else each for each in given]) > most:
        raise ComponentError(_TOO_MANY)
    for kind in (Edit, str):
        if is_list and all(isinstance(each, kind) for each in items):
            valid = checked(items, list[Edit] if kind is Edit else list[str], task)
            return (valid, []) if kind is Edit else ([], valid)
    found = sorted({type(each).__name__ for each in items}) if is_list else []
    raise ComponentError(
        "A dreamer must return a list of texts (the whole memory) or a list of dreamlab.Edit, not "
        + (f"a list of {' and '.join(found)}." if is_list else f"{type(changes).__name__}.")
    )


def _typed(edits: Sequence[Edit], memory: Memory) -> list[Edit]:
    """An entry that was left without a kind is taken to be about the user."""
    typed = {entry.id for entry in memory.entries if entry.kind}
    return [
        edit
        if edit.kind or typed.intersection(edit.targets)
        else msgspec.structs.replace(edit, kind="user")
        for edit in edits
    ]
