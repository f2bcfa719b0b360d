"""Which files under a folder are worth opening."""

import os
from collections.abc import Iterator
from pathlib import Path

from dreamlab.errors import InputError

# Wider than what can be read, so that an export in another format is reported, not overlooked.
SUFFIXES = {".json", ".jsonl", ".ndjson", ".zip", ".gz", ".zst", ".db", ".sqlite"}
_PRIVATE = ("*.session.json", "user.json", "users.json", "auth.json", "*credentials.json")
_BOOKKEEPING = ("agent-*.meta.json", "sessions-index.json", "._*")
_TOOL_FOLDERS = {".git", ".ipynb_checkpoints", ".venv", "__MACOSX", "node_modules", "tool-results"}


def log_files(path: Path) -> list[Path]:
    """The file itself, or the candidates under a folder: folder by folder, oldest first.

    A fork is written after its original, so this order leaves shared messages with the original.
    """
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    return sorted(_candidates(path), key=_age_order) if path.is_dir() else [path]


def _candidates(root: Path) -> Iterator[Path]:
    failures: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=failures.append):
        subfolders[:] = set(subfolders) - _TOOL_FOLDERS
        yield from (Path(folder, name) for name in names if _may_be_log(Path(name.lower())))
    # Listed so that reading them reports why they could not be searched.
    yield from (Path(failure.filename) for failure in failures)


def _may_be_log(name: Path) -> bool:
    return name.suffix in SUFFIXES and not any(map(name.match, _PRIVATE + _BOOKKEEPING))


def _age_order(path: Path) -> tuple[Path, int, str]:
    try:
        modified = path.stat().st_mtime_ns
    except OSError:
        modified = 0
    return path.parent, modified, path.name
