"""Where a memory is kept, and in which format."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.errors import InputError, suggest
from dreamlab.files import read_text
from dreamlab.formats.memory_files import lines as plain
from dreamlab.formats.memory_files import markdown, markdown_writer, marked_block, typed
from dreamlab.formats.memory_files.pieces import Document, Piece, choose_pieces, line_end_of
from dreamlab.memory.entries import Entry, Line
from dreamlab.records import Kind

MEMORY_FORMATS = ("hexbot", "markdown", "hermes", "typed")

_MAIN = typed.INDEX
_USER = "USER.md"
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_INSTRUCTION_FILES = (
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md"),
    *("gemini.md", "copilot-instructions.md"),
)


class MemoryFile(Struct, frozen=True):
    path: Path
    text: str
    document: Document

    @property
    def lines(self) -> tuple[Line, ...]:
        return self.document.lines


class Place(Struct, frozen=True):
    """A file, or a folder: a typed one, or Hermes's with its two files."""

    path: Path
    format: str
    folder: bool = False
    # Each line is an entry, whatever Markdown makes of it, as Hexbot itself has it.
    by_line: bool = False
    # The bot whose marked block is all that is read and written of the file.
    block: str | None = None

    def covers(self, file: Path) -> bool:
        if not self.folder:
            return file == self.path
        if file.parent != self.path or file.name.startswith("."):
            return False
        if self.format == "typed":
            return file.suffix.lower() == ".md"
        return _is_named(file, _MAIN) or _is_named(file, _USER)

    def read(self) -> tuple[list[MemoryFile], list[Path]]:
        """The memory files that exist, and the Markdown files beside them that hold no entry."""
        found, others = [], []
        for path in filter(self.covers, _files_in(self.path) if self.folder else [self.path]):
            if path.is_file() if self.folder else path.exists():
                if file := self.parse(path, read_text(path, exact=True)):
                    found.append(file)
                else:
                    others.append(path)
        return found, others

    def unread_user_file(self) -> Path | None:
        file = _named(self.path.parent, _USER)
        return file if not self.folder and file != self.path and file.is_file() else None

    def parse(self, path: Path, text: str) -> MemoryFile | None:
        inner = marked_block.inside(path, text, self.block) if self.block else text
        document = Document.of(inner or "", partial(self._split, path))
        if self.block:
            document = replace(document, line_end=line_end_of(text), final_line_end=True)
        is_other_markdown = self._is_entry_file(path) and not document.lines
        return None if is_other_markdown else MemoryFile(path, text, document)

    def as_read(self, path: Path, document: Document, text: str) -> Document:
        """The document that gives `text`, with each entry as a later reading will find it."""
        file = self.parse(path, text)
        found = [piece for piece in file.document.pieces if piece.line] if file else []
        if len(found) != len(document.lines):
            return document
        pieces = list(document.pieces)
        shown = (at for at, piece in enumerate(pieces) if piece.shows_entry)
        for at, read in zip(shown, found, strict=True):
            pieces[at] = replace(pieces[at], line=read.line, section=read.section)
        return document.holding(pieces)

    def text_of(self, path: Path, document: Document, present: str | None) -> str | None:
        """What the file is to hold, or None if there is to be no file."""
        if self.block:
            return marked_block.with_block(path, present or "", self.block, str(document))
        if self._is_entry_file(path):
            return str(document) if document.lines else None
        is_needless_index = self.format == "typed" and present is None and not str(document)
        return None if is_needless_index else str(document)

    def write(
        self,
        documents: Mapping[Path, Document],
        entries: Sequence[Entry],
        elsewhere: Iterable[Document] = (),
    ) -> dict[Path, Document]:
        """The documents with these entries. Code blocks keep the rows they have `elsewhere`."""
        chosen = dict(zip(documents, choose_pieces([*documents.values()], entries), strict=True))
        if self.format == "typed":
            if not self.folder:
                raise InputError(f"A typed memory is a folder, and {self.path} is a file in one.")
            taken = [path.name for path in _files_in(self.path)]
            return typed.write(_named(self.path, _MAIN), documents, chosen, entries, taken)
        shares = self._shares(chosen, entries) if self.folder else {self.path: entries}
        written = {}
        for path, share in shares.items():
            document = documents.get(path, Document(final_line_end=bool(self.block)))
            own = chosen.get(path, {})
            if self.format == "hermes" or self.by_line:
                separator = "§" if self.format == "hermes" else ""
                written[path] = plain.write(document, own, share, separator)
            else:
                code = markdown_writer.code_blocks(elsewhere)
                written[path] = markdown_writer.write(document, own, share, code, bool(self.block))
        return written

    def _shares(
        self, chosen: Mapping[Path, Mapping[int, Entry]], entries: Sequence[Entry]
    ) -> Mapping[Path, Sequence[Entry]]:
        """Which of Hermes's two files has each entry. One that has a file stays there."""
        main, user = _named(self.path, _MAIN), _named(self.path, _USER)
        homes = {entry.id: path for path, each in chosen.items() for entry in each.values()}
        shares: dict[Path, list[Entry]] = {path: [] for path in (main, user, *chosen)}
        for entry in entries:
            shares[homes.get(entry.id, user if entry.kind == "user" else main)].append(entry)
        return shares

    def _split(self, path: Path, text: str) -> Iterable[Piece]:
        if self.format == "hermes":
            kind: Kind | None = "user" if _is_named(path, _USER) else None
            return plain.split_blocks(text, kind)
        if self._is_entry_file(path):
            return typed.split_entry(text)
        pieces = plain.split_lines(text) if self.by_line else markdown.split(text)
        return typed.as_index(pieces, self.by_line) if self.format == "typed" else pieces

    def _is_entry_file(self, path: Path) -> bool:
        return self.format == "typed" and not _is_named(path, _MAIN)


