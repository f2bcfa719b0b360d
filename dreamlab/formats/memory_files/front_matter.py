"""The fields between two `---` rows at the top of a file.

They are not quite YAML: WYN360 leaves colons in values unquoted.
"""

import json
import re
from contextlib import suppress

from dreamlab.formats.memory_files.pieces import rows_of

_FIELD = re.compile(r"([ \t]*)([\w-]+)[ \t]*:(.*)")
_EDITORS_KEYS = {
    *("title", "name", "description", "summary", "author", "tags", "aliases", "version"),
    *("date", "created", "updated", "modified", "last_updated"),
}


def split_front_matter(text: str) -> tuple[str, str]:
    """The front matter with its two `---` rows, which may be empty, and the rest."""
    rows = rows_of(text)
    fences = [at for at, row in enumerate(rows) if row.strip() == "---"][:2]
    if len(fences) < 2 or "".join(rows[: fences[0]]).strip():
        return "", text
    head = "".join(rows[: fences[1] + 1])
    return head, text[len(head) :]


def front_matter(text: str) -> tuple[dict[str, str], str] | None:
    """The fields and the body."""
    head, body = split_front_matter(text)
    if not head:
        return None
    fields: dict[str, str] = {}
    key = ""
    for row in rows_of(head)[:-1]:
        field = _FIELD.fullmatch(row.rstrip("\r\n"))
        # An indented line carries on a value, unless it is nested under a key that has none.
        if field and not (field[1] and key in ("name", "description") and key in fields):
            key = field[2].lower()
            fields[key] = field[3].strip()
        elif key and not row.lstrip().startswith("#"):
            fields[key] += f" {row.strip()}"
    return {key: _unquoted(value.strip()) for key, value in fields.items()}, body


def split_settings(text: str) -> tuple[str, str]:
    """Like `split_front_matter`, in a file where entries between two rules can pass for it."""
    head, body = split_front_matter(text)
    rows = [row for row in rows_of(head) if row[0] not in " \t\r\n#-"]
    keys = [field[2] if (field := _FIELD.match(row)) else "" for row in rows]
    if keys and all(key[:1].islower() or key.lower() in _EDITORS_KEYS for key in keys):
        return head, body
    return "", text


def with_field(head: str, key: str, value: str) -> str:
    """The front matter with another value for `key`, if it has that key."""
    field = rf"(?im)^([ \t]*){key}[ \t]*:[^\r\n]*(?:\r?\n\1[ \t]+[^\r\n]*)*"
    return re.sub(field, lambda found: f"{found[1]}{key}: {value}", head, count=1)


def _unquoted(value: str) -> str:
    if value[:1] == value[-1:] == "'":
        return value[1:-1].replace("''", "'")
    if value[:1] == '"':
        with suppress(ValueError):
            return str(json.loads(value)).encode(errors="replace").decode()
    return re.sub(r"^[>|][+-]?(?: |$)", "", value)
