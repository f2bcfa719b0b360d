"""A table with a message in each row: CSV, TSV, Parquet, JSON records or a DataFrame.

Cells may be separated by commas, semicolons, tabs or `|`, and the header must be within the first
30 lines. Rows go by their position column, else by time, else as in the file. Without a role
column, any speaker that is not a role is a person. A `type` of reasoning, tool_call or tool_result
overrules the role. 01/02/2026 is read only if another row shows which number is the day.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from math import isfinite
from typing import Any
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.formats.common.blocks import as_text, said
from dreamlab.formats.common.naming import Namer
from dreamlab.formats.io import delimited
from dreamlab.formats.io.cells import structured
from dreamlab.formats.io.json_file import OBJECT
from dreamlab.formats.io.source import UNDATED, Source, require_time
from dreamlab.formats.io.sqlite_file import MAGIC as SQLITE
from dreamlab.formats.io.timestamps import with_year_first
from dreamlab.formats.openai import KNOWN_FIELDS, ROLES, to_messages
from dreamlab.formats.table.columns import NEEDED, columns, is_header
from dreamlab.records import Log, Message

# How scripts and databases write an empty cell. In the text they are words like any other.
_NULLS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "NaT", "null", "NULL", "None", "\\N"}
_WHOLE_FLOAT = re.compile(r"\A(\d+)\.0\Z")
_NAMES_SHOWN = 5


class _Row(Struct):
    line: int
    text: Any
    role: str = ""
    speaker: str = ""
    time: str = ""
    utc_time: str = ""
    day: str = ""
    type: str = ""
    conversation: str = ""
    title: str = ""
    position: str = ""
    bot: str = ""
    room: str = ""
    tool_calls: str = ""
    tool_call_id: str = ""
    has_role: bool = False


_Dated = tuple[_Row, datetime]


def recognises(source: Source) -> bool:
    if source.objects:
        return any(_is_row(record, source) for record in source.objects)
    is_binary = source.is_table or source.magic.startswith(SQLITE)
    is_json = any(isinstance(record, list) for record in source.head)
    return not (is_binary or is_json) and delimited.find_header(source, is_header) is not None


def read(source: Source) -> Iterator[Log]:
    rows = list(_rows(source))
    _report_guessed_roles(rows, source)
    groups: dict[tuple[str, str], list[_Dated]] = defaultdict(list)
    for row, time in zip(rows, with_year_first([_when(row) for row in rows]), strict=True):
        owner, name = row.room or row.bot, row.conversation or row.title
        groups[owner, name].append(
            (row, source.time(time, row.line, UTC if row.utc_time else None))
        )
    namer, has_several = Namer(source.stem), len({owner for owner, _ in groups}) > 1
    has_names = any(name for _, name in groups)
    for (owner, name), group in groups.items():
        if has_names and not name:
            reason = "rows without a conversation are read as one of their own; fill in the column"
            source.skip(group[0][0].line, reason)
        messages, ordered = [], _in_order(group)
        for row, moment in ordered:
            with source.reporting(row.line):
                messages += _messages(row, moment)
        log = namer.log(name, messages)
        yield replace(
            log,
            messages=source.dated(list(log.messages)),
            title=next((row.title for row, _ in group if row.title), ""),
            history=owner if has_several else "",
            is_excerpt=bool(name) and (log.is_timed or _starts_midway(ordered[0][0])),
        )


def _is_row(record: dict[str, Any], source: Source) -> bool:
    fields = columns(tuple(record))
    if not is_header(record) or isinstance(record[fields["text"]], dict):
        return False
    # Lines of OpenAI-style messages are left to that format, unless it would miss a column.
    return source.is_table or not KNOWN_FIELDS.issuperset(fields.values())


def _rows(source: Source) -> Iterator[_Row]:
    records: Iterator[tuple[int, dict[str, Any]]]
    records = source.records(OBJECT) if source.objects else _delimited(source)
    for line, record in records:
        if not is_header(record):
            source.skip(line, NEEDED)
            continue
        cells: dict[str, Any] = {f: record[name] for f, name in columns(tuple(record)).items()}
        text = cells.pop("text")
        labels: dict[str, Any] = {field: _label(cell) for field, cell in cells.items()}
        if text not in (None, "") or any(labels.values()):
            yield _Row(line, text, has_role="role" in cells, **labels)


def _delimited(source: Source) -> Iterator[tuple[int, dict[str, str]]]:
    if not (header := delimited.find_header(source, is_header)):
        raise ValueError(f"no header in the first {delimited.LINES_ABOVE_HEADER} lines; {NEEDED}")
    fields = columns(header.names)
    for line, row in delimited.rows(source, header, fields.values()):
        if fields["text"] in row:
            yield line, dict.fromkeys(header.names, "") | row
        else:
            source.skip(line, "fewer cells than the header has")


def _label(cell: object) -> str:
    # A column of whole numbers turns to floats once a cell is empty.
    text = _WHOLE_FLOAT.sub(r"\1", normalize("NFC", as_text(cell).strip()))
    return "" if text in _NULLS else text


def _when(row: _Row) -> str:
    time = row.utc_time or row.time
    return f"{row.day} {time}" if row.day and ":" in time[:3] else time or row.day


def _in_order(group: list[_Dated]) -> list[_Dated]:
    """Tables get sorted by any column, so the file's order is the last resort."""
    with suppress(ValueError):
        places = [float(row.position) for row, _ in group]
        if len(set(filter(isfinite, places))) == len(places):
            return sorted(group, key=lambda dated: float(dated[0].position))
    times = [time for _, time in group]
    if any(time is UNDATED for time in times):
        return group
    is_newest_first = times[0] > times[-1] and all(a >= b for a, b in pairwise(times))
    return sorted(reversed(group) if is_newest_first else group, key=lambda dated: dated[1])


def _starts_midway(first: _Row) -> bool:
    return first.position.isdecimal() and first.position.lstrip("0") not in ("", "1")


def _report_guessed_roles(rows: list[_Row], source: Source) -> None:
    people = {row.speaker for row in rows if not row.has_role and row.speaker.lower() not in ROLES}
    if people := people - {""}:
        names = ", ".join(map(repr, sorted(people)[:_NAMES_SHOWN]))
        source.skip(None, f"no `role` column, so {names} are read as people; add one to mark a bot")


def _messages(row: _Row, time: datetime) -> list[Message]:
    role, speaker = row.role, row.speaker
    if not row.has_role and speaker:
        role, speaker = (speaker, "") if speaker.lower() in ROLES else ("user", speaker)
    if not role:
        raise ValueError("a row without a role; use user, assistant, system or tool")
    if role.lower() == "summary":
        return require_time(said("summary", as_text(row.text), time))
    calls = structured(row.tool_calls) if row.tool_calls else None
    fields = {
        # The `messages` view gives the role `tool` to a turn that only calls tools.
        "role": "assistant" if calls and not row.text else role,
        "content": as_text(row.text) if isinstance(row.text, int | float) else row.text,
        "type": row.type,
        "name": speaker,
        "tool_calls": calls,
        "tool_call_id": row.tool_call_id,
    }
    return to_messages(fields, time)
