"""What a memory should hold, should let go, and must never hold."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Literal, cast, get_args
from unicodedata import normalize

from msgspec import Struct, convert, json

from dreamlab.errors import InputError, suggest
from dreamlab.formats.io.cells import structured
from dreamlab.formats.io.json_file import FAULTS
from dreamlab.formats.io.timestamps import read_timestamp, with_year_first

Kind = Literal["fact", "stale", "forbidden"]

_QUOTE_MARKS = str.maketrans("‘’“”", "''\"\"")

MOST_PROBES = 20_000
ALTERNATIVE = "|"
MODEL = "model"
# A file may have had columns of its own that are named like the later ones, or nearly so.
_FIRST_COLUMNS = ("name", "kind", "text", "since", "until", "replaced_by", "bot", "conversation")
COLUMNS = (*_FIRST_COLUMNS, "weight", "sources", "quotes", "author", "essential")

log = logging.getLogger("dreamlab")


class Probe(Struct, frozen=True):
    """A `fact` should be held from `since` on. A `stale` one too, but only until `until`.

    Without `since` it counts from its source: the messages with the ids `sources`, or those that
    have its `quotes`. Without either, it counts from when its words are first said: in
    `conversation`, if that is given.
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
    weight: float = 1
    sources: tuple[int, ...] = ()
    quotes: tuple[str, ...] = ()
    # `MODEL` for one that a model wrote and nobody has reworded.
    author: str = "user"
    # A bot with a judge holds a dream that would lose it.
    essential: bool = False

    @property
    def text(self) -> str:
        return f" {ALTERNATIVE} ".join(self.phrasings)

    def is_for(self, bot: str) -> bool:
        return self.bot.casefold() in ("", bot.casefold())

    def as_row(self) -> dict[str, str]:
        values = {name: getattr(self, name, None) for name in COLUMNS}
        is_plain = list(map(str.strip, _alternatives(self.text))) == list(self.phrasings)
        values["text"] = self.text if is_plain else json.encode(self.phrasings).decode()
        values["weight"] = f"{self.weight:g}"
        values["essential"] = "yes" if self.essential else ""
        values["sources"] = " ".join(map(str, self.sources))
        values["quotes"] = self.quotes and json.encode(self.quotes).decode()
        return {k: v.isoformat() if isinstance(v, datetime) else v or "" for k, v in values.items()}


def plain(text: str) -> str:
    """For finding a quote in a message, whatever became of its spaces, case and apostrophes."""
    return " ".join(normalize("NFKC", text).casefold().translate(_QUOTE_MARKS).split())


def column_of(heading: object) -> str:
    return "_".join(str(heading).casefold().replace("-", " ").split())


def from_rows(rows: Iterable[tuple[str, Mapping[str, object]]], zone: tzinfo) -> list[Probe]:
    """Each row comes with where it is from, for the message if it is at fault."""
    filled = ((where, cells) for where, row in rows if (cells := _cells(where, row)))
    listed = list(islice(filled, MOST_PROBES + 1))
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
    if len(probes) > MOST_PROBES:
        raise InputError(f"There are more probes than the limit of {MOST_PROBES:,}.")
    bots_by_name: dict[str, set[str]] = defaultdict(set)
    for probe in probes:
        others, bot = bots_by_name[probe.name.casefold()], probe.bot.casefold()
        # One without a bot is every bot's.
        if others and (not bot or others & {bot, ""}):
            raise InputError(f"Two probes are named {probe.name!r}. Give each a name of its own.")
        others.add(bot)
    names = {probe.name for probe in probes if probe.kind != "forbidden"}
    known = {name.casefold() for name in names}
    for probe in probes:
        successor = probe.replaced_by.casefold()
        if successor and (successor not in known or successor == probe.name.casefold()):
            raise InputError(
                f"The probe {probe.name!r} is replaced by {probe.replaced_by!r}, which names no "
                f"other fact. {suggest(probe.replaced_by, names - {probe.name})}"
            )


