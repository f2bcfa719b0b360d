"""Cutting text to a number of characters, between words."""

import re

END_CUT = " […]"
MIDDLE_CUT = " [… omitted …] "

# A longer run without a space is a script that has none, or data. It is cut where it must be.
_LONGEST_WORD = 40
_LAST_WORD = re.compile(rf"\s+\S{{0,{_LONGEST_WORD}}}\Z")
_FIRST_WORD = re.compile(rf"\S{{0,{_LONGEST_WORD}}}\s+")


def head(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    # With one character more, a word that ends exactly at the limit is seen to be whole.
    start = max(0, characters - 2 * _LONGEST_WORD)
    broken = _LAST_WORD.search(text, start, characters + 1)
    return text[: broken.start() if broken else characters]


def tail(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    start = len(text) - characters
    broken = _FIRST_WORD.match(text, start - 1)
    return text[broken.end() if broken else start :]


def cut_end(text: str, characters: int) -> str:
    """Within `characters`, the marker included."""
    if len(text) <= characters:
        return text
    return (head(text, max(0, characters - len(END_CUT))) + END_CUT)[:characters]


def cut_middle(text: str, characters: int) -> str:
    """People ask before or after what they paste, and a reply's question comes last."""
    if len(text) <= characters:
        return text
    room = characters - len(MIDDLE_CUT)
    start = head(text, room // 2)
    return start + MIDDLE_CUT + tail(text, room - len(start))


def missing_part(text: str, shown: str) -> str:
    """What `tail` or `cut_middle` left out."""
    if text.endswith(shown):
        return text.removesuffix(shown)
    start, _, end = shown.partition(MIDDLE_CUT)
    return text.removeprefix(start).removesuffix(end)
