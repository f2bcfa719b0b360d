"""Readers that are plain functions: a path in, the rows of a table of messages out.

A reader runs on every import, even of an unchanged file, and gets an archive as it is. Other texts
for the same times replace the stored ones, and rows that it no longer gives stay. If it raises,
nothing of that file is stored or withdrawn.
"""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import Any

from dreamlab import components
from dreamlab.errors import DreamlabError
from dreamlab.files import path_key
from dreamlab.formats.io.archives import Unpacker
from dreamlab.formats.io.frames import rows_source
from dreamlab.formats.io.source import UNREADABLE, Skip, Source
from dreamlab.formats.reading import FORMATS, Reading
from dreamlab.records import Log


class Readers:
    """Chooses the function for a file: the one named as `format`, or an installed one.

    A fault of an installed reader goes to `skipped`, so that it stops no other format.
    """

    def __init__(self, format: str | None, skipped: list[Skip]) -> None:
        self._skipped = skipped
        self._functions: dict[str, components.Function] = {}
        self._chosen: dict[Path, str | None] = {}
        self.named = format
        if format:
            self._functions[format] = components.find("reader", format)

    def load_installed(self) -> None:
        for name in sorted({*components.names("reader")} - {*FORMATS}):
            try:
                self._functions[name] = components.find("reader", name)
            except DreamlabError as error:
                self._skipped.append(Skip(name, None, path_key(str(error))))

    def choose(self, path: Path) -> str | None:
        """The name of the reader that takes this file, if any does."""
        if self._functions and path not in self._chosen:
            takers = (name for name in self._functions if self._recognises(name, path))
            self._chosen[path] = next(takers, None) if path.is_file() else None
        return self._chosen.get(path)

    def read(self, name: str, path: Path, zone: tzinfo) -> Reading:
        return _RowReading(name, self._functions[name], path, zone)

    def _recognises(self, name: str, path: Path) -> bool:
        if not (recognises := getattr(self._functions[name], "recognises", None)):
            return name == self.named
        try:
            with components.blamed("reader", name):
                return bool(recognises(path))
        except DreamlabError as error:
            self._skipped.append(Skip(path_key(path), None, path_key(str(error))))
            return False


class _RowReading(Reading):
    def __init__(self, name: str, function: components.Function, path: Path, zone: tzinfo) -> None:
        super().__init__(path, zone)
        self._name, self._function = name, function
        self.format = self._forced = components.label(name)

    def __iter__(self) -> Iterator[Log]:
        """Every row is read first, since half a file would pass for a rewound conversation."""
        self.skipped, self.estimated = [], 0
        try:
            with components.blamed("reader", self._name):
                source = rows_source(map(_row, self._function(self._path)), self._path, self._zone)
        except DreamlabError as error:
            self.skipped.append(Skip(self.file, None, path_key(f"{UNREADABLE}. {error}")))
            return iter(())
        return self._guarded(source, Unpacker(0), 0)

    def _read(self, source: Source, format: str) -> Iterator[Log]:
        return super()._read(source, "table") if source.objects else iter(())


def _row(row: object) -> dict[str, Any]:
    if not isinstance(row, Mapping):
        raise TypeError(f"it gave a {type(row).__name__}; yield a dict with `role` and `text`")
    return dict(row)
