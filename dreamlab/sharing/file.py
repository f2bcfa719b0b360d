"""What an experiment's file holds."""

import zipfile
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from dreamlab.errors import InputError
from dreamlab.models.provider import Reply
from dreamlab.scoring.judging import Judgement, Method
from dreamlab.sharing.archive import CONTENTS, MANIFEST, ZIP_FAULTS, read_member, write_members
from dreamlab.store.experiments import Night, Setup
from dreamlab.store.past import ImportedHistory

FORMAT = "dreamlab experiment"
# Raise it when an older dreamlab would misread the file. A field that it can ignore needs none.
VERSION = 1
NOTE_CHARACTERS = 1000

_DEEPEST = 64


class _Header(Struct, frozen=True):
    """What every version of the format begins with."""

    format: str
    version: int


class Manifest(_Header, frozen=True):
    name: str
    note: Annotated[str, Meta(max_length=NOTE_CHARACTERS)]
    exported_at: datetime
    # Of the software that wrote the file.
    versions: dict[str, str]
    bots: list[str]
    histories: bool
    private_text: list[str]


class Run(Struct, frozen=True):
    recipe: str
    cap: int
    repeat: int
    nights: list[Night]


class Subject(Struct, frozen=True):
    """One bot's or room's part of the experiment. Its ids mean something only within it."""

    setup: Setup
    history: ImportedHistory
    runs: list[Run]
    replies: dict[str, Reply]
    # The probe's name, the entry's text, and whether it holds.
    rulings: list[tuple[str, str, bool]]
    judgement: Judgement | None


class Contents(Struct, frozen=True):
    created_at: datetime
    status: Literal["complete", "stopped", "interrupted"]
    error: str | None
    method: Method | None
    subjects: Annotated[list[Subject], Meta(min_length=1)]


def write(path: Path, manifest: Manifest, contents: Contents) -> None:
    members = {
        MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)),
        CONTENTS: msgspec.json.encode(contents),
    }
    write_members(path, members)


def read(path: Path) -> tuple[Manifest, Contents]:
    """Plain values only: nothing that the file names is imported, compiled or called."""
    try:
        with zipfile.ZipFile(path) as archive:
            listed = read_member(path, archive, MANIFEST)
            header = msgspec.json.decode(listed, type=_Header)
            if header.format != FORMAT or header.version < 1:
                raise ValueError("its manifest names another format")
            if header.version > VERSION:
                raise InputError(
                    f"{path} is in version {header.version} of the format, and this dreamlab "
                    f"reads up to {VERSION}. Upgrade dreamlab."
                )
            manifest = msgspec.json.decode(listed, type=Manifest)
            contents = msgspec.json.decode(read_member(path, archive, CONTENTS), type=Contents)
        _check_values(msgspec.to_builtins((manifest, contents), builtin_types=(datetime,)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError:
        raise
    except ZIP_FAULTS as error:
        raise damaged(path, error) from None
    return manifest, contents


def damaged(path: Path, fault: Exception) -> InputError:
    reason = str(fault)[:300].strip('"').rstrip(".") or type(fault).__name__
    return InputError(
        f"{path} is damaged, or is no experiment file: {reason}. Nothing was imported."
    )


def _check_values(value: object, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise ValueError("its values are nested too deeply")
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            _check_values(each, depth + 1)
    elif isinstance(value, datetime) and not value.tzinfo:
        raise ValueError("a time has no zone")
