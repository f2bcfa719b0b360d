"""Reading the text and settings files that people edit, and writing files whole."""

import glob
import os
import re
import shutil
import tempfile
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from dreamlab.errors import InputError, suggest

S = TypeVar("S", bound=msgspec.Struct)

MAX_TEXT_CHARACTERS = 1_000_000
DRAFT = ".dreamlab-draft"
_REPLACE_RETRIES = 20


def read_text(path: Path, exact: bool = False) -> str:
    """`exact` keeps a byte-order mark and the file's own line ends."""
    encoding, newline = ("utf-8", "") if exact else ("utf-8-sig", None)
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            text = file.read(MAX_TEXT_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_CHARACTERS:,} characters.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        fault = str(error)
        if where := re.search(r"at line (\d+),", fault):
            # Quoted, since the fault is often a character that an editor does not show.
            line = text.split("\n")[int(where[1]) - 1]
            fault += f": {line[:80]!r}"
        raise InputError(f"{path} is not valid TOML: {fault}.") from None


def to_settings(data: Mapping[str, Any], kind: type[S], source: object) -> S:
    """`data` as a `kind`, or an error that names the key at fault."""
    try:
        return msgspec.convert(_checked(data, kind, source), kind)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        where = f"{source}, key {key.rstrip('`')!r}" if key else source
        raise InputError(f"{where}: {problem.rstrip('.')}.") from None


def _checked(
    data: Mapping[str, Any], kind: type[msgspec.Struct], source: object, table: str = ""
) -> dict[str, Any]:
    """With known keys only, and each choice in the letter case that the code expects."""
    values = dict(data)
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    for key, value in data.items():
        if key not in types:
            raise InputError(f"{source}: unknown key {table + key!r}. {suggest(key, types)}")
        if isinstance(value, Mapping) and isinstance(types[key], msgspec.StructMeta):
            values[key] = _checked(value, types[key], source, f"{table}{key}.")
        elif isinstance(value, str) and get_origin(types[key]) is Literal:
            values[key] = value.strip().lower()
            if values[key] not in (choices := get_args(types[key])):
                raise InputError(
                    f"{source}, key {table + key!r}: {value!r} is not one of {', '.join(choices)}."
                )
    return values


def path_key(path: Path | str) -> str:
    """As text that can be stored, whatever bytes the name holds."""
    return os.fsencode(path).decode(errors="backslashreplace")


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one. A new file is its owner's alone."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=DRAFT)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        move_over(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that a killed `write_atomically` left. Call it only while no other can be writing."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*{DRAFT}"):
        draft.unlink()


def move_over(draft: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either file open, which soon passes."""
    for _ in range(_REPLACE_RETRIES):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(0.05)
    draft.replace(target)
