"""Find many values among a column's thresholds."""

import numpy as np

from treefold.core.jit.kernel import inlined, unsigned


@inlined
def search_thresholds(
    ascending: np.ndarray, values: np.ndarray, if_nan: int, found: np.ndarray
) -> None:
    """For each value, how many thresholds lie below it. The last one is infinite."""
    found[:], span = 0, len(ascending)
    # All values take each step of the binary search together, so that none waits for another.
    while span > 1:
        half = span >> 1
        for row in range(len(values)):
            found[row] += half * (ascending[unsigned(found[row] + half - 1)] < values[row])
        span -= half
    for row in range(len(values)):
        found[row] = if_nan if np.isnan(values[row]) else found[row]
