"""Score every cut between two keys of a run of entries."""

import numpy as np

from treefold.core.compiling import inlined, low_half, unsigned
from treefold.core.workspace import ENTROPY, GINI, Rules, Summary, Workspace

# A side lighter than this share of its node is lost in the rounding of the other side's sums.
_LIGHTEST_SIDE = 1e-12


@inlined
def x_log_x(table: np.ndarray, x: float) -> float:
    whole = int(min(x, len(table) - 1.0))
    if whole == x and whole >= 0:
        return table[unsigned(whole)]
    return x * np.log2(x) if x > 0 else 0.0


@inlined
def sweep(
    work: Workspace, node: Summary, rules: Rules, entries: np.ndarray, best: float, by_row: bool
) -> tuple[float, int]:
    """The best cut's gain and last left entry, or -1 for that if no cut beats `best`."""
    criterion, min_leaf = rules.criterion, rules.min_samples_leaf
    first, stop = 0, len(entries) - 1
    if min_leaf > 1 or node.min_side > 0:
        least = node.min_side / node.n_outputs if by_row else node.min_side
        first = _last_needed(work, node, entries, min_leaf, least, 1)
        stop = _last_needed(work, node, entries, min_leaf, least, -1)
    if node.width == 1:
        return _sweep_one_slot(
            work, node, 2.0 if criterion == GINI else 1.0, entries, first, stop, best
        )
    if by_row:
        return _sweep_lines(work, node, entries, first, stop, best)
    if criterion == ENTROPY:
        return sweep_entropy(work, node, entries, first, stop, best)
    return _sweep_squares(work, node, entries, first, stop, best)


@inlined
def rows_in(work: Workspace, node: Summary, item: int) -> int:
    """A row counts once, however many targets give it items."""
    return work.item_rows[item] if item >= work.first_cell else int(item < node.n_rows)


@inlined
def _last_needed(
    work: Workspace, node: Summary, entries: np.ndarray, min_leaf: int, least: float, step: int
) -> int:
    """The entry with which the left side (`step` 1) or the right (-1) becomes large enough."""
    n_rows, weight = 0, 0.0
    position = 0 if step > 0 else len(entries) - 1
    for _ in range(len(entries) - 1):
        item = low_half(entries[unsigned(position)])
        n_rows += rows_in(work, node, item)
        weight += work.items[item].weight
        # Rows are counted only where more than one is asked for.
        if (min_leaf == 1 or n_rows >= min_leaf) and weight >= least:
            break
        position += step
    return position


@inlined
def _is_cut(entries: np.ndarray, position: int, first: int, right: float, weight: float) -> bool:
    differs = (entries[position] ^ entries[unsigned(position + 1)]) >> 32 != 0
    return differs & (position >= first) & (right > _LIGHTEST_SIDE * weight) & (right < weight)


@inlined
def _sweep_one_slot(
    work: Workspace,
    node: Summary,
    scale: float,
    entries: np.ndarray,
    first: int,
    stop: int,
    best: float,
) -> tuple[float, int]:
    """gain = scale * excess^2 * weight / (left * right), compared without dividing."""
    items, weight = work.items, node.weight
    mean = work.totals[0] / weight
    unit = 1 / (scale * weight)
    to_beat = (best + node.tolerance) * unit
    left = amount = 0.0
    found = -1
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
def _sweep_lines(
    work: Workspace, node: Summary, entries: np.ndarray, first: int, stop: int, best: float
) -> tuple[float, int]:
    """As for one slot, averaged over several numbers."""
    sums, weight = work.sides[0], node.weight / node.n_outputs
    sums[:] = 0.0
    left, found = 0.0, -1
    for position in range(stop):
        place = low_half(entries[position])
        left += work.items[place].weight
        right, share, squares = weight - left, left / weight, 0.0
        for output in range(len(sums)):
            sums[output] += work.lines[place, output]
            squares += (sums[output] - share * work.totals[output]) ** 2
        score = squares * weight / node.n_outputs
        is_better = score > (best + node.tolerance) * left * right
        if is_better & _is_cut(entries, position, first, right, weight):
            best, found = score / (left * right), position
    return best, found


@inlined
def _sweep_squares(
    work: Workspace, node: Summary, entries: np.ndarray, first: int, stop: int, best: float
) -> tuple[float, int]:
    """Gini impurity and squared error both fall as each side's squared sums over weight rise."""
    items, totals, sums, weight = work.items, work.totals, work.sides[0], node.weight
    all_squares = 0.0
    for slot in range(node.width):
        sums[slot] = 0.0
        all_squares += totals[slot] * totals[slot]
    unsplit = all_squares / weight
    left = left_squares = overlap = 0.0
    found = -1
    for position in range(stop):
        item = low_half(entries[position])
        slot, amount = work.item_slot[item], items[item].amount
        left += items[item].weight
        left_squares += amount * (2 * sums[slot] + amount)
        overlap += amount * totals[slot]
        sums[slot] += amount
        right, right_squares = weight - left, all_squares - 2 * overlap + left_squares
        score = left_squares * right + right_squares * left
        is_better = score > (unsplit + best + node.tolerance) * left * right
        if is_better & _is_cut(entries, position, first, right, weight):
            best, found = score / (left * right) - unsplit, position
    return best, found


@inlined
def sweep_entropy(
    work: Workspace, node: Summary, entries: np.ndarray, first: int, stop: int, best: float
) -> tuple[float, int]:
    items, totals, table, weight = work.items, work.totals, work.x_log_x, node.weight
    sums, terms = work.sides[0], work.sides[1]
    for slot in range(node.width):
        sums[slot] = 0.0
        terms[slot] = x_log_x(table, totals[slot])
    per_output = 1 / node.n_outputs
    unsplit = x_log_x(table, weight * per_output)
    left = change = 0.0
    found = -1
    for position in range(stop):
        item = low_half(entries[position])
        slot = work.item_slot[item]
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
