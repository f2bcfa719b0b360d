"""How far a difference in recall could be chance: a paired bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DRAWS = 2000
_LEVEL = 0.95

# One history's hits, with a row for each repeat and a column for each probe.
Hits = NDArray[np.float64]


class Difference(NamedTuple):
    difference: float
    low: float
    high: float

    @property
    def within_noise(self) -> bool:
        return self.low <= 0 <= self.high


def paired(pairs: Sequence[tuple[Hits, Hits]]) -> Difference:
    """The first's recall less the second's, over the same probes of the same histories.

    Histories are drawn first, as the probes of one are not independent; then probes and repeats.
    """
    random = np.random.default_rng(0)
    sizes = np.array([first.shape[1] for first, _ in pairs])
    sums = np.array([_resampled_sums(random, *pair) for pair in pairs])
    shape = (_DRAWS, len(pairs))
    histories = random.integers(len(pairs), size=shape)
    drawn = sums[histories, random.integers(_DRAWS, size=shape)].sum(1) / sizes[histories].sum(1)
    low, high = np.quantile(drawn, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2]).round(9)
    seen = sum((first.mean(0) - second.mean(0)).sum() for first, second in pairs) / sizes.sum()
    return Difference(float(seen), float(low), float(high))


def _resampled_sums(random: np.random.Generator, first: Hits, second: Hits) -> Hits:
    def weights(count: int) -> Hits:
        return random.multinomial(count, np.full(count, 1 / count), size=_DRAWS).astype(float)

    a, b = (weights(len(hits)) @ hits / len(hits) for hits in (first, second))
    sums: Hits = ((a - b) * weights(first.shape[1])).sum(1)
    return sums
