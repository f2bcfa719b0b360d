"""Probes from a CSV or JSON file, a frame, or a benchmark's questions; and back to CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError, NotFoundError
from dreamlab.experiments import questions
from dreamlab.experiments.probes import COLUMNS, Probe, check, column_of, from_rows
from dreamlab.files import read_text, write_atomically
from dreamlab.formats.source import ANY_JSON, Source
from dreamlab.workspace import SHIPPED

if TYPE_CHECKING:
    from pandas import DataFrame

    Probes = str | Path | DataFrame | Iterable[Probe | Mapping[str, Any] | str]

SAMPLE = "sample"

_Rows = Iterator[tuple[str, Mapping[str, object]]]
_FORMULA = re.compile(r"\A(?='*[=+\-@])")
_FORMULA_GUARD = re.compile(r"\A'(?='*[=+\-@])")


def read_probes(given: "Probes", zone: tzinfo) -> list[Probe]:
    """`sample` names those that ship for the sample history."""
    if isinstance(given, str | Path):
        path = SHIPPED / "data" / "probes.csv" if given == SAMPLE else Path(given).expanduser()
        return _from_file(path, zone)
    rows: Any = given
    if hasattr(rows, "notna"):
        rows = rows.astype(object).where(rows.notna(), None)
        rows = rows.to_dict("records") if hasattr(rows, "columns") else rows
    if not isinstance(rows, Iterable) or isinstance(rows, Mapping | bytes):
        raise InputError("Give probes as a file, a frame, or a list of rows or of texts.")
    listed = list(rows)
    if all(isinstance(each, Probe) for each in listed):
        check(listed)
        return listed
    return from_rows(((f"Probe {n}", _as_row(each)) for n, each in enumerate(listed, 1)), zone)


def write_probes(path: Path, probes: Iterable[Probe]) -> None:
    refuse_in_job()
    text = io.StringIO()
    rows = ([_FORMULA.sub("'", cell) for cell in probe.as_row().values()] for probe in probes)
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *rows])
    write_atomically(path, text.getvalue())


def _as_row(given: object) -> Mapping[str, object]:
    if isinstance(given, Probe):
        return given.as_row()
    return given if isinstance(given, Mapping) else {"text": given}


def _from_file(path: Path, zone: tzinfo) -> list[Probe]:
    if not path.is_file():
        raise NotFoundError(f"There is no file of probes at {path}.")
    source = Source(path, zone)
    if not source.objects:
        return from_rows(_csv_rows(path), zone)
    probes = questions.read(source)
    if probes is None:
        probes = from_rows(_json_rows(source), zone)
    for skip in source.skipped:
        raise InputError(f"{path}, line {skip.line}: {skip.reason}.")
    check(probes)
    return probes


def _json_rows(source: Source) -> _Rows:
    for line, record in source.records(ANY_JSON):
        if not isinstance(record, dict) or "text" not in map(column_of, record):
            raise InputError(f"{source.path}, line {line}: a probe is an object with a `text`.")
        yield f"{source.path}, line {line}", record


def _csv_rows(path: Path) -> _Rows:
    lines = io.StringIO(read_text(path)).readlines()
    above, delimiter = _header(path, lines)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        if repeated := {h for h in header if h.strip() and header.count(h) > 1}:
            raise InputError(f"{path}: two columns are named {min(repeated)!r}.")
        named = max(place for place, name in enumerate(header, 1) if name.strip())
        for cells in reader:
            where = f"{path}, line {above + reader.line_num}"
            if any(map(str.strip, cells[named:])):
                raise InputError(
                    f"{where}: more cells than the header has. Quote text that holds {delimiter!r}."
                )
            if [cell.lstrip("\ufeff") for cell in cells] != header:
                yield (
                    where,
                    {h: _FORMULA_GUARD.sub("", c) for h, c in zip(header, cells, strict=False)},
                )
    except csv.Error as error:
        raise InputError(
            f"{path}, line {above + reader.line_num}: not valid CSV ({error})."
        ) from None


def _header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines are above it, and its delimiter."""
    for above, line in enumerate(lines[:30]):
        for delimiter in ",;\t":
            cells = (cell.strip().strip('"') for cell in line.split(delimiter))
            if "text" in map(column_of, cells):
                # A single column has no delimiter, and its commas are part of the text.
                return above, delimiter if delimiter in line else "\x1f"
    raise InputError(
        f"{path} has no header with a `text` column. The columns are: {', '.join(COLUMNS)}."
    )