def locate(path: Path, format: str | None, known: Mapping[Path, str]) -> Place:
    """`known` has the format of each file that was synced before, which its text may not show."""
    if format is not None and format not in MEMORY_FORMATS:
        raise InputError(f"There is no memory format {format!r}. {suggest(format, MEMORY_FORMATS)}")
    format = "hexbot" if format == "markdown" else format
    # Of a path that is yet to be made, only its name and the format tell.
    names_file = is_text(path) if format == "typed" else path.suffix or format == "hexbot"
    if path.is_dir() or not (path.exists() or path in known or names_file):
        main = _named(path, _MAIN)
        format = format or known.get(main) or _format_of_folder(path)
        if format != "hexbot":
            return Place(path, format, folder=True)
        path = main
    format = format or known.get(path) or _format_of_file(path)
    if format == "typed" and _is_named(path, _MAIN):
        return Place(path.parent, format, folder=True)
    return Place(path, format, by_line=format == _format_by_home(path.parent) == "hexbot")


def holds_memory(path: Path) -> bool:
    """Any text would pass for a memory, so this goes by names, separators and stamps."""
    if path.is_dir():
        return _has_typed_files(path) or any(_named(path, n).is_file() for n in (_MAIN, _USER))
    if not is_text(path):
        return False
    text = _peek(path)
    return bool(
        "memor" in path.name.lower()
        or _is_named(path, _USER)
        or is_instruction_file(path)
        or plain.SEPARATOR.search(text)
        or typed.read_entry(text)
        or any(line.stamp for line in plain.read_lines(text))
    )


def is_text(path: Path) -> bool:
    return is_markdown(path) or path.suffix.lower() == ".txt"


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN_SUFFIXES


def is_instruction_file(path: Path) -> bool:
    """One that people write for their agents, and in which a memory is only a guest."""
    return path.name.lower() in _INSTRUCTION_FILES


def _format_of_folder(folder: Path) -> str:
    if _has_typed_files(folder):
        return "typed"
    for name in (_MAIN, _USER):
        if (file := _named(folder, name)).is_file():
            return _format_of_file(file)
    return _format_by_home(folder) or "typed"


def _format_of_file(file: Path) -> str:
    if is_instruction_file(file):
        return "hexbot"
    text = _peek(file)
    if _is_named(file, _MAIN):
        if _has_typed_files(file.parent) or _is_index(text):
            return "typed"
    elif typed.read_entry(text):
        return "typed"
    return _format_by_home(file.parent) or ("hermes" if plain.SEPARATOR.search(text) else "hexbot")


def _format_by_home(folder: Path) -> str | None:
    """A Hermes file of one entry has no separator, and Hexbot's may have some left over."""
    if folder.name != "memories":
        return None
    if any((home / "hexbot.db").is_file() for home in folder.parents[2:3]):
        return "hexbot"
    beside = (_named(folder, _USER), folder.parent / "state.db")
    return "hermes" if ".hermes" in folder.parts or any(map(Path.is_file, beside)) else None


def _is_index(text: str) -> bool:
    pieces = list(typed.as_index(plain.split_lines(text), by_line=True))
    return any(piece.link for piece in pieces) and not any(piece.line for piece in pieces)


def _has_typed_files(folder: Path) -> bool:
    files = (file for file in _files_in(folder) if file.suffix.lower() == ".md")
    return any((line := typed.read_entry(_peek(file))) and line.kind for file in files)


def _peek(file: Path) -> str:
    """Whatever is wrong with the file is reported when it is read in earnest."""
    with suppress(InputError):
        return read_text(file) if file.is_file() else ""
    return ""


def _files_in(folder: Path) -> list[Path]:
    _, _, names = next(os.walk(folder), ("", [], []))
    return [folder / name for name in sorted(names)]


def _is_named(file: Path, name: str) -> bool:
    return file.name.lower() == name.lower()


def _named(folder: Path, name: str) -> Path:
    return next((file for file in _files_in(folder) if _is_named(file, name)), folder / name)
