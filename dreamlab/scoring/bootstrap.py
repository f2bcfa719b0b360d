"""How far a difference in recall could be chance: a paired bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DRAWS = 2000
_LEVEL = 0.95
_WIDENING = 1.5

# One history's hits, with a row for each repeat and a column for each probe.
Hits = NDArray[np.float64]


class Difference(NamedTuple):
    difference: float
    low: float
    high: float

    @property
    def within_noise(self) -> bool:
        return self.low <= 0 <= self.high


def paired(pairs: Sequence[tuple[Hits, Hits]], totals: Sequence[float] = ()) -> Difference:
    """The first's recall less the second's, over the same probes of the same histories.

    Histories are drawn first, as the probes of one are not independent; then probes and repeats.
    `totals` is what each history's hits are a share of, where that is not its number of columns.
    """
    random = np.random.default_rng(0)
    sizes = np.array(totals or [first.shape[1] for first, _ in pairs])
    sums = np.array([_resampled_sums(random, *pair, 1 / len(pairs)) for pair in pairs])
    gaps = np.array([(first.mean(0) - second.mean(0)).sum() for first, second in pairs])
    count, seen = len(pairs), gaps.sum() / sizes.sum()
    histories = random.integers(count, size=(DRAWS, count))
    asked = sizes[histories].sum(1)
    drawn = sums[histories, random.integers(DRAWS, size=histories.shape)].sum(1) / asked
    # A few histories, drawn again, differ less among themselves than histories do.
    drawn += (gaps[histories].sum(1) / asked - seen) * _WIDENING / max(count - 1, 1)
    low, high = np.quantile(
        drawn.clip(min(-1, seen), max(1, seen)), [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2]
    ).round(9)
    return Difference(float(seen), float(low), float(high))


def _resampled_sums(random: np.random.Generator, first: Hits, second: Hits, share: float) -> Hits:
    """Two made-up probes, one won by each side, keep a handful of wins from looking certain.

    Each history has its `share` of them.
    """

    def weights(counts: NDArray[np.number]) -> Hits:
        drawn = round(float(counts.sum()))
        return random.multinomial(drawn, counts / counts.sum(), size=DRAWS) / drawn

    # Probes that fared alike are drawn as one kind, as there may be thousands.
    kinds, counts = np.unique(np.vstack([first, second]), axis=1, return_counts=True)
    a, b = (weights(np.ones(len(hits))) @ hits for hits in np.split(kinds, [len(first)]))
    gaps = np.hstack([a - b, np.tile([1.0, -1.0], (DRAWS, 1))])
    sums: Hits = (gaps * weights(np.append(counts, [share, share]))).sum(1) * first.shape[1]
    return sums
