"""SQL for `column in (...)` over a long list, which is fastest as one parameter of JSON."""

from collections.abc import Iterable

TEXTS = """select unnest(from_json(?, '["text"]'))"""
NUMBERS = """select unnest(from_json(?, '["bigint"]'))"""


def listed(ids: Iterable[int]) -> str:
    """For a list that is mostly short, which is fastest written out."""
    return ", ".join(f"{each:d}" for each in ids) or "null"
