"""Probes from a CSV or JSON file, a frame, or a benchmark's questions; and back to CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError, NotFoundError
from dreamlab.files import write_atomically
from dreamlab.formats.io import delimited
from dreamlab.formats.io.cells import guarded
from dreamlab.formats.io.json_file import FAULTS, explain
from dreamlab.formats.io.source import ANY_JSON, Source
from dreamlab.probes import questions
from dreamlab.probes.probe import COLUMNS, Probe, check, column_of, from_rows
from dreamlab.workspace import SHIPPED

if TYPE_CHECKING:
    from pandas import DataFrame

    Probes = str | Path | DataFrame | Iterable[Probe | Mapping[str, Any] | str]

SAMPLE = "sample"

_Rows = Iterator[tuple[str, Mapping[str, object]]]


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


def as_frame(probes: Iterable[Probe]) -> "DataFrame":
    """In the form that `read_probes` takes back."""
    from pandas import DataFrame

    rows = [probe.as_row() for probe in probes]
    return DataFrame(rows, columns=COLUMNS).astype({"weight": float, "essential": bool})


def write_probes(path: Path, probes: Iterable[Probe]) -> None:
    refuse_in_job()
    text = io.StringIO()
    rows = (map(guarded, probe.as_row().values()) for probe in probes)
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
    try:
        probes = questions.read(source) if source.objects else from_rows(_csv_rows(source), zone)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if probes is None:
        probes = from_rows(_json_rows(source), zone)
    _refuse_skipped(source)
    check(probes)
    return probes


def _refuse_skipped(source: Source) -> None:
    for skip in source.skipped:
        raise InputError(f"{source.path}, line {skip.line}: {skip.reason}.")


def _json_rows(source: Source) -> _Rows:
    for line, record in source.records(ANY_JSON):
        if not isinstance(record, dict) or "text" not in map(column_of, record):
            raise InputError(f"{source.path}, line {line}: a probe is an object with a `text`.")
        yield f"{source.path}, line {line}", record


def _csv_rows(source: Source) -> _Rows:
    try:
        header = delimited.find_header(source, lambda names: "text" in map(column_of, names))
        if header:
            for line, row in delimited.rows(source, header, filter(None, header.names)):
                _refuse_skipped(source)
                yield f"{source.path}, line {line}", row
    except FAULTS as fault:
        raise InputError(f"{source.path}: {explain(fault)}.") from None
    if not header:
        raise InputError(
            f"{source.path} has no header with a `text` column. "
            f"The columns are: {', '.join(COLUMNS)}."
        )
    _refuse_skipped(source)
