"""Times as people type them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from dreamlab.errors import InputError, closest

When = str | date | datetime

BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)

_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def utc_now() -> datetime:
    return datetime.now(UTC)


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in available_timezones()}
    if match := zones.get(name.strip().lower().replace(" ", "_")):
        return ZoneInfo(match)
    meant = closest(name, zones.values())
    advice = f"Did you mean {meant!r}?" if meant else "Use a name such as Europe/Helsinki or UTC."
    raise InputError(f"Unknown time zone {name!r}. {advice}")


def start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time.min, zone)


def parse_time(when: When, now: datetime, zone: tzinfo) -> datetime:
    """A date, an ISO time or a span back from now. Without an offset it is in `zone`."""
    try:
        moment = _parse_text(when, now, zone) if isinstance(when, str) else when
        if not isinstance(moment, datetime):
            moment = start_of(moment, zone)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(zone)
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"Cannot read {when!r} as a time. Use a date (2026-12-01), an ISO time "
            "(2026-12-01T09:30), a span back from now (7d, 12h), today, yesterday or all."
        ) from None


def _parse_text(text: str, now: datetime, zone: tzinfo) -> date:
    words = text.strip().lower()
    today = now.astimezone(zone).date()
    named = {"now": now, "today": today, "yesterday": today - timedelta(1), "all": BEGINNING}
    if words in named:
        return named[words]
    # To many, 3M is three months.
    if (span := _SPAN.fullmatch(words)) and not (span[2] == "m" and "M" in text):
        return now.astimezone(UTC) - timedelta(**{_UNITS[span[2][0]]: float(span[1])})
    return datetime.fromisoformat(words.upper())


def check_cron(cron: str) -> None:
    # cronsim would take the first of six for seconds, and run '0 3 * * * *' every hour.
    if len(cron.split()) != 5:
        raise InputError(
            f"{cron!r} is no cron expression. Give five fields: minute, hour, day, month and "
            "weekday. 03:00 daily is '0 3 * * *'."
        )
    try:
        next(CronSim(cron, BEGINNING))
    except (CronSimError, StopIteration) as error:
        raise InputError(
            f"{cron!r} is no cron expression that ever fires ({error}). 03:00 daily is '0 3 * * *'."
        ) from None


def next_slot(cron: str, after: datetime, zone: tzinfo) -> datetime:
    """The first slot later than `after`.

    Compared in UTC: from inside the hour that repeats in autumn, cronsim can name one already past.
    """
    slots = CronSim(cron, after.astimezone(zone))
    return next(slot for slot in slots if slot.astimezone(UTC) > after.astimezone(UTC))
