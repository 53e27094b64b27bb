"""Between a column's ranks and thresholds on its values."""

import numpy as np

from treefold.core.jit.kernel import inlined, unsigned
from treefold.core.jit.random import derive, uniform
from treefold.core.tree.nodes import MISSING_BIT, SUBSET


@inlined
def midpoint(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    # Between adjacent floats the midpoint can round up, and `high` must stay on the right.
    return middle if low <= middle < high else low


@inlined
def last_rank_up_to(values: np.ndarray, low: int, high: int, threshold: float) -> int:
    while low < high:
        middle = (low + high + 1) >> 1
        if values[unsigned(middle)] <= threshold:
            low = middle
        else:
            high = middle - 1
    return low


@inlined
def draw_sides(
    keys: np.ndarray, values: np.ndarray, kind: int, low: int, high: int, seed: int
) -> float:
    """Draw a split's operand, and turn each key into its branch, or into 2 if it is missing."""
    if kind == SUBSET:
        mask = derive(seed, 0) & ((2 << high) - 1)
        if (mask >> low & 1) == (mask >> high & 1):
            mask ^= 1 << high
        for place in range(len(keys)):
            keys[place] = 2 if keys[place] > high else mask >> keys[place] & 1
        return float(mask | 1 << MISSING_BIT)
    share = uniform(seed, 0)
    threshold = values[low] * (1 - share) + values[high] * share
    if not values[low] <= threshold < values[high]:
        threshold = values[low]
    last_left = last_rank_up_to(values, low, high, threshold)
    for place in range(len(keys)):
        keys[place] = int(keys[place] > last_left) + int(keys[place] > high)
    return threshold
