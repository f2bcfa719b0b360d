from datetime import date
from zoneinfo import ZoneInfo

import pytest

from dreamlab.errors import InputError
from dreamlab.times import find_zone, parse_time
from tests.support.world import NOON

HELSINKI = ZoneInfo("Europe/Helsinki")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("2026-01-02", "2026-01-02T00:00:00+02:00"),
        (date(2026, 6, 2), "2026-06-02T00:00:00+03:00"),
        (" 2026-06-02 09:30 ", "2026-06-02T09:30:00+03:00"),
        ("2026-06-02t09:30z", "2026-06-02T12:30:00+03:00"),
        ("7d", "2026-06-08T15:00:00+03:00"),
        ("90 Minutes ago", "2026-06-15T13:30:00+03:00"),
        ("yesterday", "2026-06-14T00:00:00+03:00"),
    ],
)
def test_typed_times_are_in_the_workspaces_zone(typed, expected):
    assert parse_time(typed, NOON, HELSINKI).isoformat() == expected


@pytest.mark.parametrize("typed", ["01/02/2026", "7", "2026-13-01", "99999999999d", 7])
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(InputError, match="Use a date"):
        parse_time(typed, NOON, HELSINKI)


def test_a_zone_is_found_in_any_letter_case_or_suggested():
    assert find_zone("europe/helsinki").key == "Europe/Helsinki"
    with pytest.raises(InputError, match="Did you mean 'Europe/Helsinki'"):
        find_zone("Europe/Helsinky")
