"""Add up the leaves that rank-coded rows reach."""

from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.predict.rank_coded import GROUP, Coding, code_columns
from treefold.core.predict.sum_leaves import WalkedTrees, add_reached_values, add_value, fetch_trees
from treefold.core.predict.walk import LANES, Lanes, WalkInputs, step, walk
from treefold.core.tree.node_table import LeafValues

# Trees of this many nodes in all stay in the second-level cache, and share each fetch of the rows.
_NODES_AT_ONCE = 12_000


@kernel
def sum_coded_leaves(
    trees: WalkedTrees,
    usual_depths: np.ndarray,
    inputs: WalkInputs,
    lanes: Lanes,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`trees.nodes` are STEPs, and `inputs.row_length` is that of a whole group of rows."""
    (roots, steps, value_start, slots, values), n_rows = trees, len(sums)
    trees_at_once = max(1, _NODES_AT_ONCE * len(roots) // len(steps))
    for first in range(0, len(roots), trees_at_once):
        stop = min(first + trees_at_once, len(roots))
        end = signed(roots[stop]) if stop < len(roots) else len(steps)
        fetch_trees(trees, signed(roots[first]), end, n_rows)
        for start in range(0, n_rows, LANES):
            size, cells = (
                min(LANES, n_rows - start),
                inputs.cells[start // GROUP * inputs.row_length :],
            )
            for tree in range(first, stop):
                for group in range((size + GROUP - 1) // GROUP):
                    start_of_group, at = (
                        group * inputs.row_length,
                        lanes.node[unsigned(group * GROUP) :],
                    )
                    for lane in range(GROUP):
                        at[lane] = roots[tree]
                        lanes.row_start[unsigned(group * GROUP + lane)] = start_of_group + lane
                    _descend(steps, at, usual_depths[tree], cells[unsigned(start_of_group) :], 1)
                walk(steps, None, WalkInputs(cells, 0, False), lanes, size, leaves)
                add_reached_values(
                    sums[start:], leaves[:size], LeafValues(value_start, slots, values)
                )


class RowScratch(NamedTuple):
    cells: np.ndarray  # int32 (1, n_columns + 1, GROUP), zeros at first
    flat_cells: np.ndarray  # The same memory.


def new_row_scratch(n_columns: int) -> RowScratch:
    cells = np.zeros((1, n_columns + 1, GROUP), np.int32)
    return RowScratch(cells, cells.ravel())


@kernel
def sum_coded_row(
    trees: WalkedTrees,
    coding: Coding,
    row: np.ndarray,
    scratch: RowScratch,
    lanes: Lanes,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For one row, given as (n_columns, 1). Here the trees go in groups."""
    roots, steps, value_start, slots, values = trees
    code_columns(coding, row, leaves, scratch.cells)
    for first in range(0, len(roots), LANES):
        size = min(LANES, len(roots) - first)
        for group in range((size + GROUP - 1) // GROUP):
            at, depth = lanes.node[unsigned(group * GROUP) :], 0
            for lane in range(GROUP):
                tree = unsigned(first + min(group * GROUP + lane, size - 1))
                at[lane], depth = roots[tree], max(depth, coding.usual_depths[tree])
                lanes.row_start[unsigned(group * GROUP + lane)] = 0
            _descend(steps, at, depth + 1, scratch.flat_cells, 0)
        walk(steps, None, WalkInputs(scratch.flat_cells, 0, False), lanes, size, leaves)
        for leaf in leaves[:size]:
            add_value(
                sums[0], slots, values, value_start[leaf], value_start[leaf + unsigned(1)], 1.0
            )


@inlined
def _descend(steps: np.ndarray, at: np.ndarray, depth: int, cells: np.ndarray, gap: int) -> None:
    """The first steps of a group, whose rows lie `gap` apart. Registers halve their time."""
    a, b, c, d, e, f, g, h = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    for _ in range(depth):
        a, b = _step(steps, a, cells, 0 * gap), _step(steps, b, cells, 1 * gap)
        c, d = _step(steps, c, cells, 2 * gap), _step(steps, d, cells, 3 * gap)
        e, f = _step(steps, e, cells, 4 * gap), _step(steps, f, cells, 5 * gap)
        g, h = _step(steps, g, cells, 6 * gap), _step(steps, h, cells, 7 * gap)
    at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7] = a, b, c, d, e, f, g, h


@inlined
def _step(steps: np.ndarray, position: int, cells: np.ndarray, row: int) -> int:
    return step(steps, position, None, cells, unsigned(row), False)
