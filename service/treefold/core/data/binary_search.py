"""Find many values among a column's thresholds."""

import numpy as np

from treefold.core.jit.kernel import inlined, signed, unsigned


@inlined
def search_thresholds(
    ascending: np.ndarray, values: np.ndarray, if_nan: int, found: np.ndarray
) -> None:
    """For each value, how many thresholds lie below it. The last one is infinite."""
    last = len(values) - 1
    # Four searches take each step together, so that none waits for its own last comparison.
    for first in range(0, len(values), 4):
        rows = (
            unsigned(first),
            unsigned(min(first + 1, last)),
            unsigned(min(first + 2, last)),
            unsigned(min(first + 3, last)),
        )
        w, x, y, z = values[rows[0]], values[rows[1]], values[rows[2]], values[rows[3]]
        a = b = c = d = 0
        span = len(ascending)
        while span > 1:
            half = span >> 1
            middle = ascending[unsigned(half - 1) :]
            a += half & _ones_if_below(middle[unsigned(a)], w)
            b += half & _ones_if_below(middle[unsigned(b)], x)
            c += half & _ones_if_below(middle[unsigned(c)], y)
            d += half & _ones_if_below(middle[unsigned(d)], z)
            span -= half
        found[rows[0]], found[rows[1]], found[rows[2]], found[rows[3]] = a, b, c, d
    for row in range(len(values)):
        found[row] = if_nan if np.isnan(values[row]) else found[row]


@inlined
def _ones_if_below(threshold: float, value: float) -> int:
    """By the sign bit, since LLVM makes a comparison here a jump, mispredicted half of the time."""
    return signed(np.float64(threshold - value + 0.0).view(np.int64)) >> 63
