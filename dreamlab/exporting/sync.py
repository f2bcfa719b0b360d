"""Reading a memory's files, and writing them so that nobody's words are lost."""

import logging
import shlex
import shutil
import stat
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError, RefusedError
from dreamlab.exporting import state
from dreamlab.exporting.limits import over_limits
from dreamlab.exporting.merge import merge
from dreamlab.exporting.state import Synced
from dreamlab.files import remove_drafts, write_atomically
from dreamlab.formats.memory_files import (
    MemoryFile,
    Place,
    is_instruction_file,
    is_markdown,
    is_text,
    marked_block,
)
from dreamlab.formats.memory_files.pieces import Document
from dreamlab.memory.entries import Memory
from dreamlab.store import locks, owners, versions
from dreamlab.store.database import Store
from dreamlab.store.owners import Owner
from dreamlab.store.session import Session
from dreamlab.store.versions import Version
from dreamlab.workspace import Workspace

log = logging.getLogger("dreamlab")


class CopiedWorkspaceError(RefusedError):
    """The files are those of the workspace that this one was copied from."""


class Exported(Struct, frozen=True):
    """The file or the folder that holds the memory, and where it is too long for its reader."""

    path: Path
    warnings: tuple[str, ...]


def read_place(place: Place) -> tuple[list[MemoryFile], list[Path]]:
    """Like `Place.read`, for a memory that must be there: a missing file never empties one."""
    files, others = place.read()
    if not _holds_memory(place, files):
        cause = "holds no memory" if place.path.exists() else "does not exist"
        raise InputError(f"Cannot read {place.path}: it {cause}. Check the path and the format.")
    if len(files) == 1 and not files[0].lines and any(p.link for p in files[0].document.pieces):
        raise InputError(
            f"{files[0].path} is only an index. The files it links to must be beside it, "
            "each with a `type` in its front matter."
        )
    return files, others


def take_in(
    db: Session,
    workspace: Workspace,
    owner_id: int,
    place: Place,
    files: Sequence[MemoryFile],
    now: datetime,
) -> tuple[Version, Version]:
    """Take over what changed in the files since the last sync, even past the cap."""
    before = after = versions.latest(db, owner_id)
    memory, synced = merge(before.memory, place, state.load(db, owner_id, place, files), files)
    if memory.entries != before.memory.entries:
        after = versions.add(db, owner_id, before, memory, "import", now)
    state.save(db, owner_id, place, synced)
    if not state.other_writer(db, owner_id, place, workspace):
        state.claim(db, owner_id, place.path, workspace)
    return before, after


def take_in_edits(
    store: Store, workspace: Workspace, owner_id: int, path: Path, now: datetime
) -> None:
    """The first half of an export, for files that were synced before."""
    with locks.file_lock(workspace.locks / "export"), store.write() as db:
        place = state.find_place(db, owner_id, path, None)
        if state.load(db, owner_id, place) and not state.other_writer(
            db, owner_id, place, workspace
        ):
            files, _ = read_place(place)
            if not _all_blank(files):
                _warn_of_loss(place, *take_in(db, workspace, owner_id, place, files, now))


def _warn_of_loss(place: Place, before: Version, after: Version) -> None:
    """An older copy of the file, as a checkout leaves it, looks like a wish to forget."""
    had, has = len(before.memory.entries), len(after.memory.entries)
    if had - has > max(has, 2):
        log.warning(
            "%s has lost entries since the last export, so the memory went from %d to %d. "
            "To undo this, restore with --version %d.",
            place.path,
            had,
            has,
            before.number,
        )


def export(
    store: Store, workspace: Workspace, owner_id: int, path: Path, format: str | None, now: datetime
) -> Exported:
    refuse_in_job()
    with locks.file_lock(workspace.locks / "export"):
        with store.write() as db:
            owner = owners.get(db, owner_id)
            place, present = _open(db, workspace, owner, path, format)
            _take_in_first(db, workspace, owner, place, present, now)
            before = {file.path: file.text for file in present}
            old = state.load(db, owner_id, place, present)
            new, texts = _plan(db, owner_id, place, old, present)
            changes = {file: text for file, text in texts.items() if text != before.get(file)}
            blank = Synced.of(place, Document(), None)
            coming = {file: replace(old.get(file, blank), coming=new[file]) for file in changes}
            state.save(db, owner_id, place, new | coming)
        for file in old.keys() | new.keys():
            remove_drafts(file.resolve())
        if changes:
            if place.read()[0] != present:
                raise RefusedError(f"{place.path} is being edited right now. Export again.")
            _keep_copies([file for file in changes if file in before], workspace, owner_id, now)
            _write(changes, old)
            with store.write() as db:
                state.save(db, owner_id, place, new)
    warnings = tuple(over_limits(place, texts))
    for warning in warnings:
        log.warning("%s", warning)
    return Exported(place.path, warnings)


