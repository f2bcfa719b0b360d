"""A memory and the files in which another agent keeps it.

Each file has a mark of what it held when it was last read or written. An import takes over only
what differs from that, and an export refuses if anything does.
"""

import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.binding import refuse_in_job
from dreamlab.dreaming.revising import revise
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import DreamlabError, InputError, RefusedError
from dreamlab.files import path_key, write_atomically
from dreamlab.formats.memory_files import MemoryFile, Place, is_text, locate
from dreamlab.memory.entries import Line
from dreamlab.memory.merging import as_memory, merged
from dreamlab.store import dreams, locks, marks, owners, versions
from dreamlab.store.dreams import DreamRecord
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session
from dreamlab.store.versions import Version

log = logging.getLogger("dreamlab")


class Synced(Struct, frozen=True):
    format: str
    lines: tuple[Line, ...]
    # None stands for no file. An export that has not finished leaves the old state and the new.
    fingerprints: tuple[str | None, ...]


def find_place(runtime: Runtime, owner_id: int | None, path: Path, format: str | None) -> Place:
    with runtime.store.read() as db:
        synced = marks.get(db, owner_id, "memory", Synced) if owner_id else {}
    path = path.expanduser()
    # A pipe has no path to resolve.
    path = path if path.is_fifo() else path.resolve()
    return locate(path, format, {Path(key): mark.format for key, mark in synced.items()})


def read_place(place: Place) -> tuple[list[MemoryFile], list[Path]]:
    """Like `Place.read`, for a memory that must be there: a missing file never empties one."""
    files, others = place.read()
    if not files:
        cause = "holds no memory" if place.path.exists() else "does not exist"
        raise InputError(f"Cannot read {place.path}: it {cause}. Check the path and the format.")
    if place.format == "typed" and len(files) == 1 and "](" in files[0].text and not files[0].lines:
        raise InputError(
            f"{files[0].path} is only an index. The files it links to must be beside it, "
            "each with a `type` in its front matter."
        )
    return files, others


def last_synced(db: Session, owner_id: int, place: Place) -> list[Line]:
    return [line for mark in _marks(db, owner_id, place).values() for line in mark.lines]


def remember(db: Session, owner_id: int, place: Place, files: Sequence[MemoryFile]) -> None:
    old = _marks(db, owner_id, place)
    new = {path_key(f.path): Synced(place.format, f.lines, (f.fingerprint,)) for f in files}
    if new != old:
        marks.remove(db, owner_id, "memory", old)
        marks.put(db, owner_id, "memory", new)


def take_in(
    runtime: Runtime, owner_id: int, place: Place, files: Sequence[MemoryFile]
) -> tuple[Version, Version]:
    """Take over what changed in the files since the last sync."""
    theirs = [line for file in files for line in file.lines]
    with runtime.store.write() as db:
        base = last_synced(db, owner_id, place)
        remember(db, owner_id, place, files)
        return revise(
            runtime, owner_id, "import", lambda ours: as_memory(merged(ours, base, theirs), ours)
        )


def replace_with(runtime: Runtime, owner_id: int, path: Path) -> tuple[Version, Version]:
    place = find_place(runtime, owner_id, path, None)
    files, others = read_place(place)
    lines = [line for file in files for line in file.lines]
    with runtime.store.write() as db:
        step = revise(runtime, owner_id, "user", lambda ours: as_memory(lines, ours))
        remember(db, owner_id, place, files)
    for other in others:
        log.warning("Left out %r, which has no front matter with a type.", other.name)
    return step


