"""The `words` matcher, and searching by words. It is free and rough: it misses paraphrase."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from unicodedata import normalize

from dreamlab.memory.wording import content_words
from dreamlab.probes.matching import MatchTask
from dreamlab.probes.probe import Probe

# In a long enough text, any few words turn up somewhere.
_STRETCH = 30
# For fewer probes, taking every text apart costs more than it saves.
_PROBES_FOR_AN_INDEX = 50
_SHORT_TEXT = 200


def words(task: MatchTask, model: object) -> list[tuple[Probe, str]]:
    found = find(task.probes, task.texts)
    return [(probe, task.texts[place]) for probe in task.probes for place in found[probe.name]]


def find(probes: Sequence[Probe], texts: Sequence[str]) -> dict[str, list[int]]:
    """By each probe's name, the places of the texts that say it."""
    found: dict[str, list[int]] = {probe.name: [] for probe in probes}
    if len(probes) < _PROBES_FOR_AN_INDEX:
        # Text by text, so that each is taken apart only once.
        for place, text in enumerate(texts):
            for probe in probes:
                if says(text, probe):
                    found[probe.name].append(place)
        return found
    index = Index(texts)
    return {p.name: [n for n in index.candidates(p) if says(texts[n], p)] for p in probes}


class Index:
    """Texts by their content words. It is built when it is first asked."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    @cached_property
    def _places(self) -> dict[str, set[int]]:
        places = defaultdict(set)
        for place, text in enumerate(self._texts):
            for word in content_words(text):
                places[word].add(place)
        return dict(places)

    def candidates(self, probe: Probe) -> Iterable[int]:
        """The places of the texts that might say it, in order."""
        wanted = [_wanted(phrasing)[0] for phrasing in probe.phrasings]
        if probe.kind == "forbidden" or not all(wanted):
            return range(len(self._texts))
        having = ([self._places.get(word, set()) for word in each] for each in wanted)
        return sorted(set().union(*(set.intersection(*sorted(each, key=len)) for each in having)))

    def nearest(self, text: str, count: int) -> list[int]:
        """The places of the texts that share the most, and the rarest, words with it."""
        scores: dict[int, float] = defaultdict(float)
        for word in sorted(set(content_words(text))):
            for place in (places := self._places.get(word, set())):
                scores[place] += math.log(1 + len(self._texts) / len(places))

        def closeness(place: int) -> tuple[float, int]:
            # A long text shares words with anything.
            return scores[place] / math.sqrt(_SHORT_TEXT + len(self._texts[place])), place

        return heapq.nlargest(count, scores, key=closeness)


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
