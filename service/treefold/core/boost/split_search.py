"""Find a node's best split in its histogram. Of equal gains, the lowest cell wins."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.boost.losses import f32
from treefold.core.boost.state import Fit
from treefold.core.jit.bits import bits_of, from_bits
from treefold.core.jit.kernel import inlined, unsigned
from treefold.core.jit.random import below, derive, uniform

i32: Any = np.int32

_CELLS_AT_ONCE = 256
# Fewer rows than this say too little to place a category in the order whose cuts are tried.
_FEWEST_ROWS_TO_ORDER = 10


class _Node(NamedTuple):
    gradient: int
    hessian: int
    n_rows: int
    min_count: int
    min_hessian: int
    l2: float


@inlined
def value_of(command: Any, node: Any, gradient: float, hessian: float) -> float:
    """Newton's step for these rounded sums, within the node's bounds."""
    step = -gradient / (hessian + command.l2) * command.hessian_scale / command.gradient_scale
    return min(max(step * command.step_unit, node.low), node.high)


@inlined
def _score(node: _Node, gradient: int, hessian: int, count: int) -> float:
    """The gain of a split with these sums on one side, plus a constant. 0 if it is not allowed."""
    other_hessian = i32(node.hessian - hessian)
    g, other_g = f32(gradient), f32(i32(node.gradient - gradient))
    h, other_h = f32(hessian) + node.l2, f32(other_hessian) + node.l2
    is_allowed = (count >= node.min_count) & (i32(node.n_rows - count) >= node.min_count)
    is_allowed &= (hessian >= node.min_hessian) & (other_hessian >= node.min_hessian)
    score = (g * g * other_h + other_g * other_g * h) / (h * other_h)
    return from_bits(i32(bits_of(score) & -i32(is_allowed)))  # A branch would stop vectors.


@inlined
def _offer(best: Any, gain: float, cell: int, subset: int) -> None:
    if gain > best.gain or (gain == best.gain and cell < best.cell):
        best.gain, best.cell, best.subset = gain, cell, subset


@inlined
def _scan_cells(node: _Node, cells: np.ndarray, gains: np.ndarray, first: int, best: Any) -> None:
    top = i32(0)
    for place in range(len(cells)):
        cell = cells[place]
        gains[place] = gain = _score(node, cell.gradient, cell.hessian, cell.count)
        top = max(top, bits_of(gain))  # Floats from 0 up sort as their bits do.
    highest = from_bits(top)
    if highest > best.gain:
        place = 0
        while gains[unsigned(place)] != highest:
            place += 1
        _offer(best, highest, first + place, 0)


@inlined
def _scan_subsets(node: _Node, cells: np.ndarray, order: np.ndarray, first: int, best: Any) -> None:
    """In the order of their steps, which holds the best subset. Rare categories stay with the rest."""
    members, ratios, size = order[0], order[1], 0
    for category in range(len(cells)):
        cell = cells[category]
        if cell.count >= _FEWEST_ROWS_TO_ORDER:
            ratio, place = cell.gradient / (cell.hessian + node.l2 + 1.0), size
            while place and ratios[unsigned(place - 1)] > ratio:
                ratios[unsigned(place)] = ratios[unsigned(place - 1)]
                members[unsigned(place)] = members[unsigned(place - 1)]
                place -= 1
            ratios[unsigned(place)], members[unsigned(place)], size = ratio, category, size + 1
    for is_falling in range(2):
        gradient = hessian = count = subset = 0
        for place in range(min((size + 1 + is_falling) >> 1, size)):
            category = int(members[unsigned(size - 1 - place if is_falling else place)])
            cell, subset = cells[unsigned(category)], subset | 1 << category
            gradient, hessian = gradient + cell.gradient, hessian + cell.hessian
            count += cell.count
            gain = _score(node, i32(gradient), i32(hessian), i32(count))
            _offer(best, gain, first, subset)


@inlined
def _draw_cell(cells: np.ndarray, n_bins: int, seed: int) -> int:
    """A random cut between the node's lowest bin and its highest."""
    lowest, highest = 0, n_bins - 1
    while lowest < highest and cells[unsigned(lowest)].count == 0:
        lowest += 1
    while highest > lowest and cells[unsigned(highest - 1)].count == cells[n_bins - 1].count:
        highest -= 1
    return lowest + below(highest - lowest, seed, 0)


