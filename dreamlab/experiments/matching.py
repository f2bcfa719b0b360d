"""Whether a text holds a probe, by its words. This favours extracts over paraphrase."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from dreamlab.experiments.probes import Probe
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.wording import content_words

# In a long enough text, any few words turn up somewhere.
_STRETCH = 30

# By the probe's name and the entry's text.
Rulings = Mapping[tuple[str, str], bool]


def says(text: str, probe: Probe) -> bool:
    """It has all the content words of one phrasing, close together."""
    folded = text.casefold()
    for phrasing in probe.phrasings:
        wanted, clue = _wanted(phrasing)
        literal = probe.kind == "forbidden" or not wanted
        if literal and phrasing.casefold() in folded:
            return True
        if wanted and clue in folded and _close_together(wanted, content_words(text)):
            return True
    return False


class Matcher:
    """A ruling, a person's or a judge's, comes before the words."""

    def __init__(self, rulings: Rulings, successors: Mapping[str, Probe]) -> None:
        self._known = dict(rulings)
        self._successors = successors

    def holder(self, memory: Memory, probe: Probe) -> Entry | None:
        return next((entry for entry in memory.entries if self.holds(entry.text, probe)), None)

    def holds(self, text: str, probe: Probe) -> bool:
        if (key := (probe.name, text)) not in self._known:
            # "Tuesdays instead of Thursdays" has let Thursdays go.
            successor = self._successors.get(probe.name)
            self._known[key] = says(text, probe) and not (successor and says(text, successor))
        return self._known[key]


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
