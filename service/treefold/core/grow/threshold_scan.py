"""Score every cut between two keys of a run of entries."""

from typing import NamedTuple

import numpy as np

from treefold.core.grow.params import ENTROPY, GINI, GrowthParams
from treefold.core.grow.scratch import CurrentNode, Scratch
from treefold.core.jit.kernel import inlined, low_half, unsigned

# A side lighter than this share of its node is lost in the rounding of the other side's sums.
LIGHTEST_SIDE = 1e-12


class Cuts(NamedTuple):
    """A cut may follow any of `entries[first:stop]`."""

    entries: np.ndarray
    first: int
    stop: int


@inlined
def x_log_x(table: np.ndarray, x: float) -> float:
    whole = int(min(x, len(table) - 1.0))
    if whole == x and whole >= 0:
        return table[unsigned(whole)]
    return x * np.log2(x) if x > 0 else 0.0


@inlined
def scan(
    scratch: Scratch,
    node: CurrentNode,
    params: GrowthParams,
    entries: np.ndarray,
    best: float,
    by_row: bool,
) -> tuple[float, int]:
    """The best cut's gain and last left entry, or -1 for that if no cut beats `best`."""
    criterion, min_leaf = params.criterion, params.min_samples_leaf
    first, stop = 0, len(entries) - 1
    if min_leaf > 1 or node.min_side > 0:
        least = node.min_side / node.n_outputs if by_row else node.min_side
        first = _last_needed(scratch, node, entries, min_leaf, least, 1)
        stop = _last_needed(scratch, node, entries, min_leaf, least, -1)
    cuts = Cuts(entries, first, stop)
    if node.width == 1:
        return _scan_one_slot(scratch, node, 2.0 if criterion == GINI else 1.0, cuts, best)
    if by_row:
        return _scan_rows(scratch, node, cuts, best)
    if criterion == ENTROPY:
        return scan_entropy(scratch, node, cuts, best)
    return _scan_squares(scratch, node, cuts, best)


@inlined
def rows_in(scratch: Scratch, node: CurrentNode, item: int) -> int:
    """A row counts once, however many targets give it items."""
    return scratch.item_rows[item] if item >= scratch.first_cell else int(item < node.n_rows)


@inlined
def _last_needed(
    scratch: Scratch, node: CurrentNode, entries: np.ndarray, min_leaf: int, least: float, step: int
) -> int:
    """The entry with which the left side (`step` 1) or the right (-1) becomes large enough."""
    n_rows, weight = 0, 0.0
    position = 0 if step > 0 else len(entries) - 1
    for _ in range(len(entries) - 1):
        item = low_half(entries[unsigned(position)])
        n_rows += rows_in(scratch, node, item)
        weight += scratch.items[item].weight
        # Rows are counted only where more than one is asked for.
        if (min_leaf == 1 or n_rows >= min_leaf) and weight >= least:
            break
        position += step
    return position


@inlined
def _is_cut(entries: np.ndarray, position: int, first: int, right: float, weight: float) -> bool:
    differs = (entries[position] ^ entries[unsigned(position + 1)]) >> 32 != 0
    return differs & (position >= first) & (right > LIGHTEST_SIDE * weight) & (right < weight)


@inlined
def _scan_one_slot(
    scratch: Scratch, node: CurrentNode, scale: float, cuts: Cuts, best: float
) -> tuple[float, int]:
    """gain = scale * excess^2 * weight / (left * right), compared without dividing."""
    items, weight = scratch.items, node.weight
    mean = scratch.totals[0] / weight
    unit = 1 / (scale * weight)
    to_beat = (best + node.tolerance) * unit
    left = amount = 0.0
    found = -1
    entries, first, stop = cuts
    for position in range(stop):
        item = items[low_half(entries[position])]
        left += item.weight
        amount += item.amount
        excess, right = amount - left * mean, weight - left
        if excess * excess > to_beat * left * right and _is_cut(
            entries, position, first, right, weight
        ):
            reached = excess * excess / (left * right)
            to_beat = reached + node.tolerance * unit
            best, found = reached * scale * weight, position
    return best, found


@inlined
def _scan_rows(scratch: Scratch, node: CurrentNode, cuts: Cuts, best: float) -> tuple[float, int]:
    """As for one slot, averaged over several numbers."""
    sums, weight = scratch.left_sums, node.weight / node.n_outputs
    sums[:] = 0.0
    left, found = 0.0, -1
    entries, first, stop = cuts
    for position in range(stop):
        place = low_half(entries[position])
        left += scratch.items[place].weight
        right, share, squares = weight - left, left / weight, 0.0
        for output in range(len(sums)):
            sums[output] += scratch.row_amounts[place, output]
            squares += (sums[output] - share * scratch.totals[output]) ** 2
        score = squares * weight / node.n_outputs
        is_better = score > (best + node.tolerance) * left * right
        if is_better & _is_cut(entries, position, first, right, weight):
            best, found = score / (left * right), position
    return best, found


@inlined
def _scan_squares(
    scratch: Scratch, node: CurrentNode, cuts: Cuts, best: float
) -> tuple[float, int]:
    """Gini impurity and squared error both fall as each side's squared sums over weight rise."""
    items, totals, sums, weight = scratch.items, scratch.totals, scratch.left_sums, node.weight
    all_squares = 0.0
    for slot in range(node.width):
        sums[slot] = 0.0
        all_squares += totals[slot] * totals[slot]
    unsplit = all_squares / weight
    left = left_squares = overlap = 0.0
    found, highest = -1, best
    entries, first, stop = cuts
    for position in range(stop):
        item = low_half(entries[position])
        slot, amount = scratch.item_slot[item], items[item].amount
        left += items[item].weight
        left_squares += amount * (2 * sums[slot] + amount)
        overlap += amount * totals[slot]
        sums[slot] += amount
        right, right_squares = weight - left, all_squares - 2 * overlap + left_squares
        gain = (left_squares * right + right_squares * left) / (left * right) - unsplit
        # Without branches, and with no step that waits long for the last entry's.
        gain += 0.0 if _is_cut(entries, position, first, right, weight) else -np.inf
        found = position if gain > highest + node.tolerance else found
        highest = gain if gain > highest else highest
    return highest, found


@inlined
def scan_entropy(scratch: Scratch, node: CurrentNode, cuts: Cuts, best: float) -> tuple[float, int]:
    items, totals, table, weight = scratch.items, scratch.totals, scratch.x_log_x, node.weight
    sums, terms = scratch.left_sums, scratch.entropy_terms
    for slot in range(node.width):
        sums[slot] = 0.0
        terms[slot] = x_log_x(table, totals[slot])
    per_output = 1 / node.n_outputs
    unsplit = x_log_x(table, weight * per_output)
    left = change = 0.0
    found = -1
    entries, first, stop = cuts
    for position in range(stop):
        item = low_half(entries[position])
        slot = scratch.item_slot[item]
        left += items[item].weight
        sums[slot] += items[item].amount
        term = x_log_x(table, sums[slot]) + x_log_x(table, totals[slot] - sums[slot])
        change += term - terms[slot]
        terms[slot] = term
        right = weight - left
        if _is_cut(entries, position, first, right, weight):
            sizes = x_log_x(table, left * per_output) + x_log_x(table, right * per_output)
            gain = change * per_output + unsplit - sizes
            if gain > best + node.tolerance:
                best, found = gain, position
    return best, found