def _open(
    db: Session, workspace: Workspace, owner: Owner, path: Path, format: str | None
) -> tuple[Place, list[MemoryFile]]:
    """Where to write, and what is there now."""
    place = state.find_place(db, owner.id, path, format)
    if not (format or place.folder or is_text(place.path) or place.path.exists()):
        raise InputError(
            f"Cannot tell what to write as {path.name!r}. End it with .md for the memory, or "
            "with .parquet or .csv for a frame; or name the format."
        )
    is_regular = place.path.is_dir() if place.folder else place.path.is_file()
    if place.path.exists() and not is_regular:
        raise InputError(f"{place.path} is not a regular file. Name a file or a folder.")
    where, bot = shlex.quote(str(place.path)), shlex.quote(owner.name)
    if original := state.other_writer(db, owner.id, place, workspace):
        raise CopiedWorkspaceError(
            f"This workspace is a copy of {original}, and leaves {place.path} to that one. "
            f"To write it from here, run `dreamlab bots {bot} --export-to {where}`."
        )
    present = place.read()[0]
    if state.load(db, owner.id, place):
        return place, present
    memory = versions.latest(db, owner.id).memory
    is_foreign = not (_all_blank(present) or _spell_out(present, memory))
    if (
        place.format == "hexbot"
        and not place.by_line
        and (is_markdown(place.path) or is_instruction_file(path))
    ):
        has_block = any(marked_block.inside(f.path, f.text, owner.name) for f in present)
        if is_foreign or has_block or is_instruction_file(path):
            place = replace(place, block=owner.name)
            return place, place.read()[0]
    if is_foreign:
        way_in = "import {} --bot {}" if owner.kind == "bot" else "memory --set {} --room {}"
        raise RefusedError(
            f"{place.path} was never synced, so nothing was written. Take it in with "
            f"`dreamlab {way_in.format(where, bot)}`, or move it away; then export again."
        )
    return place, present


def _spell_out(files: Sequence[MemoryFile], memory: Memory) -> bool:
    """Whether the files hold this memory and no more, so that they can be taken for its own."""
    lines = sorted(str(line) for file in files for line in file.lines)
    return bool(lines) and lines == sorted(map(str, memory.entries))


def _all_blank(files: Sequence[MemoryFile]) -> bool:
    """As an agent leaves them that fails while it writes. That is no reason to forget it all."""
    return not any(file.text.strip() for file in files)


def _holds_memory(place: Place, files: Sequence[MemoryFile]) -> bool:
    if place.block:
        return any(marked_block.inside(f.path, f.text, place.block) is not None for f in files)
    return bool(files)


def _take_in_first(
    db: Session,
    workspace: Workspace,
    owner: Owner,
    place: Place,
    present: Sequence[MemoryFile],
    now: datetime,
) -> None:
    """Files that are all gone or blank are written anew, as are those that change their format."""
    synced = state.load(db, owner.id, place, present)
    if any(mark.format != place.format for mark in synced.values()):
        known = {path: mark.fingerprint for path, mark in synced.items()}
        if any(known.get(file.path) != state.fingerprint(file.text) for file in present):
            raise RefusedError(
                f"{place.path} is in another format, and may have been edited. "
                "Export without a format first."
            )
        state.save(db, owner.id, place, {})
    elif _holds_memory(place, present) and not _all_blank(present):
        _warn_of_loss(place, *take_in(db, workspace, owner.id, place, present, now))
    elif not all(mark.document for mark in synced.values()):
        state.save(db, owner.id, place, {})
    state.claim(db, owner.id, place.path, workspace)


def _plan(
    db: Session,
    owner_id: int,
    place: Place,
    synced: Mapping[Path, Synced],
    present: Sequence[MemoryFile],
) -> tuple[dict[Path, Synced], dict[Path, str | None]]:
    """Each file's next state, and its text or None for no file, in the order to write them."""
    files = {file.path: file for file in present}
    documents = {path: file.document.holding(()) for path, file in files.items()}
    # A first export that was killed leaves a void mark, which knows nothing of the file's layout.
    documents |= {path: m.document for path, m in synced.items() if m.document and not m.is_void}
    entries = versions.latest(db, owner_id).memory.entries
    marks, texts = {}, {}
    for path, document in place.write(documents, entries, state.documents(db, owner_id)).items():
        texts[path] = text = place.text_of(
            path, document, files[path].text if path in files else None
        )
        if text is not None and (path not in files or text != files[path].text):
            document = place.as_read(path, document, text)
        marks[path] = Synced.of(place, document, text)
        if text is None and path in synced:
            mode = stat.S_IMODE(path.stat().st_mode) if path in files else synced[path].mode
            marks[path] = replace(marks[path], mode=mode)
    # No row of an index is ever without its file.
    return marks, dict(sorted(texts.items(), key=lambda each: each[1] is None))


def _keep_copies(files: Sequence[Path], workspace: Workspace, owner_id: int, now: datetime) -> None:
    if not files:
        return
    parent, name = (
        workspace.replaced_of(owner_id),
        f"{now.astimezone(workspace.zone):%Y%m%d-%H%M%S}",
    )
    folders = (parent / (f"{name}-{n}" if n > 1 else name) for n in count(1))
    folder = next(each for each in folders if not each.exists())
    try:
        parent.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder)
    except OSError as error:
        raise InputError(
            f"Cannot keep a copy in {folder}, so nothing was written: {error.strerror}."
        ) from None


def _write(changes: Mapping[Path, str | None], synced: Mapping[Path, Synced]) -> None:
    for file, text in changes.items():
        try:
            if text is None:
                file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file.resolve(), text)
            if file in synced and (mode := synced[file].mode):
                file.chmod(mode)
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error.strerror}.") from None
