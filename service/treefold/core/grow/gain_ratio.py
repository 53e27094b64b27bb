"""C4.5's choice of split, as in release 8: the best gain ratio among at least average gains."""

from typing import Any

import numpy as np

from treefold.core.grow.category_splits import AMOUNTS, WEIGHT, purity, sum_levels
from treefold.core.grow.params import ENTROPY
from treefold.core.grow.scratch import CurrentNode, Scratch
from treefold.core.grow.threshold_scan import Cuts, scan_entropy, x_log_x
from treefold.core.jit.kernel import inlined, low_half, unsigned
from treefold.core.tree.nodes import LEAF, MULTIWAY, SHARED

# As in C4.5 release 8, a number is cut only between values this far apart, and where each side keeps
# min(25, max(2, 0.1 x known rows / classes)) rows.
_LEAST_SPACING = 1e-5
_LARGEST_MINIMUM = 25.0
_AVERAGE_SLACK = 1e-3  # In bits.
_ROUNDING = 1e-6  # Shared rows have fractional weights, whose sums may just miss a whole number.


@inlined
def rate_column(
    scratch: Scratch,
    node: CurrentNode,
    min_weight: float,
    values: np.ndarray,
    known: np.ndarray,
    split: Any,
) -> None:
    """Fill in `split`, whose kind is set, from the entries with a known value; or make it a LEAF."""
    all_totals, weight = scratch.saved_totals, 0.0
    for slot in range(node.width):
        all_totals[slot], scratch.totals[slot] = scratch.totals[slot], 0.0
    for position in range(len(known)):
        item = low_half(known[position])
        weight += scratch.items[item].weight
        scratch.totals[scratch.item_slot[item]] += scratch.items[item].weight
    known_part = CurrentNode(
        node.seed, node.n_rows, 1, node.width, weight, node.impurity, node.tolerance, node.min_side
    )
    if split.kind == MULTIWAY:
        split.operand = len(values)
        gain, sizes = _rate_branches(scratch, known_part, min_weight, known)
    else:
        gain, sizes = _rate_threshold(scratch, known_part, min_weight, values, known, split)
    for slot in range(node.width):
        scratch.totals[slot] = all_totals[slot]
    if gain == -np.inf:
        split.kind = LEAF
        return
    # The rows with a missing value count as one more branch.
    sizes += x_log_x(scratch.x_log_x, node.weight - weight)
    split.gain, split.missing = gain, SHARED
    split.ratio = gain / (x_log_x(scratch.x_log_x, node.weight) - sizes)


@inlined
def _rate_branches(
    scratch: Scratch, known_part: CurrentNode, min_weight: float, known: np.ndarray
) -> tuple[float, float]:
    """The gain, and the sum of w log w over the branches."""
    gain, sizes, n_large = (
        -purity(scratch, known_part, ENTROPY, known_part.weight, scratch.totals),
        0.0,
        0,
    )
    for level in range(sum_levels(scratch, known_part, known)):
        weight = scratch.category_sums[level, WEIGHT]
        gain += purity(scratch, known_part, ENTROPY, weight, scratch.category_sums[level, AMOUNTS:])
        sizes += x_log_x(scratch.x_log_x, weight)
        n_large += weight > min_weight - _ROUNDING
    return (gain if n_large >= 2 else -np.inf), sizes


@inlined
def _rate_threshold(
    scratch: Scratch,
    known_part: CurrentNode,
    min_weight: float,
    values: np.ndarray,
    known: np.ndarray,
    split: Any,
) -> tuple[float, float]:
    least = (
        max(min_weight, min(_LARGEST_MINIMUM, 0.1 * known_part.weight / len(scratch.totals)))
        - _ROUNDING
    )
    # Keyed by the number of allowed cuts before them, entries offer the scan no other cut.
    run, n_cuts, left = scratch.spare[: len(known)], 0, 0.0
    for position in range(len(known)):
        item = low_half(known[position])
        run[position] = n_cuts << 32 | item
        left += scratch.items[item].weight
        if position + 1 < len(known) and least <= left <= known_part.weight - least:
            low, high = known[position] >> 32, known[position + 1] >> 32
            n_cuts += values[unsigned(low)] + _LEAST_SPACING < values[unsigned(high)]
    gain, last = scan_entropy(scratch, known_part, Cuts(run, 0, len(run) - 1), 0.0)
    if last < 0 or gain - np.log2(n_cuts) <= known_part.tolerance:
        return -np.inf, 0.0
    split.last_left, split.first_right = known[last] >> 32, known[last + 1] >> 32
    left = 0.0
    for position in range(last + 1):
        left += scratch.items[low_half(known[position])].weight
    sizes = x_log_x(scratch.x_log_x, left) + x_log_x(scratch.x_log_x, known_part.weight - left)
    return gain - np.log2(n_cuts), sizes


@inlined
def choose_by_ratio(splits: np.ndarray, node: CurrentNode) -> None:
    """Copy the best of `splits[1:]`, if there is one, to `splits[0]`."""
    total, count = 0.0, 0
    for place in range(1, len(splits)):
        if splits[place].kind != LEAF:
            total, count = total + splits[place].gain, count + 1
    ratio = 0.0
    for place in range(1, len(splits)):
        split = splits[place]
        if (
            split.kind != LEAF
            and split.gain >= total / count - _AVERAGE_SLACK * node.weight
            and split.ratio > ratio + _ROUNDING
        ):
            splits[0], ratio = split, split.ratio
