"""How much an entry deserves its place. New facts and old entries are weighed alike."""

import math
import re
from functools import lru_cache

from dreamlab.dreamers.builtin.claims import claim
from dreamlab.dreamers.builtin.english import (
    DEED,
    NUMBER,
    PET,
    RECURRING,
    RELATION,
    any_of,
    pattern,
    substance,
)

_VITAL = pattern(r"allerg|intoleran|diabet|asthma|c(?:o)?eliac|can not eat|medicat|epilep")
_GUIDING = pattern(any_of("prefers, wants the assistant, uses, decided, always, never, favou?rite"))
_CIRCLE = pattern(rf"(?:\bhas|^(?:the )?\w+'s)\b.*?(?:{RELATION}|{PET})")
_SPECIFIC = re.compile(rf"(?<= )[A-Z\"`]|{NUMBER}")
_EPISODE = pattern(rf"(?:has )?(?:{DEED}|(?!used to)\w+ed )|(?:is|has been) \w+ing ")
_COMFORTABLE_LENGTH = 80


def worth(text: str, mentions: int) -> float:
    return _worth_of_words(text) + math.log2(max(mentions, 1)) / 2


def says_something(text: str) -> bool:
    return _substance(text) > 0 or bool(claim(text).slots)


@lru_cache(maxsize=4096)
def _worth_of_words(text: str) -> float:
    claimed = claim(text)
    signs = [
        (3.0, _VITAL.search(text)),
        (2.0, claimed.slots),
        (1.5, claimed.relation in ("like", "choose") or _GUIDING.search(text)),
        (1.0, _CIRCLE.search(text)),
        (0.75, _SPECIFIC.search(text)),
        (0.5, RECURRING.search(text)),
        (0.5, not _EPISODE.match(claimed.predicate)),
    ]
    wordiness = max(len(text) - _COMFORTABLE_LENGTH, 0) / _COMFORTABLE_LENGTH
    concreteness = min(_substance(text), 4) / 4
    return sum(weight for weight, sign in signs if sign) + concreteness - wordiness


def _substance(text: str) -> int:
    return len(substance(claim(text).predicate))
