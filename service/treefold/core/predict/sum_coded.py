"""Add up the leaves that rank-coded rows reach."""

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, low_half, signed, unsigned
from treefold.core.predict.rank_coded import GROUP, CodedRows, place_of_row
from treefold.core.predict.sum_leaves import WalkedTrees, add_value, fetch_trees
from treefold.core.predict.walk import LANES, STEPS_BETWEEN_CHECKS, Lanes

FEW_ROWS = 64
# Trees of this many nodes in all stay in the second-level cache, and share each fetch of the rows.
_NODES_AT_ONCE = 12_000
_TREES_AT_ONCE = 128


@kernel
def sum_coded_leaves(
    trees: WalkedTrees,
    usual_depths: np.ndarray,
    rows: CodedRows,
    lanes: Lanes,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`trees.nodes` are STEPs. The lanes take many rows down one tree."""
    roots, steps, n_rows, length = trees.roots, trees.nodes, len(sums), rows.group_length
    for lane in range(LANES):
        lanes.row_start[lane] = place_of_row(lane, length)
    trees_at_once = max(1, _NODES_AT_ONCE * len(roots) // len(steps))
    for first in range(0, len(roots), trees_at_once):
        stop = min(first + trees_at_once, len(roots))
        end = signed(roots[stop]) if stop < len(roots) else len(steps)
        fetch_trees(trees, signed(roots[first]), end, n_rows)
        for start in range(0, n_rows, LANES):
            size, cells = min(LANES, n_rows - start), rows.cells[start // GROUP * length :]
            totals = sums[start:]
            for tree in range(first, stop):
                root, depth = roots[tree], usual_depths[tree]
                # Each call is compiled for its own constant.
                if rows.needs_shift:
                    _walk_rows(steps, root, depth, cells, length, signed(1), lanes, size, leaves)
                else:
                    _walk_rows(steps, root, depth, cells, length, signed(0), lanes, size, leaves)
                for row in range(size):
                    _add_leaf(trees, leaves[row], totals[row])


@inlined
def _walk_rows(
    steps: np.ndarray,
    root: int,
    depth: int,
    cells: np.ndarray,
    group_length: int,
    shifts: int,
    lanes: Lanes,
    size: int,
    leaves: np.ndarray,
) -> None:
    for group in range((size + GROUP - 1) // GROUP):
        at = lanes.node[unsigned(group * GROUP) :]
        for lane in range(GROUP):
            at[lane] = root
        _descend(steps, at, depth + 1, cells[unsigned(group * group_length) :], signed(1), shifts)
    _finish(steps, cells, shifts, lanes, size, leaves)


@kernel
def sum_few_coded_rows(
    trees: WalkedTrees,
    usual_depths: np.ndarray,
    rows: CodedRows,
    lanes: Lanes,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Here the lanes take one row down many trees, which stay in the cache for the next row."""
    roots, steps = trees.roots, trees.nodes
    lanes.row_start[:_TREES_AT_ONCE] = 0
    for first in range(0, len(roots), _TREES_AT_ONCE):
        size = min(_TREES_AT_ONCE, len(roots) - first)
        for row in range(len(sums)):
            cells = rows.cells[place_of_row(row, rows.group_length) :]
            for group in range((size + GROUP - 1) // GROUP):
                at, depth = lanes.node[unsigned(group * GROUP) :], 0
                for lane in range(GROUP):
                    tree = unsigned(first + min(group * GROUP + lane, size - 1))
                    at[lane], depth = roots[tree], max(depth, usual_depths[tree])
                _descend(steps, at, depth + 1, cells, signed(0), signed(1))
            _finish(steps, cells, signed(1), lanes, size, leaves)
            for tree in range(size):
                _add_leaf(trees, leaves[tree], sums[row])


@inlined
def _descend(
    steps: np.ndarray, at: np.ndarray, depth: int, cells: np.ndarray, gap: int, shifts: int
) -> None:
    """The first steps of a group, whose rows lie `gap` apart. Registers halve their time."""
    a, b, c, d, e, f, g, h = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    for _ in range(depth):
        a, b = _step(steps, a, cells, 0 * gap, shifts), _step(steps, b, cells, 1 * gap, shifts)
        c, d = _step(steps, c, cells, 2 * gap, shifts), _step(steps, d, cells, 3 * gap, shifts)
        e, f = _step(steps, e, cells, 4 * gap, shifts), _step(steps, f, cells, 5 * gap, shifts)
        g, h = _step(steps, g, cells, 6 * gap, shifts), _step(steps, h, cells, 7 * gap, shifts)
    at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7] = a, b, c, d, e, f, g, h


@inlined
def _finish(
    steps: np.ndarray, cells: np.ndarray, shifts: int, lanes: Lanes, size: int, leaves: np.ndarray
) -> None:
    """Take each lane the rest of its way, and put its leaf's operand in `leaves`."""
    at, starts, origins = lanes
    for lane in range(size):
        origins[lane] = lane
    while size:
        n_left = 0
        for lane in range(size):
            position, origin, kept = at[lane], origins[lane], unsigned(n_left)
            leaves[origin], at[kept], origins[kept] = steps[position].operand, position, origin
            n_left += steps[position].child != 0
        size = n_left
        for _ in range(STEPS_BETWEEN_CHECKS):
            for lane in range(size):
                at[lane] = _step(steps, at[lane], cells, signed(starts[origins[lane]]), shifts)


@inlined
def _step(steps: np.ndarray, position: int, cells: np.ndarray, start: int, shifts: int) -> int:
    node = steps[position]
    cell = cells[unsigned(start) + node.column]
    if shifts:
        is_below = (signed(node.operand) << (signed(cell) & 63)) < cell
    else:  # Compared without signs, the outcome is a carry that the addition takes in for nothing.
        is_below = low_half(node.operand) < low_half(cell)
    return position + node.child + unsigned(is_below)


@inlined
def _add_leaf(trees: WalkedTrees, operand: int, total: np.ndarray) -> None:
    _, _, value_start, slots, values = trees
    place = unsigned(operand >> 1)
    if operand & 1:
        add_value(total, slots, values, value_start[place], value_start[place + unsigned(1)], 1.0)
    else:
        total[slots[place]] += values[place]
