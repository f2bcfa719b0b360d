"""What a memory should hold, should let go, and must never hold."""

from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Literal, get_args
from unicodedata import normalize

from msgspec import Struct

from dreamlab.errors import InputError, suggest
from dreamlab.formats.timestamps import parse_time, with_year_first

Kind = Literal["fact", "stale", "forbidden"]

MOST_PROBES = 20_000
ALTERNATIVE = "|"
COLUMNS = ("name", "kind", "text", "since", "until", "replaced_by", "bot", "conversation")


class Probe(Struct, frozen=True):
    """A `fact` should be held from `since` on. A `stale` one too, but only until `until`.

    Without `since` it counts from when it is first said: in `conversation`, if that is given.
    In place of `until`, `replaced_by` names the probe whose coming makes this one stale.
    """

    name: str
    phrasings: tuple[str, ...]
    kind: Kind = "fact"
    since: datetime | None = None
    until: datetime | None = None
    replaced_by: str = ""
    bot: str = ""
    conversation: str = ""

    def as_row(self) -> dict[str, str]:
        values = {name: getattr(self, name, None) for name in COLUMNS}
        values["text"] = f" {ALTERNATIVE} ".join(self.phrasings)
        return {k: v.isoformat() if isinstance(v, datetime) else v or "" for k, v in values.items()}


def column_of(heading: object) -> str:
    return "_".join(str(heading).casefold().replace("-", " ").split())


def from_rows(rows: Iterable[tuple[str, Mapping[str, object]]], zone: tzinfo) -> list[Probe]:
    """Each row comes with where it is from, for the message if it is at fault."""
    listed = [(where, _cells(where, row)) for where, row in rows]
    listed = [(where, cells) for where, cells in listed if cells]
    if len(listed) > MOST_PROBES:
        raise InputError(f"There are {len(listed):,} probes; the limit is {MOST_PROBES:,}.")
    times = with_year_first(
        [cells.get(key, "") for _, cells in listed for key in ("since", "until")]
    )
    probes = [
        _probe(where, cells | {"since": since, "until": until}, zone)
        for (where, cells), since, until in zip(listed, times[::2], times[1::2], strict=True)
    ]
    check(probes)
    return probes


def check(probes: list[Probe]) -> None:
    seen: dict[tuple[str, str], Probe] = {}
    for probe in probes:
        if seen.setdefault((probe.bot.casefold(), probe.name.casefold()), probe) is not probe:
            raise InputError(f"Two probes are named {probe.name!r}. Give each a name of its own.")
    names = {probe.name for probe in probes if probe.kind != "forbidden"}
    known = {name.casefold() for name in names}
    for probe in probes:
        if probe.replaced_by and probe.replaced_by.casefold() not in known - {
            probe.name.casefold()
        }:
            raise InputError(
                f"The probe {probe.name!r} is replaced by {probe.replaced_by!r}, which names no "
                f"other fact. {suggest(probe.replaced_by, names - {probe.name})}"
            )


def _cells(where: str, row: Mapping[str, object]) -> dict[str, str]:
    """Those that are not blank."""
    cells = {}
    for heading, value in row.items():
        if isinstance(value, list | tuple):
            value = ALTERNATIVE.join(map(str, value))
        if isinstance(value, Mapping | bool):
            raise InputError(f"{where}: {heading!r} must be text.")
        if value is None or not (text := normalize("NFC", str(value)).strip()):
            continue
        if (column := column_of(heading)) in cells:
            raise InputError(f"{where}: two columns are named {column!r}.")
        if column in COLUMNS:
            cells[column] = text
        elif (hint := suggest(column, COLUMNS)).startswith("Did") or column in ("from", "type"):
            # A column of the researcher's own is fine, but not a misspelt one of ours.
            raise InputError(f"{where}: unknown column {str(heading)!r}. {hint}")
    return cells


def _probe(where: str, cells: Mapping[str, str], zone: tzinfo) -> Probe:
    phrasings = [" ".join(each.split()) for each in cells.get("text", "").split(ALTERNATIVE)]
    if not (phrasings := [each for each in phrasings if each]):
        raise InputError(f"{where}: a probe needs a `text`.")
    since, until = (_time(where, cells[key], zone) for key in ("since", "until"))
    ends = bool(until or cells.get("replaced_by"))
    kind = cells.get("kind", "stale" if ends else "fact").casefold()
    if kind not in get_args(Kind):
        raise InputError(f"{where}: there is no kind {kind!r}. {suggest(kind, get_args(Kind))}")
    if ends != (kind == "stale"):
        raise InputError(
            f"{where}: a stale probe, and no other kind, has `until` or `replaced_by`."
        )
    if since and until and until <= since:
        raise InputError(f"{where}: `until` must be later than `since`.")
    rest = (cells.get(key, "") for key in ("replaced_by", "bot", "conversation"))
    return Probe(cells.get("name", phrasings[0]), tuple(phrasings), kind, since, until, *rest)  # type: ignore[arg-type]


def _time(where: str, text: str, zone: tzinfo) -> datetime | None:
    if text and not (moment := parse_time(text, zone)):
        raise InputError(f"{where}: the time {text[:40]!r} is unclear. Write it like 2026-01-31.")
    return moment if text else None
