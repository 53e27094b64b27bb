"""Add up the leaves that rank-coded rows reach."""

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.predict.rank_coded import GROUP
from treefold.core.predict.sum_leaves import WalkedTrees, add_reached_values, fetch_trees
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
                    start_of_group = group * inputs.row_length
                    own = cells[unsigned(start_of_group) :]
                    _descend(
                        steps,
                        roots[tree],
                        usual_depths[tree],
                        own,
                        lanes.node[unsigned(group * GROUP) :],
                    )
                    for lane in range(GROUP):
                        lanes.row_start[unsigned(group * GROUP + lane)] = start_of_group + lane
                walk(steps, None, WalkInputs(cells, 0, False), lanes, size, leaves)
                add_reached_values(
                    sums[start:], leaves[:size], LeafValues(value_start, slots, values)
                )


@inlined
def _descend(
    steps: np.ndarray, root: int, depth: int, cells: np.ndarray, reached: np.ndarray
) -> None:
    """The first steps of a group's rows. Held in registers, they take half the time of a lane's."""
    a = b = c = d = e = f = g = h = unsigned(root)
    for _ in range(depth):
        a, b = _step(steps, a, cells, 0), _step(steps, b, cells, 1)
        c, d = _step(steps, c, cells, 2), _step(steps, d, cells, 3)
        e, f = _step(steps, e, cells, 4), _step(steps, f, cells, 5)
        g, h = _step(steps, g, cells, 6), _step(steps, h, cells, 7)
    reached[0], reached[1], reached[2], reached[3] = a, b, c, d
    reached[4], reached[5], reached[6], reached[7] = e, f, g, h


@inlined
def _step(steps: np.ndarray, position: int, cells: np.ndarray, row: int) -> int:
    return step(steps, position, None, cells, unsigned(row), False)