@inlined
def _bounded_score(fit: Fit, position: int, side: Any, direction: int) -> float:
    """As `_score`, where the children's values have bounds and may have to rise or fall."""
    command, node, sums = fit.tree.command[0], fit.tree.nodes[position], fit.tree.sums[position]
    other_gradient, other_hessian = sums.gradient - side.gradient, sums.hessian - side.hessian
    left = value_of(command, node, side.gradient, side.hessian)
    right = value_of(command, node, other_gradient, other_hessian)
    if direction * (right - left) < 0:
        return 0.0
    unit = command.gradient_scale / command.hessian_scale / command.step_unit
    left, right = left * unit, right * unit
    own = value_of(command, node, sums.gradient, sums.hessian) * unit
    fall = own * (2 * sums.gradient + (sums.hessian + command.l2) * own)
    fall -= left * (2 * side.gradient + (side.hessian + command.l2) * left)
    fall -= right * (2 * other_gradient + (other_hessian + command.l2) * right)
    return unsplit_score(command, sums) + fall


@inlined
def unsplit_score(command: Any, sums: Any) -> float:
    return float(sums.gradient) ** 2 / (sums.hessian + command.l2)


@inlined
def search_columns(fit: Fit, position: int, shard: int, best: Any) -> None:
    """Write the best split among the shard's columns to `best`, with `_score` for its gain."""
    params, tree, columns = fit.params, fit.tree, fit.bins.columns
    command, sums, seed = tree.command[0], tree.sums[position], tree.nodes[position].seed
    least = i32(params.min_samples_leaf), i32(command.min_hessian)
    node = _Node(sums.gradient, sums.hessian, sums.count, least[0], least[1], f32(command.l2))
    cells = tree.histograms[tree.nodes[position].histogram]
    low, high = fit.shards.column_bounds[shard], fit.shards.column_bounds[shard + 1]
    is_flat = params.max_features == 1 and not (params.random_thresholds or params.is_monotonic)
    best.gain, best.cell = 0.0, -1
    if is_flat:
        stop = columns[high - 1].first_cell + columns[high - 1].n_cells
        for first in range(columns[low].first_cell, stop, _CELLS_AT_ONCE):
            last = min(first + _CELLS_AT_ONCE, stop)
            _scan_cells(node, cells[first:last], tree.gains[first:last], first, best)
    always = below(len(columns), seed, 3)  # So that some column is drawn.

    draw_share = (params.max_features * len(columns) - 1) / max(len(columns) - 1, 1)
    for number in range(low, high):
        column = columns[number]
        first, last = column.first_cell, column.first_cell + column.n_cells
        if not is_flat:
            is_drawn = number == always or uniform(derive(seed, 2), number) < draw_share
            if not (is_drawn and column.is_usable):
                continue

            if params.random_thresholds and not column.is_category:
                first += _draw_cell(cells[first:last], column.n_bins, derive(seed, 4 + number))
                if last > first + column.n_bins + 1 and uniform(seed, -1 - number) < 0.5:
                    first += column.n_bins + 1
                last = first + 1
            if params.is_monotonic:
                _scan_bounded(fit, position, node, first, last, best)
            else:
                _scan_cells(node, cells[first:last], tree.gains[first:last], first, best)
        if column.is_category and column.n_cells > 3:
            _scan_subsets(node, cells[first:last], fit.shards.order[shard], first, best)


@inlined
def _scan_bounded(fit: Fit, position: int, node: _Node, first: int, last: int, best: Any) -> None:
    cells = fit.tree.histograms[fit.tree.nodes[position].histogram]
    direction = fit.bins.columns[fit.bins.column_of_cell[first]].direction
    for place in range(first, last):
        cell = cells[place]
        if _score(node, cell.gradient, cell.hessian, cell.count) > 0:
            _offer(best, _bounded_score(fit, position, cell, direction), place, 0)
