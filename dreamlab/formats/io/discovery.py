"""Which files under a folder are worth opening."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch, translate
from pathlib import Path, PurePath

from dreamlab.errors import InputError

# Wider than what can be read, so that an export in another format is reported, not overlooked.
SUFFIXES = {
    *(".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"),
    *(".zip", ".gz", ".zst", ".db", ".sqlite", ".sqlite3"),
}
# A save may be given any name, and a rotated log ends in a number. Their opening decides.
_LOOSE_SUFFIX = re.compile(r"|\.(?:log|txt|\d+)")
_OPENS_LIKE_A_LOG = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)*\{.*"(?:role|messages|conversations?|conversation_history)"\s*:',
    re.DOTALL,
)
_OPENING_BYTES = 4096
_PRIVATE = (
    *("*.session.json", "cookies", "cookies.*", "user.json", "users.json"),
    *("auth.json", "auth-profiles.json", "*credentials.json", "*credentials"),
    *("oauth_creds.json", "google_accounts.json", "mcp-oauth-tokens*.json", "mcp-auth.json"),
)
_PRIVATE_NAME = re.compile("|".join(map(translate, _PRIVATE)))
_BOOKKEEPING = ("agent-*.meta.json", "sessions-index.json", "shared_conversations.json", "._*")
# OpenClaw's snapshots and deleted sessions. A session that was reset is history like any other.
_COPIES = ("*.checkpoint.*.jsonl", "*.jsonl.deleted.*")
_RESET = "*.jsonl.reset.*"
_UNWANTED = re.compile("|".join(map(translate, _PRIVATE + _BOOKKEEPING + _COPIES)))
# What a person uploaded to ChatGPT comes back in the export, under such names.
_UPLOAD = re.compile(r"file-[a-z0-9]{22,24}[-.]|file_[0-9a-f]{32}")
_DATED_NAME = re.compile(r"(?:rollout-)?\d{4}-\d\d-\d\dT")
_TOOL_FOLDERS = {
    *(".git", ".ipynb_checkpoints", ".venv", "__MACOSX", "node_modules"),
    *("tool-results", "file-history"),
}


def log_files(
    path: Path, private: list[Path] | None = None, also: Callable[[Path], object] = lambda _: False
) -> list[Path]:
    """The file itself, or the candidates under a folder: by age, mostly folder by folder.

    A fork is written after its original, so this order leaves shared messages with the original.
    Cookie and account files are left out, and added to `private`. `also` admits other files.
    """
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    if not path.is_dir():
        return [path]
    return sorted(_candidates(path, [] if private is None else private, also), key=_age_order)


def _candidates(root: Path, private: list[Path], also: Callable[[Path], object]) -> Iterator[Path]:
    failures: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=failures.append):
        subfolders[:] = set(subfolders) - _TOOL_FOLDERS
        private += (Path(folder, name) for name in names if _PRIVATE_NAME.match(name.lower()))
        for file in (Path(folder, name) for name in names if not _is_unwanted(name)):
            if may_be_log(PurePath(file.name)) or _opens_like_a_log(file) or also(file):
                yield file
    # Listed so that reading them reports why they could not be searched.
    yield from (Path(failure.filename) for failure in failures)


def may_be_log(path: PurePath) -> bool:
    """Judged by its path within a folder or an archive."""
    if _is_unwanted(path.name) or _TOOL_FOLDERS.intersection(path.parts):
        return False
    return path.suffix.lower() in SUFFIXES or fnmatch(path.name.lower(), _RESET)


def _is_unwanted(name: str) -> bool:
    return bool(_UNWANTED.match(name.lower()) or _UPLOAD.match(name.lower()))


def _opens_like_a_log(file: Path) -> bool:
    if _LOOSE_SUFFIX.fullmatch(file.suffix.lower()) and not _is_unwanted(file.name):
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as opened:
                    return bool(_OPENS_LIKE_A_LOG.match(opened.read(_OPENING_BYTES)))
    return False


def _age_order(path: Path) -> tuple[Path, int, str]:
    # A name that tells when the session began holds across folders, such as Codex's archive.
    if _DATED_NAME.match(path.name):
        return Path(), 0, path.name
    try:
        modified = path.stat().st_mtime_ns
    except OSError:
        modified = 0
    return path.parent, modified, path.name
