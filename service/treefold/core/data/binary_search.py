"""Find many values among a column's thresholds."""

import numpy as np

from treefold.core.jit.kernel import inlined, signed, unsigned

_VALUES_AT_ONCE = 512


@inlined
def search_thresholds(
    ascending: np.ndarray, values: np.ndarray, if_nan: int, found: np.ndarray
) -> None:
    """For each value, how many thresholds lie below it. The last one is infinite."""
    found[: len(values)] = 0
    search_onward(ascending, values, len(ascending), found)
    for row in range(len(values)):
        found[row] = if_nan if np.isnan(values[row]) else found[row]


@inlined
def search_onward(
    ascending: np.ndarray, values: np.ndarray, n_places: int, found: np.ndarray
) -> None:
    """The same, where each answer is among the `n_places` from `found` on. NaN gets any of them."""
    # Many searches take each step together, so that none waits for its own last comparison.
    for start in range(0, len(values), _VALUES_AT_ONCE):
        some, places = values[start : start + _VALUES_AT_ONCE], found[start:]
        span = n_places
        while span > 1:
            half = span >> 1
            middle = ascending[unsigned(half - 1) :]
            for row in range(len(some)):
                places[row] += half & _ones_if_below(middle[places[row]], some[row])
            span -= half


@inlined
def _ones_if_below(threshold: float, value: float) -> int:
    """By the sign bit, since LLVM makes a comparison here a jump, mispredicted half of the time."""
    return signed(np.float64(threshold - value + 0.0).view(np.int64)) >> 63
