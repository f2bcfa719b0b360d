"""Where a memory is kept, and in which format."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dreamlab.errors import InputError, suggest
from dreamlab.files import read_text
from dreamlab.formats.memory_files import lines as plain
from dreamlab.formats.memory_files import typed
from dreamlab.formats.memory_files.lines import MemoryFile
from dreamlab.memory.entries import Line
from dreamlab.records import Kind

MEMORY_FORMATS = ("hexbot", "hermes", "typed")

_MAIN = typed.INDEX
_USER = "USER.md"
_TEXT_SUFFIXES = (".md", ".markdown", ".txt")


class Place(Struct, frozen=True):
    """A file, or a folder: a typed one, or Hermes's with its two files."""

    path: Path
    format: str
    folder: bool = False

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
                if file := self.parse(path, read_text(path)):
                    found.append(file)
                else:
                    others.append(path)
        return found, others

    def unread_user_file(self) -> Path | None:
        file = _named(self.path.parent, _USER)
        return file if not self.folder and file != self.path and file.is_file() else None

    def parse(self, path: Path, text: str) -> MemoryFile | None:
        if self.format == "hexbot":
            return MemoryFile(path, text, plain.read_lines(typed.past_front_matter(text)))
        if self.format == "hermes":
            kind: Kind | None = "user" if _is_named(path, _USER) else None
            lines = plain.read_blocks(typed.past_front_matter(text), kind)
            return MemoryFile(path, text, lines)
        if _is_named(path, _MAIN):
            return MemoryFile(path, text, typed.read_index(text))
        return MemoryFile(path, text, (line,)) if (line := typed.read_entry(text)) else None

    def render(
        self, lines: Sequence[Line], present: Sequence[MemoryFile]
    ) -> dict[Path, str | None]:
        """Each file's new text, or None to remove it, in the order in which to do so."""
        if self.format == "typed":
            if not self.folder:
                raise InputError(f"A typed memory is a folder, and {self.path} is a file in one.")
            taken = [path.name for path in _files_in(self.path)]
            return typed.write(self.path, lines, present, taken)
        if not self.folder:
            write = plain.write_blocks if self.format == "hermes" else plain.write_lines
            return {self.path: write(lines)}
        in_main = {
            line.text for file in present if _is_named(file.path, _MAIN) for line in file.lines
        }
        about_user = [line for line in lines if line.kind == "user" and line.text not in in_main]
        rest = [line for line in lines if line not in about_user]
        return {
            _named(self.path, _MAIN): plain.write_blocks(rest),
            _named(self.path, _USER): plain.write_blocks(about_user),
        }


def locate(path: Path, format: str | None, known: Mapping[Path, str]) -> Place:
    """`known` has the format of each file that was synced before, which its text may not show."""
    if format is not None and format not in MEMORY_FORMATS:
        raise InputError(f"There is no memory format {format!r}. {suggest(format, MEMORY_FORMATS)}")
    # Of a path that is yet to be made, only its name and the format tell.
    names_file = is_text(path) if format == "typed" else path.suffix or format == "hexbot"
    if path.is_dir() or not (path.exists() or path in known or names_file):
        main = _named(path, _MAIN)
        format = format or known.get(main) or _format_of_folder(path)
        return Place(main, format) if format == "hexbot" else Place(path, format, folder=True)
    format = format or known.get(path) or _format_of_file(path)
    if format == "typed" and _is_named(path, _MAIN):
        return Place(path.parent, format, folder=True)
    return Place(path, format)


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
        or plain.SEPARATOR.search(text)
        or typed.read_entry(text)
        or any(line.stamp for line in plain.read_lines(text))
    )


def is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES


def _format_of_folder(folder: Path) -> str:
    if _has_typed_files(folder):
        return "typed"
    for name in (_MAIN, _USER):
        if (file := _named(folder, name)).is_file():
            return _format_of_file(file)
    return _format_by_home(folder) or "typed"


def _format_of_file(file: Path) -> str:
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
    return any(map(typed.linked_file, text.split("\n"))) and not typed.read_index(text)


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
