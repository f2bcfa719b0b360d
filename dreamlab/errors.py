"""The errors that dreamlab raises on purpose. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class DreamlabError(Exception):
    """The base of every error that dreamlab raises on purpose."""


class InputError(DreamlabError, ValueError):
    """An argument, a setting or a file that cannot be used as it is."""


class NotFoundError(DreamlabError, LookupError):
    """No workspace, bot, dream or entry goes by that name."""


class RefusedError(DreamlabError):
    """A change that the rules do not allow. Nothing was changed."""


class BusyError(RefusedError):
    """Another dream or process holds what this one needs."""


class ModelError(DreamlabError):
    """A model could not be reached, or gave no usable reply."""


class CallError(ModelError):
    """A call got no reply at all. With `is_fatal`, as for a wrong key, no other call will."""

    def __init__(self, reason: str, is_fatal: bool = False) -> None:
        super().__init__(reason)
        self.is_fatal = is_fatal


class ComponentError(DreamlabError):
    """A dreamer, a policy or the like raised an exception, or gave an unusable answer."""


class CancelledError(DreamlabError):
    """A person stopped the work."""


class DreamError(DreamlabError):
    """A dream failed and changed nothing. The dream log has it under `dream_id`."""

    def __init__(self, reason: str, dream_id: int = 0) -> None:
        super().__init__(reason)
        self.dream_id = dream_id


class ExportError(DreamlabError):
    """The memory changed, but the files at `export_to` could not follow."""


class StoreError(DreamlabError):
    """The DuckDB file could not be read or written."""


def without_traceback(error: str) -> str:
    """For a list or a notice. A component's error ends with its traceback."""
    return error.partition("\n\nTraceback (most recent call last)")[0]


def closest(typed: str, known: Iterable[str]) -> str | None:
    """The name that was probably meant, whatever its letter case."""
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(typed.lower(), spellings, n=1)
    return spellings[close[0]] if close else None


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one."""
    names = sorted(known)
    if meant := closest(typed, names):
        return f"Did you mean {meant!r}?"
    return f"Choose from: {', '.join(names[:20])}." if names else "There are none yet."
