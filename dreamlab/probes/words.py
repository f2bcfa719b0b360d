"""Whether a text holds a probe, by its words. This favours extracts over paraphrase."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from dreamlab.memory.wording import content_words
from dreamlab.probes.probe import Probe

# In a long enough text, any few words turn up somewhere.
_STRETCH = 30


def says(text: str, probe: Probe) -> bool:
    """It has all the content words of one phrasing, close together."""
    folded = _folded(text)
    for phrasing in probe.phrasings:
        wanted, clue = _wanted(phrasing)
        if wanted and clue in folded and _close_together(wanted, content_words(text)):
            return True
        # Forbidden text may be part of an address, or the start of a key.
        if (probe.kind == "forbidden" or not wanted) and (literal := _folded(phrasing)) in folded:
            ending = "" if wanted else r"(?!\w)"
            if re.search(rf"(?<!\w){re.escape(literal)}{ending}", folded):
                return True
    return False


@lru_cache(maxsize=1024)
def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()


@lru_cache(maxsize=65_536)
def _wanted(phrasing: str) -> tuple[frozenset[str], str]:
    """Its content words, and a few letters without which a text need not be taken apart."""
    words = content_words(phrasing)
    longest = max(
        (word for word in words if word.isascii() and word.isalpha()), key=len, default=""
    )
    return frozenset(words), longest[:-2] if len(longest) > 4 else ""


def _close_together(wanted: frozenset[str], words: Sequence[str]) -> bool:
    if not wanted.issubset(words):
        return False
    width = max(_STRETCH, 2 * len(wanted))
    starts = (place for place, word in enumerate(words) if word in wanted)
    return any(wanted.issubset(words[start : start + width]) for start in starts)
