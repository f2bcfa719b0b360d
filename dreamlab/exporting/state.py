"""What each memory file held when a bot last read or wrote it, and which workspace writes it."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.files import path_key
from dreamlab.formats.memory_files import MemoryFile, Place, locate
from dreamlab.formats.memory_files.pieces import Document, Piece
from dreamlab.memory.entries import Line, Memory
from dreamlab.memory.merging import paired
from dreamlab.store import marks
from dreamlab.store.session import Session
from dreamlab.workspace import Workspace


class Synced(Struct, frozen=True, omit_defaults=True):
    format: str
    # The first release kept only these, and read a file line by line.
    lines: tuple[Line, ...] = ()
    by_line: bool = True
    block: str | None = None
    document: Document | None = None
    # Of the file's text. None stands for no file.
    fingerprint: str | None = None
    # The permissions of a file that an export removed, for when it comes back.
    mode: int | None = None
    # What an export is about to write, so that a killed one does not pass for someone's edit.
    coming: "Synced | None" = None

    @classmethod
    def of(cls, place: Place, document: Document, text: str | None) -> "Synced":
        return cls(place.format, (), place.by_line, place.block, document, fingerprint(text))

    @property
    def is_void(self) -> bool:
        """There is no file, and nothing of one to bring back."""
        is_empty = self.document is not None and not self.document.pieces
        return is_empty and not (self.fingerprint or self.coming)

    def describes(self, place: Place, file: MemoryFile) -> bool:
        read_alike = self.format == place.format and self.by_line == place.by_line
        return (
            read_alike and self.block == place.block and self.fingerprint == fingerprint(file.text)
        )

    def linked_to(self, memory: Memory) -> Document:
        """Its document. Where it has only lines, each stands for the entry of the same text."""
        if self.document:
            return self.document
        pairs = paired(self.lines, [*map(Line.of, memory.entries)], lambda line: line.text)
        return Document(
            tuple(
                Piece("", line, id=memory.entries[pairs[at]].id if at in pairs else 0, synced=line)
                for at, line in enumerate(self.lines)
            )
        )


def fingerprint(text: str | None) -> str | None:
    return None if text is None else sha256(text.encode()).hexdigest()


def find_place(db: Session, owner_id: int | None, path: Path, format: str | None) -> Place:
    """A file is read in the way that it was last time."""
    synced = _every(db, owner_id) if owner_id else {}
    path = path.expanduser()
    # A pipe has no path to resolve.
    path = path if path.is_fifo() else path.resolve()
    place = locate(path, format, {file: mark.format for file, mark in synced.items()})
    for mark in _covered(synced, place).values():
        if mark.format == place.format:
            return replace(place, by_line=mark.by_line, block=mark.block)
    return place


def load(
    db: Session, owner_id: int, place: Place, present: Sequence[MemoryFile] = ()
) -> dict[Path, Synced]:
    files = {Path(path_key(file.path)): file for file in present}
    synced = {}
    for path, mark in _covered(_every(db, owner_id), place).items():
        file = files.get(path)
        if mark.coming and mark.coming.fingerprint == fingerprint(file.text if file else None):
            mark = mark.coming
        synced[file.path if file else path] = replace(mark, coming=None)
    return synced


def save(db: Session, owner_id: int, place: Place, synced: Mapping[Path, Synced]) -> None:
    old = {str(path): mark for path, mark in _covered(_every(db, owner_id), place).items()}
    new = {path_key(path): mark for path, mark in synced.items() if not mark.is_void}
    marks.remove(db, owner_id, "memory", old.keys() - new.keys())
    marks.put(db, owner_id, "memory", {key: new[key] for key in new if new[key] != old.get(key)})


def last_lines(db: Session, owner_id: int, place: Place) -> list[Line]:
    synced = load(db, owner_id, place).values()
    return [line for mark in synced for line in (mark.document or mark).lines]


def documents(db: Session, owner_id: int) -> Iterator[Document]:
    return (mark.document for mark in _every(db, owner_id).values() if mark.document)


def claim(db: Session, owner_id: int, path: Path, workspace: Workspace) -> None:
    """From now on it is this workspace that writes there, and no copy of it."""
    place = find_place(db, owner_id, path, None)
    keys = {path_key(place.path), *_claims(db, owner_id, place)}
    marks.put(db, owner_id, "export", dict.fromkeys(keys, path_key(workspace.home)))


def other_writer(db: Session, owner_id: int, place: Place, workspace: Workspace) -> Path | None:
    """The workspace that this is a copy of, if that one synced the place. None if it was moved."""
    homes = (Workspace(Path(home)) for home in _claims(db, owner_id, place).values())
    others = (each.home for each in homes if each.exists)
    return next((home for home in others if not home.samefile(workspace.home)), None)


def _claims(db: Session, owner_id: int, place: Place) -> dict[str, str]:
    """On the place itself, on a file of it, or on the folder that it is a file of."""
    keyed = replace(place, path=Path(path_key(place.path)))
    return {
        key: home
        for key, home in marks.get(db, owner_id, "export", str).items()
        if Path(key) == keyed.path
        or keyed.covers(Path(key))
        or (Place(Path(key), place.format, folder=True).covers(keyed.path))
    }


def _every(db: Session, owner_id: int) -> dict[Path, Synced]:
    """In the order of their names, as the files are read."""
    synced = marks.get(db, owner_id, "memory", Synced)
    return {Path(key): synced[key] for key in sorted(synced)}


def _covered(synced: Mapping[Path, Synced], place: Place) -> dict[Path, Synced]:
    keyed = replace(place, path=Path(path_key(place.path)))
    return {path: mark for path, mark in synced.items() if keyed.covers(path)}