def export(runtime: Runtime, owner_id: int, path: Path, format: str | None = None) -> Path:
    """Returns the file or the folder that now holds the memory."""
    refuse_in_job()
    with locks.file_lock(runtime.workspace.locks / "export"):
        place = find_place(runtime, owner_id, path, format)
        if not (format or place.folder or is_text(place.path) or place.path.exists()):
            raise InputError(
                f"Cannot tell what to write as {path.name!r}. End it with .md for the memory, or "
                "with .parquet or .csv for a frame; or name the format."
            )
        is_regular = place.path.is_dir() if place.folder else place.path.is_file()
        if place.path.exists() and not is_regular:
            raise InputError(f"{place.path} is not a regular file. Name a file or a folder.")
        with runtime.store.write() as db:
            present, _ = place.read()
            lines = list(map(Line.of, versions.latest(db, owner_id).memory.entries))
            changes = place.render(lines, present)
            before = {file.path: file for file in present}
            after = before | {
                file: None if text is None else place.parse(file, text)
                for file, text in changes.items()
            }
            _refuse_outside_edits(db, owners.get(db, owner_id), place, before, after)
            _announce(db, owner_id, place, before, after)
        if place.read()[0] != present:
            raise RefusedError(f"{place.path} is being edited right now. Export again.")
        _write({f: text for f, text in changes.items() if after[f] != before.get(f)})
        with runtime.store.write() as db:
            remember(db, owner_id, place, list(filter(None, after.values())))
    return place.path


def export_after(runtime: Runtime, dream: DreamRecord) -> DreamRecord:
    """The dream is committed by now, so an export that fails becomes its warning."""
    if dream.status != "complete":
        return dream
    with runtime.store.read() as db:
        target = owners.get(db, dream.owner_id).profile.export_to
    try:
        if target:
            export(runtime, dream.owner_id, Path(target))
    except (DreamlabError, OSError) as error:
        dream = replace(dream, warning=f"The memory was not exported. {error}")
        log.warning(dream.warning)
        with runtime.store.write() as db:
            dreams.mark(db, dream.id, dream.status, warning=dream.warning)
    return dream


def _marks(db: Session, owner_id: int, place: Place) -> dict[str, Synced]:
    """In the order of their names, as the files are read."""
    synced = marks.get(db, owner_id, "memory", Synced)
    keyed = replace(place, path=Path(path_key(place.path)))
    return {key: synced[key] for key in sorted(synced) if keyed.covers(Path(key))}


def _refuse_outside_edits(
    db: Session,
    owner: Owner,
    place: Place,
    before: Mapping[Path, MemoryFile],
    after: Mapping[Path, MemoryFile | None],
) -> None:
    if not before:
        return
    synced = _marks(db, owner.id, place)
    found = {path_key(path): file for path, file in before.items()}
    for key in (*found, *synced):
        file, mark = found.get(key), synced.get(key)
        if mark and _fingerprint(file) in mark.fingerprints:
            continue
        if file and not mark and (not file.text.strip() or before == after):
            continue
        deed = "changed" if file else "removed"
        problem = f"was {deed} outside since the last sync" if mark else "was never synced"
        way_in = "import {} --bot {}" if owner.kind == "bot" else "memory --set {} --room {}"
        command = way_in.format(shlex.quote(str(place.path)), shlex.quote(owner.name))
        raise RefusedError(
            f"{key} {problem}, so nothing was written. Take it in with `dreamlab {command}`, "
            "or move it away; then export again."
        )


def _announce(
    db: Session,
    owner_id: int,
    place: Place,
    before: Mapping[Path, MemoryFile],
    after: Mapping[Path, MemoryFile | None],
) -> None:
    """So that what a killed export leaves behind does not pass for someone else's edit."""
    marks.remove(db, owner_id, "memory", _marks(db, owner_id, place))
    coming = {}
    for path, new in after.items():
        old = before.get(path)
        states = (_fingerprint(old), _fingerprint(new))
        coming[path_key(path)] = Synced(place.format, old.lines if old else (), states)
    marks.put(db, owner_id, "memory", coming)


def _fingerprint(file: MemoryFile | None) -> str | None:
    return file.fingerprint if file else None


def _write(changes: Mapping[Path, str | None]) -> None:
    for file, text in changes.items():
        try:
            if text is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file.resolve(), text)
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error.strerror}.") from None
