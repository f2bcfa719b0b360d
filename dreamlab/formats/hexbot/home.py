"""The text files of a Hexbot home: souls, skills, settings, notes and About you."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Any

from dreamlab.errors import InputError
from dreamlab.files import path_key, read_text
from dreamlab.formats.io.source import Skip, Source
from dreamlab.formats.memory_files import Place
from dreamlab.formats.memory_files.front_matter import front_matter

CATALOGUE = "hexbot.db"
MESSAGES = "hexbot-runtime.db"


def home_of(path: Path) -> Path | None:
    """The home that `path` is, or whose database it is."""
    folder = path.parent if path.name in (CATALOGUE, MESSAGES) else path
    return folder if (folder / CATALOGUE).is_file() else None


def is_folder_name(name: str) -> bool:
    """Names come from the database, and must not lead out of the home."""
    # On Windows, `C:name` leads to another drive without any slash.
    is_one_part = set(name).isdisjoint("/\\") and not Path(name).drive
    return name not in ("", ".", "..") and name.isprintable() and is_one_part


class Home:
    def __init__(self, path: Path, zone: tzinfo) -> None:
        self.path = path
        self.zone = zone
        self.skipped: list[Skip] = []

    def source(self, *parts: str) -> Source:
        source = Source(self.path.joinpath(*parts), self.zone)
        source.skipped = self.skipped
        return source

    def skip(self, file: Path, reason: str) -> None:
        self.skipped.append(Skip(path_key(file), None, reason))

    def profile(self, bot: str) -> Path:
        return self.path / "profiles" / bot

    def memory(self, bot: str) -> Place:
        return Place(
            (self.profile(bot) / "memories" / "MEMORY.md").resolve(), "hexbot", by_line=True
        )

    def soul(self, bot: str) -> str | None:
        return self._text(self.profile(bot) / "SOUL.md")

    def about_you(self, user: str) -> str | None:
        return self._text(self.path / "users" / user / "user.md") if is_folder_name(user) else None

    def memory_cap(self, bot: str) -> int | None:
        file = self.profile(bot) / "config.yaml"
        cap = self._setting(file, "memory", "memory_char_limit")
        with suppress(ValueError, TypeError, OverflowError):
            if 1 <= int(cap) <= 1_000_000:
                return int(cap)
        if cap is not None:
            self.skip(file, "memory_char_limit is no number from 1 to 1,000,000")
        return None

    def skills(self, bot: str) -> dict[str, str | None]:
        """None for one that cannot be read. A bot's own skill hides a shared one of its name."""
        folders = (self.path, self.profile(bot))
        lists = (self._setting(each / "config.yaml", "skills", "disabled") for each in folders)
        disabled = {
            name.lower()
            for names in lists
            if isinstance(names, list)
            for name in names
            if isinstance(name, str)
        }
        files = {file.parent.name: file for each in folders for file in _skill_files(each)}
        return {
            path_key(name): _instructions(self._text(file))
            for name, file in sorted(files.items())
            if name.lower() not in disabled
        }

    def notes(self, bot: str) -> Iterator[tuple[Path, date, str, datetime]]:
        """Each day's file, day and text, and when it was last written."""
        for file in sorted((self.profile(bot) / "memories" / "notes").glob("*.md")):
            try:
                day = date.fromisoformat(file.stem)
            except ValueError:
                self.skip(file, "a note that is not named after its day, like 2026-01-31.md")
                continue
            if (text := self._text(file)) is not None:
                yield file, day, text, datetime.fromtimestamp(file.stat().st_mtime, UTC)

    def _text(self, file: Path) -> str | None:
        try:
            return read_text(file).strip() if file.is_file() else None
        except InputError as error:
            self.skip(file, str(error))
            return None

    def _setting(self, file: Path, table: str, key: str) -> Any:
        import yaml

        try:
            config = yaml.safe_load(self._text(file) or "")
        except (yaml.YAMLError, RecursionError, ValueError):
            # The parser's message would quote a line, and the file may hold keys.
            self.skip(file, "not valid YAML, so its settings are left out")
            return None
        values = config.get(table) if isinstance(config, dict) else None
        return values.get(key) if isinstance(values, dict) else None


def _skill_files(owner: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(owner / "skills"):
        is_skill = "SKILL.md" in names and Path(folder) != owner / "skills"
        subfolders[:] = [] if is_skill else sorted(s for s in subfolders if not s.startswith("."))
        if is_skill:
            yield Path(folder, "SKILL.md")


def _instructions(text: str | None) -> str | None:
    if text is None or not (parts := front_matter(text)):
        return text
    fields, body = parts
    return f"{fields.get('description', '')}\n\n{body.strip()}".strip()
