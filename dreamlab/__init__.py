"""A Jupyter workbench for agent memory. Start with `Lab`; what is not listed here may move."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dreamlab.errors import DreamError, DreamlabError

if TYPE_CHECKING:
    from dreamlab.api.lab import Lab
    from dreamlab.dreamers.task import Answer
    from dreamlab.memory.edits import Edit
    from dreamlab.recipe import Recipe

__all__ = ["Answer", "DreamError", "DreamlabError", "Edit", "Lab", "Recipe", "__version__"]
__version__ = "0.1.0"

# Imported on first use, so that `dreamlab --help` does not wait for DuckDB.
_HOMES = {
    "Answer": "dreamlab.dreamers.task",
    "Edit": "dreamlab.memory.edits",
    "Lab": "dreamlab.api.lab",
    "Recipe": "dreamlab.recipe",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dreamlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
