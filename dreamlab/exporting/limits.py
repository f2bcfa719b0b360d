"""How much of a memory file the agents that read it will take."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dreamlab.formats.memory_files import Place

_INDEX_LINES = 200
_INDEX_BYTES = 25_000
_HERMES_CHARACTERS = {"memory.md": 2200, "user.md": 1375}


def over_limits(place: Place, texts: Mapping[Path, str | None]) -> Iterator[str]:
    for path, text in texts.items():
        name, text = path.name.lower(), text or ""
        if place.format == "hermes":
            if len(text.strip()) > (limit := _HERMES_CHARACTERS.get(name, len(text))):
                yield (
                    f"{path} has {len(text.strip()):,} characters, and Hermes allows {limit:,} "
                    "by default. Shorten the memory, or raise Hermes's limit."
                )
        elif name == "memory.md":
            lines, size = len(text.strip().splitlines()), len(text.encode())
            if lines > _INDEX_LINES or size > _INDEX_BYTES:
                yield (
                    f"{path} has {lines:,} lines and {size:,} bytes. Claude Code loads only its "
                    f"first {_INDEX_LINES} lines or {_INDEX_BYTES // 1000} KB. Shorten the memory."
                )
