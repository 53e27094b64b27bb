"""Find a value's rank among a column's thresholds in fewer steps than a binary search takes.

The thresholds' range is cut into equal buckets, and a search starts at its bucket's first rank. It
takes as many steps as the fullest bucket needs, so at worst as many as without buckets.
"""

from typing import Any

import numpy as np

from treefold.core.data.binary_search import search_onward
from treefold.core.jit.kernel import inlined, low_half

BUCKETS_PER_THRESHOLD = 2
SPREAD = np.dtype([("low", np.float64), ("scale", np.float64), ("n_places", np.int64)])


@inlined
def fill_buckets(thresholds: np.ndarray, spread: Any, first_ranks: np.ndarray) -> None:
    """`thresholds` ascend and end in infinity. `first_ranks` has a zero for each bucket."""
    # The last but one may be ABOVE_ALL, and would put all the others in one bucket.
    low, high = thresholds[0], thresholds[max(len(thresholds) - 3, 0)]
    scale = len(first_ranks) / (high - low)
    spread.low, spread.scale = low, scale if scale < np.inf else 0.0
    most = 0
    for threshold in thresholds[:-1]:
        bucket = _bucket(threshold, spread.low, spread.scale, len(first_ranks))
        first_ranks[bucket] += 1
        most = max(most, first_ranks[bucket])
    spread.n_places, rank = most + 1, 0
    for bucket in range(len(first_ranks)):
        n_within, first_ranks[bucket] = first_ranks[bucket], min(rank, len(thresholds) - most - 1)
        rank += n_within


@inlined
def find_ranks(
    thresholds: np.ndarray,
    spread: Any,
    first_ranks: np.ndarray,
    values: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """For each value, how many thresholds lie below it. NaN gets any rank."""
    low, scale = spread.low, spread.scale
    for row in range(len(values)):
        ranks[row] = _bucket(values[row], low, scale, len(first_ranks))
    for row in range(len(values)):
        ranks[row] = first_ranks[ranks[row]]
    search_onward(thresholds, values, spread.n_places, ranks)


@inlined
def _bucket(value: float, low: float, scale: float, n_buckets: int) -> int:
    """Rounding never gives a larger value a lower bucket, which is all that the search needs."""
    place, last = (value - low) * scale, n_buckets - 1.0
    place = place if place > 0 else 0.0
    return low_half(np.int32(place if place < last else last))
