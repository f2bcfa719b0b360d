"""When a memory and its files meet: on an import, on an export, and after every change."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dreamlab.errors import DreamlabError, ExportError, InputError, RefusedError
from dreamlab.exporting import state, sync
from dreamlab.formats.memory_files import MemoryFile, Place
from dreamlab.store import dreams, owners
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.runtime import Runtime
from dreamlab.store.versions import Version

log = logging.getLogger("dreamlab")

_NOT_EXPORTED = "The memory was not exported."


def find_place(runtime: Runtime, owner_id: int | None, path: Path, format: str | None) -> Place:
    """The format `markdown` reads the whole file by its structure, however it was read before."""
    with runtime.store.read() as db:
        place = state.find_place(db, owner_id, path, format)
    return replace(place, by_line=False, block=None) if format == "markdown" else place


def take_in(
    runtime: Runtime, owner_id: int, place: Place, files: Sequence[MemoryFile]
) -> tuple[Version, Version]:
    with runtime.store.write() as db:
        return sync.take_in(db, runtime.workspace, owner_id, place, files, runtime.now())


def take_in_edits(runtime: Runtime, owner_id: int) -> None:
    """Before a dream, so that it sees what the agent wrote, and undoing it keeps that."""
    if not (target := _export_to(runtime, owner_id)):
        return
    # The export after the dream meets the same fault, and reports it.
    with suppress(InputError, RefusedError, OSError):
        sync.take_in_edits(runtime.store, runtime.workspace, owner_id, target, runtime.now())


def export(runtime: Runtime, owner_id: int, path: Path, format: str | None = None) -> Path:
    """Returns the file or the folder that now holds the memory."""
    done = sync.export(runtime.store, runtime.workspace, owner_id, path, format, runtime.now())
    if _export_to(runtime, owner_id) not in (None, done.path):
        # What was merged from these files is a change like any other.
        export_changes(runtime, owner_id)
    return done.path


def export_changes(runtime: Runtime, owner_id: int) -> tuple[str, ...]:
    """Export to `export_to`, if it is set. Returns the warnings, which are logged too."""
    if not (target := _export_to(runtime, owner_id)):
        return ()
    try:
        done = sync.export(runtime.store, runtime.workspace, owner_id, target, None, runtime.now())
    except sync.CopiedWorkspaceError as refusal:
        log.warning("%s", refusal)
        return (str(refusal),)
    except (DreamlabError, OSError) as error:
        raise ExportError(f"{_NOT_EXPORTED} {error} The change is saved in dreamlab.") from None
    return done.warnings


def export_after(runtime: Runtime, dream: DreamRecord) -> DreamRecord:
    """The dream is committed by now, so an export that fails becomes its warning."""
    if dream.status != "complete":
        return dream
    try:
        warnings = export_changes(runtime, dream.owner_id)
    except ExportError as error:
        warnings = (str(error),)
        log.warning("%s", error)
    if warnings:
        dream = replace(dream, warning=" ".join(filter(None, (dream.warning, *warnings))))
        with runtime.store.write() as db:
            dreams.mark(db, dream.id, dream.status, warning=dream.warning)
    return dream


def tells_of_failed_export(warning: str | None) -> bool:
    return _NOT_EXPORTED in (warning or "")


def _export_to(runtime: Runtime, owner_id: int) -> Path | None:
    with runtime.store.read() as db:
        target = owners.get(db, owner_id).profile.export_to
    return Path(target) if target else None