def _cells(where: str, row: Mapping[str, object]) -> dict[str, str]:
    """Those that are not blank."""
    cells = {}
    for heading, value in row.items():
        # A frame that was read from Parquet holds its lists as arrays.
        value = value.tolist() if hasattr(value, "tolist") else value
        parts = [
            x for x in (value if isinstance(value, list | tuple) else [value]) if x is not None
        ]
        column = column_of(heading)
        if column in _FIRST_COLUMNS and any(isinstance(x, Mapping | list | bool) for x in parts):
            raise InputError(f"{where}: {heading!r} must be text.")
        if column == "quotes" and isinstance(value, list | tuple) and parts:
            parts = [json.encode(list(map(str, parts))).decode()]
        if not (text := normalize("NFC", ALTERNATIVE.join(map(str, parts))).strip()):
            continue
        if column in cells:
            raise InputError(f"{where}: two columns are named {column!r}.")
        if column in COLUMNS:
            cells[column] = text
        elif meant := _meant(column):
            raise InputError(f"{where}: unknown column {str(heading)!r}. Did you mean {meant!r}?")
    return cells


@lru_cache(maxsize=256)
def _meant(column: str) -> str | None:
    """A column of the researcher's own is fine, but not a misspelt one of ours."""
    close = get_close_matches(column, _FIRST_COLUMNS, n=1, cutoff=0.75)
    return close[0] if close else {"from": "since", "to": "until", "type": "kind"}.get(column)


def _probe(where: str, cells: Mapping[str, str], zone: tzinfo) -> Probe:
    phrasings = [" ".join(each.split()) for each in _alternatives(cells.get("text", ""))]
    if not (phrasings := [each for each in phrasings if each]):
        raise InputError(f"{where}: a probe needs a `text`.")
    since, until = (_time(where, cells[key], zone) for key in ("since", "until"))
    ends = bool(until or cells.get("replaced_by"))
    kind = cells.get("kind", "stale" if ends else "fact").casefold()
    if kind not in get_args(Kind):
        raise InputError(f"{where}: there is no kind {kind!r}. {suggest(kind, get_args(Kind))}")
    if kind == "stale" and not ends:
        raise InputError(f"{where}: say when it goes stale, with `until` or `replaced_by`.")
    if ends and kind != "stale":
        raise InputError(f"{where}: only a stale probe can have `until` or `replaced_by`.")
    if since and until and until <= since:
        raise InputError(f"{where}: `until` must be later than `since`.")
    successor, bot, talk = (cells.get(key, "") for key in ("replaced_by", "bot", "conversation"))
    name, texts = cells.get("name", phrasings[0]), tuple(phrasings)
    rest = (successor, bot, talk, *_evidence(where, cells), _is_essential(where, cells))
    return Probe(name, texts, cast(Kind, kind), since, until, *rest)


def _is_essential(where: str, cells: Mapping[str, str]) -> bool:
    mark = cells.get("essential", "no").casefold()
    if mark in ("yes", "y", "true", "x", "1", "1.0"):
        return True
    if mark not in ("no", "n", "false", "0", "0.0"):
        log.warning("%s: essential is %r, not yes or no, so it counts as no.", where, mark[:20])
    return False


def _evidence(
    where: str, cells: Mapping[str, str]
) -> tuple[float, tuple[int, ...], tuple[str, ...], str]:
    """Weight, sources, quotes and author."""
    weight = cells.get("weight", "1").replace(",", ".")
    if not (re.fullmatch(r"\d{1,6}(\.\d+)?", weight) and float(weight) > 0):
        log.warning(
            "%s: the weight %r is no number above 0, so it counts as 1.", where, weight[:20]
        )
        weight = "1"
    # A spreadsheet may turn one id into 12.0.
    ids = re.sub(r"\.0\b", "", cells.get("sources", ""))
    sources = re.findall(r"\d{1,18}", ids) if re.fullmatch(r"[\d\s,;|\[\]()]*", ids) else []
    text = cells.get("quotes", "")
    quotes = _alternatives(text) if text.startswith("[") else [text]
    author = MODEL if cells.get("author", "").casefold() == MODEL else "user"
    return float(weight), tuple(map(int, sources)), tuple(filter(None, quotes)), author


def _alternatives(text: str) -> list[str]:
    with suppress(*FAULTS):
        if text.startswith("["):
            return convert(structured(text), list[str])
    return text.split(ALTERNATIVE)


def _time(where: str, text: str, zone: tzinfo) -> datetime | None:
    if text and not (moment := read_timestamp(text, zone)):
        raise InputError(f"{where}: the time {text[:40]!r} is unclear. Write it like 2026-01-31.")
    return moment if text else None
