"""Finding what was rewound in a log whose rows point to their parents.

Following the links back from the last row would lose too much: parallel tool calls fork the tree,
and parents go missing. So a branch is dead only if it starts at a prompt that was typed again.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

Parents = Mapping[str, str | None]


def rewound(parents: Parents, prompts: Iterable[str]) -> set[str]:
    """The ids of the rows on dead branches. `prompts` are the typed rows, in file order."""
    typed = list(prompts)
    latest = {parents[prompt]: prompt for prompt in typed}
    superseded = {p for p in typed if parents[p] is not None and latest[parents[p]] != p}
    if not superseded:
        return set()
    # The person may have gone back to an earlier branch and carried on there.
    return _descendants(parents, superseded - _ancestors(parents, typed[-1]))


def _ancestors(parents: Parents, row: str | None) -> set[str]:
    found: set[str] = set()
    while row is not None and row not in found:
        found.add(row)
        row = parents.get(row)
    return found


def _descendants(parents: Parents, roots: set[str]) -> set[str]:
    children = defaultdict(list)
    for row, parent in parents.items():
        children[parent].append(row)
    found = list(roots)
    for row in found:
        found.extend(children.pop(row, ()))
    return set(found)


def live_branch(parents: Parents, leaf: str) -> list[str]:
    """The rows from the root down to `leaf`, for a log that names its leaf.

    `parents` is in order of time. A row whose parent is missing follows the row before it.
    """
    root = next(iter(parents.values()), None)
    before = {row: earlier for earlier, row in pairwise(parents)}
    branch: dict[str, None] = {}
    row: str | None = leaf
    while row in parents and row is not None and row not in branch:
        branch[row] = None
        parent = parents[row]
        row = parent if parent in parents or parent in (None, root) else before.get(row)
    return list(reversed(branch))
