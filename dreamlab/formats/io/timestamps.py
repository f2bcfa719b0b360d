"""Times as logs spell them. Spellings that can be read two ways, like 01/02/2024, are refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

_YEARS = range(1973, 2286)
# Over those years, counts of seconds, milliseconds and finer units cannot be confused.
_EPOCH_SECONDS = (1e8, 1e10)
_UNITS_PER_SECOND = (1, 10**3, 10**6, 10**9)

_NUMBER = re.compile(r"\d+(\.\d+)?")
# As counts since 1970, these would fall in 1976.
_COMPACT = re.compile(r"(20\d{6})(\d{4}|\d{6})?")
_YEAR_LAST = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b")
# What JavaScript's Date ends with.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)([+-]\d\d:?\d\d)(?: \([^()]*\))?$")
_FILLER = re.compile(
    r"[,()]|\b(?:on|at|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b|(?<=\d)(?:st|nd|rd|th)\b",
    re.IGNORECASE,
)
_UTC_NAME = re.compile(r"\s*(?:UTC|GMT|Z)$", re.IGNORECASE)
_CLOCK = re.compile(
    r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?[+-]\d\d:?\d\d)?", re.IGNORECASE
)
_DAYS = (
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%Y/%m/%d",
    "%Y-%m-%d",
    "%d.%m.%Y",
)
_CLOCKS = [
    clock + offset
    for clock in ("%I:%M%p", "%I:%M:%S%p", "%H:%M", "%H:%M:%S", "%H:%M:%S.%f")
    for offset in ("", "%z")
]


def read_timestamp(value: object, zone: tzinfo) -> datetime | None:
    """The moment in UTC, or None if it cannot be told. `zone` is for times with no offset."""
    moment = None
    if isinstance(value, str):
        text = value.strip()
        is_number = ":" not in text and _NUMBER.fullmatch(text)
        moment = _from_number(float(text)) if is_number else _from_text(text)
    elif isinstance(value, int | float):
        moment = _from_number(value)
    if moment is None or moment.year not in _YEARS:
        return None
    if moment.tzinfo is UTC:
        return moment
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def with_year_first(column: list[str]) -> list[str]:
    """Respell dates like 01/02/2024, if another in the column shows which number is the day."""
    dates = [_YEAR_LAST.match(cell) for cell in column]
    day_first = any(int(date[1]) > 12 for date in dates if date)
    month_first = any(int(date[2]) > 12 for date in dates if date)
    if day_first == month_first:
        return column
    if day_first:
        # In 15/03/26, either end may be the year.
        dates = [date if date and len(date[3]) == 4 else None for date in dates]
    day, month = (1, 2) if day_first else (2, 1)
    return [
        f"{('20' + date[3])[-4:]}-{date[month]:0>2}-{date[day]:0>2}{cell[date.end() :]}"
        if date
        else cell
        for cell, date in zip(column, dates, strict=True)
    ]


def _from_number(count: float) -> datetime | None:
    if 0 < count < 1e14 and (compact := _COMPACT.fullmatch(f"{count:.0f}")):
        return _from_text(f"{compact[1]}T{compact[2] or '00'}")
    earliest, latest = _EPOCH_SECONDS
    for units in _UNITS_PER_SECOND:
        if earliest * units <= count < latest * units:
            return datetime.fromtimestamp(count / units, UTC)
    return None


def _from_text(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _from_words(text) if len(text) < 96 else None


def _from_words(text: str) -> datetime | None:
    text = _NAMED_OFFSET.sub(r"\1", " ".join(text.split()))
    text = _UTC_NAME.sub("+0000", _FILLER.sub(" ", with_year_first([text])[0]))
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    found = _CLOCK.search(text)
    clock = _first_fit(found[0].replace(" ", "") if found else "0:00", _CLOCKS)
    day = _first_fit(_CLOCK.sub(" ", text, count=1).strip(), _DAYS)
    return datetime.combine(day, clock.timetz()) if day and clock else None


def _first_fit(text: str, spellings: Iterable[str]) -> datetime | None:
    for spelling in spellings:
        with suppress(ValueError):
            return datetime.strptime(text, spelling)  # noqa: DTZ007  `read_timestamp` adds the zone.
    return None
