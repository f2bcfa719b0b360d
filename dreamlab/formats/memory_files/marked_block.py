"""A bot's own block in a Markdown file that is someone else's, such as AGENTS.md."""

import re
from pathlib import Path
from urllib.parse import quote

from dreamlab.errors import RefusedError
from dreamlab.formats.memory_files.pieces import BOM, LINE_END, line_end_of, rows_of

_BLANK_ROW_AT_END = re.compile(r"(?:(?<=\n)\r?\n|(?<=\r)\r)\Z")


def inside(path: Path, text: str, bot: str) -> str | None:
    """The rows between the bot's two markers, or None if the file has no such block."""
    parts = _split(path, text, bot)
    return "".join(parts[1][1:-1]) if parts else None


def with_block(path: Path, text: str, bot: str, content: str) -> str:
    """A new block ends the file. Without content it goes, and leaves the file as it found it."""
    end = line_end_of(text)
    if parts := _split(path, text, bot):
        before, block, after = parts
        if content.strip():
            return before + block[0] + content + block[-1] + after
        before = _BLANK_ROW_AT_END.sub("", before)
        return (before if LINE_END.search(block[-1]) else before.removesuffix(end)) + after
    if not content.strip():
        return text
    first, last = _markers(bot)
    new = first + end + LINE_END.sub(end, content) + last
    if not text.removeprefix(BOM):
        return text + new + end
    return text + end + (new + end if text.endswith(("\r", "\n")) else end + new)


def _markers(bot: str) -> tuple[str, str]:
    return f"<!-- dreamlab:begin {quote(bot)} -->", f"<!-- dreamlab:end {quote(bot)} -->"


def _split(path: Path, text: str, bot: str) -> tuple[str, list[str], str] | None:
    body = text.removeprefix(BOM)
    rows, markers = rows_of(body), _markers(bot)
    found = [at for at, row in enumerate(rows) if row.strip() in markers]
    if not found:
        return None
    if tuple(rows[at].strip() for at in found) != markers:
        raise RefusedError(
            f"Cannot tell where the memory is in {path}. It needs one line {markers[0]} and, "
            f"below it, one line {markers[1]}. Put them right, or remove the block."
        )
    first, last = found
    before = text.removesuffix(body) + "".join(rows[:first])
    return before, rows[first : last + 1], "".join(rows[last + 1 :])
