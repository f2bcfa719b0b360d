"""Importing a path or an upload."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as w

from dreamlab.api.results import ImportReport
from dreamlab.errors import BusyError, InputError
from dreamlab.formats.memory_files import holds_memory
from dreamlab.records import Progress
from dreamlab.views import phrases
from dreamlab.widgets.controls import Upload, checkbox, field, row, show
from dreamlab.widgets.panel import Panel
from dreamlab.widgets.worker import Worker

_MOST_MEGABYTES = 100


class ImportPanel(Panel):
    """`value` is the report of the last import."""

    _report: ImportReport | None = None

    @property
    def value(self) -> ImportReport | None:
        return self._report

    def _controls(self) -> Sequence[w.Widget]:
        self._worker = Worker(self)
        self._path = field(
            w.Text, "File or folder", placeholder="~/.claude/projects", continuous_update=True
        )
        self._bot = field(
            w.Combobox, "For the bot", 160, placeholder="new or known", continuous_update=True
        )
        self._dry = checkbox("Dry run")
        self._split = checkbox("A bot for each history")
        self._upload = self._watch(Upload(_MOST_MEGABYTES * 2**20), self._uploaded)
        self._sample = self._worker.button("Load the sample", self._load_sample)
        start = self._worker.button("Import", self._typed, primary=True)
        self._submits(self._path, start)
        return [
            row(self._path, self._bot, start, self._upload),
            row(self._dry, self._split, self._sample),
            self._worker.widget,
            self._notice,
            self._view,
        ]

    def _sync(self) -> None:
        names = [bot.name for bot in self._lab.bots()]
        self._set(self._bot, options=names)
        show(self._sample, not names)

    def _html(self) -> str:
        if not (report := self._report):
            return ""
        return self._render("/import", report=report, lines=phrases.imported(report))

    def _typed(self) -> None:
        if not (path := self._path.value.strip().strip("\"'")):
            raise InputError("Give the path of a file or a folder.")
        self._worker.start("Importing", partial(self._import, [Path(path)]), for_owner=False)

    def _uploaded(self, files: Sequence[Mapping[str, Any]]) -> None:
        def work(progress: Progress, cancel: threading.Event) -> None:
            with _on_disk(files, self._lab.home / ".uploads") as paths:
                self._import(paths, progress, cancel)

        self._upload.value = ()
        if any(file["content"] is None for file in files):
            raise InputError(
                f"An upload holds {_MOST_MEGABYTES} MB at most. Give the path instead."
            )
        if files and self._worker.busy:
            raise BusyError("Wait for the last import to end, then upload these again.")
        if files:
            self._worker.start("Importing", work, for_owner=False)

    def _import(self, paths: Sequence[Path], progress: Progress, _cancel: threading.Event) -> None:
        name, self._report = self._bot.value.strip(), None
        try:
            self._report = self._lab.import_logs(
                *paths,
                bot=name or None,
                split=self._split.value,
                dry_run=self._dry.value,
                progress=progress,
            )
            for bot in self._lab.bots():
                if bot.name.casefold() == name.casefold():
                    self.bench._pick(bot)
        finally:
            self.bench.refresh()  # An import that was cut short keeps what it had stored.

    def _load_sample(self) -> None:
        self._worker.start("Loading the sample", self.bench._load_sample, for_owner=False)


@contextmanager
def _on_disk(files: Sequence[Mapping[str, Any]], root: Path) -> Iterator[list[Path]]:
    """At a place that the contents decide. An import takes a known path for the same file, so
    another file of the same name would replace what the first brought.
    """
    contents = b"".join(hashlib.sha256(file["content"]).digest() for file in files)
    folder = root / hashlib.sha256(contents).hexdigest()[:12]
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(mode=0o700)
    folder.mkdir()
    try:
        for file in files:
            path = folder / (re.sub(r"[^\w. -]", "_", file["name"])[-100:].lstrip(".") or "upload")
            if path.exists():
                raise InputError(f"Two of the files are named {path.name!r}. Rename one.")
            path.write_bytes(file["content"])
            # Messages without a time of their own get the file's.
            os.utime(path, (file["last_modified"].timestamp(),) * 2)
        yield [folder] if len(files) > 1 and holds_memory(folder) else sorted(folder.iterdir())
    finally:
        shutil.rmtree(root, ignore_errors=True)
