"""Splits on categories: two subsets, or one branch each.

Both work on `scratch.category_sums`, which has a line per category: its weight, rows, place on the line
of best separation, and then its amount in each slot.
"""

import numpy as np

from treefold.core.grow.params import ENTROPY, GINI
from treefold.core.grow.scratch import CurrentNode, Scratch
from treefold.core.grow.threshold_scan import rows_in, x_log_x
from treefold.core.jit.kernel import inlined, low_half, unsigned

WEIGHT, ROWS, PLACE, AMOUNTS = range(4)
_POWER_STEPS = 4


@inlined
def sum_levels(scratch: Scratch, node: CurrentNode, entries: np.ndarray) -> int:
    """Give the number of categories present, and fill in their sums and starts."""
    starts = scratch.category_starts
    n_levels, previous = 0, -1
    for position in range(len(entries)):
        key, item = entries[position] >> 32, low_half(entries[position])
        if key != previous:
            for field in range(AMOUNTS + node.width):
                scratch.category_sums[unsigned(n_levels), field] = 0.0
            starts[unsigned(n_levels)] = position
            n_levels, previous = n_levels + 1, key
        level = scratch.category_sums[unsigned(n_levels - 1)]
        slot = scratch.item_slot[item] if node.width > 1 else 0
        level[WEIGHT] += scratch.items[item].weight
        level[ROWS] += rows_in(scratch, node, item)
        level[unsigned(AMOUNTS + slot)] += scratch.items[item].amount
    starts[n_levels] = len(entries)
    return n_levels


@inlined
def order_by_target(scratch: Scratch, node: CurrentNode, entries: np.ndarray) -> None:
    """Copy entries to `scratch.spare`, with the categories in the order whose cuts are worth trying.

    With two classes or one number that is the order of their means, which holds the best subset.
    Otherwise it is the order along the means' first principal component: a heuristic.
    """
    levels, starts, order = (
        scratch.category_sums,
        scratch.category_starts,
        scratch.category_order,
    )
    n_levels = sum_levels(scratch, node, entries)
    if node.width == 1:
        for level in range(n_levels):
            levels[level, PLACE] = levels[level, AMOUNTS] / levels[level, WEIGHT]
    else:
        _project_on_principal_component(scratch, node, n_levels)
    for level in range(n_levels):
        place, position = levels[level, PLACE], 0
        for other in range(n_levels):
            position += (levels[other, PLACE] < place) | (
                (levels[other, PLACE] == place) & (other < level)
            )
        order[unsigned(position)] = level
    size = 0
    for position in range(n_levels):
        level = unsigned(order[position])
        for source in range(starts[level], starts[level + unsigned(1)]):
            scratch.spare[unsigned(size)] = entries[unsigned(source)]
            size += 1


@inlined
def _project_on_principal_component(scratch: Scratch, node: CurrentNode, n_levels: int) -> None:
    levels, direction = scratch.category_sums, scratch.direction
    farthest, widest = 0, -1.0
    for level in range(n_levels):
        spread = 0.0
        for slot in range(node.width):
            mean = levels[level, AMOUNTS + slot] / levels[level, WEIGHT]
            deviation = mean - scratch.totals[slot] / node.weight
            levels[level, AMOUNTS + slot] = deviation
            spread += levels[level, WEIGHT] * deviation * deviation
        if spread > widest:
            farthest, widest = level, spread
    for level in range(n_levels):
        levels[level, PLACE] = level == farthest
    for _ in range(_POWER_STEPS):
        longest = 1e-300
        for slot in range(node.width):
            total = 0.0
            for level in range(n_levels):
                total += (
                    levels[level, WEIGHT] * levels[level, PLACE] * levels[level, AMOUNTS + slot]
                )
            direction[slot] = total
            longest = max(longest, abs(total))
        for level in range(n_levels):
            place = 0.0
            for slot in range(node.width):
                place += levels[level, AMOUNTS + slot] * direction[slot]
            levels[level, PLACE] = place / longest


@inlined
def purity(
    scratch: Scratch, node: CurrentNode, criterion: int, weight: float, amounts: np.ndarray
) -> float:
    """A branch's part of a gain: the branches' sum less the node's own purity is the gain."""
    total = 0.0
    if criterion == ENTROPY:
        for slot in range(node.width):
            total += x_log_x(scratch.x_log_x, amounts[slot])
        return total / node.n_outputs - x_log_x(scratch.x_log_x, weight / node.n_outputs)
    for slot in range(node.width):
        total += amounts[slot] * amounts[slot]
    return total / weight * (2 if criterion == GINI and node.width == 1 else 1)


@inlined
def score_branches(
    scratch: Scratch,
    node: CurrentNode,
    criterion: int,
    min_leaf: int,
    entries: np.ndarray,
    has_missing: bool,
) -> tuple[float, int]:
    """The gain of a branch per category (-inf if not allowed), and the one that missing values join."""
    levels, joined = scratch.category_sums, scratch.with_missing
    n_known = sum_levels(scratch, node, entries) - has_missing
    if n_known < 2:
        return -np.inf, -1
    gain = -purity(scratch, node, criterion, node.weight, scratch.totals)
    best_change, host = -np.inf, 0
    for level in range(n_known):
        if (min_leaf > 1 and levels[level, ROWS] < min_leaf) or levels[
            level, WEIGHT
        ] < node.min_side:
            return -np.inf, -1
        alone = purity(scratch, node, criterion, levels[level, WEIGHT], levels[level, AMOUNTS:])
        gain += alone
        if has_missing:
            for slot in range(node.width):
                joined[slot] = levels[level, AMOUNTS + slot] + levels[n_known, AMOUNTS + slot]
            weight = levels[level, WEIGHT] + levels[n_known, WEIGHT]
            change = purity(scratch, node, criterion, weight, joined) - alone
            if change > best_change + node.tolerance:
                best_change, host = change, level
    if not has_missing:
        return gain, -1
    return gain + best_change, entries[scratch.category_starts[host]] >> 32
