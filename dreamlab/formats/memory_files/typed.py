"""The typed folder of WYN360 and Claude Code: a file for each entry, and an index of links."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote

from click import unstyle

from dreamlab.formats.memory_files.lines import MemoryFile, read_lines
from dreamlab.memory.entries import Line, split_stamp
from dreamlab.records import KINDS, Kind

INDEX = "MEMORY.md"

_FENCE = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"([ \t]*)([\w-]+)[ \t]*:(.*)")
_LINK = re.compile(r"\s*(?:[-*+•]|\d+\.)?\s*\**\[.{0,300}?\]\((?:\./)?([^():]{1,255}\.md)\)", re.I)
_EDITORS_KEYS = {
    *("title", "name", "description", "summary", "author", "tags", "aliases", "version"),
    *("date", "created", "updated", "modified", "last_updated"),
}
_INDEX_LINE = 150
_NAME_WORDS = 6


def front_matter(text: str) -> tuple[dict[str, str], str] | None:
    """The fields and the body. This is not quite YAML: WYN360 leaves colons in values unquoted."""
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) < 3 or parts[0].strip():
        return None
    fields: dict[str, str] = {}
    key = ""
    for line in parts[1].split("\n"):
        field = _FIELD.fullmatch(line)
        # An indented line carries on a value, unless it is nested under a key that has none.
        if field and not (field[1] and key in ("name", "description") and key in fields):
            key = field[2].lower()
            fields[key] = field[3].strip()
        elif key and not line.lstrip().startswith("#"):
            fields[key] += f" {line.strip()}"
    return {key: _unquoted(value.strip()) for key, value in fields.items()}, parts[2]


def past_front_matter(text: str) -> str:
    """Entries between two rules can pass for front matter, so its keys must be an editor's."""
    fields, body = front_matter(text) or ({}, text)
    return body if fields and fields.keys() <= _EDITORS_KEYS else text


def read_entry(text: str) -> Line | None:
    """The body, after the description where that says something else. None for other Markdown."""
    fields, body = front_matter(text) or ({}, "")
    if "type" not in fields and not fields.keys() >= {"name", "description"}:
        return None
    body, stamp = split_stamp(unstyle(body))
    last_resort = "" if body else fields.get("name", "")
    about = " ".join((fields.get("description") or last_resort).split())
    if about.rstrip(".…").casefold() not in body.casefold():
        body = f"{about.rstrip('.')}: {body}" if body else about
    return Line(body, stamp, KINDS.get(fields.get("type", "").lower())) if body else None


def read_index(text: str) -> tuple[Line, ...]:
    """What was written straight into the index, rather than into a file of its own."""
    return tuple(line for row in text.split("\n") for line in _own_lines(row))


def linked_file(row: str) -> str | None:
    return unquote(link[1]) if (link := _LINK.match(row)) else None


def write(
    folder: Path, lines: Sequence[Line], present: Sequence[MemoryFile], taken: Collection[str]
) -> dict[Path, str | None]:
    """New files, the index, then None for each file to remove. Unchanged entries keep theirs."""
    wanted = Counter((line.text, line.stamp) for line in lines)
    kinds = {line.text: line.kind for line in lines}

    def claim(held: Sequence[Line]) -> bool:
        """Whether they are all still wanted. If so, they need no other place."""
        keys = [(line.text, line.stamp) for line in held]
        found = all(wanted[key] for key in keys) and all(
            None in (line.kind, kinds[line.text]) or line.kind == kinds[line.text] for line in held
        )
        if found:
            wanted.subtract(keys)
        return found

    index = next((file for file in present if file.path.name.lower() == INDEX.lower()), None)
    stale = [file.path for file in present if file is not index and not claim(file.lines)]
    gone = {path.name for path in stale}
    rows = index.text.rstrip().split("\n") if index and index.text.strip() else []
    rows = [row for row in rows if linked_file(row) not in gone and claim(_own_lines(row))]
    listed = {*gone, *map(linked_file, rows)}
    unlisted = (file for file in present if file is not index and file.path.name not in listed)
    rows += [_index_row(file.lines[0], file.path.name) for file in unlisted]
    files: dict[Path, str | None] = {}
    names = {name.lower() for name in taken}
    for line in lines:
        if wanted[line.text, line.stamp] and claim([line]):
            name = _file_name(line, names)
            names.add(name)
            files[folder / name] = _entry_text(line)
            rows.append(_index_row(line, name))
    files[index.path if index else folder / INDEX] = "".join(f"{row}\n" for row in rows)
    return files | dict.fromkeys(stale)


def _index_row(line: Line, name: str) -> str:
    link = f"- [{_title(line)}]({quote(name, errors='surrogateescape')}) — "
    return link + _cut(line.text, max(_INDEX_LINE - len(link), 1))


def _own_lines(row: str) -> tuple[Line, ...]:
    return () if linked_file(row) or row.lstrip().startswith("#") else read_lines(row)


def _unquoted(value: str) -> str:
    if value[:1] == value[-1:] == "'":
        return value[1:-1].replace("''", "'")
    if value[:1] == '"':
        with suppress(ValueError):
            return str(json.loads(value)).encode(errors="replace").decode()
    return re.sub(r"^[>|][+-]?(?: |$)", "", value)


def _entry_text(line: Line) -> str:
    fields = {"name": _title(line), "description": _cut(line.text, _INDEX_LINE)}
    # A JSON string is a YAML string too, so no text can break the front matter.
    quoted = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return f"---\n{''.join(quoted)}type: {_type(line)}\n---\n\n{line}\n"


def _type(line: Line) -> Kind:
    return line.kind or "project"


def _title(line: Line) -> str:
    return " ".join(re.findall(r"[\w']+", line.text)[:_NAME_WORDS])[:40].strip() or "memory"


def _file_name(line: Line, taken: Collection[str]) -> str:
    slug = "_".join(re.findall(r"[a-z0-9]+", _title(line).lower())) or "memory"
    names = (f"{_type(line)}_{slug}{f'_{n}' if n > 1 else ''}.md" for n in count(1))
    return next(name for name in names if name not in taken)


def _cut(text: str, length: int) -> str:
    """At the first character that YAML forbids, if there is one."""
    kept = next((text[:at] for at, each in enumerate(text) if not each.isprintable()), text)
    return text if len(kept) == len(text) <= length else f"{kept[: length - 1].rstrip()}…"
