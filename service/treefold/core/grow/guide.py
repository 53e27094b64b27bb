"""Grow a tree from its *guide*: the same tree with a lower `min_samples_leaf`, grown just before.

The best of all splits is also the best of those with large enough branches, if it is one of them. So
the two trees agree from the root down to each split that is not, and only from there is there work
to do. Every split must have two branches, with each row in one of them.
"""

from typing import Any

import numpy as np

from treefold.core.grow.scratch import Scratch
from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.tree.nodes import LEAF, NODE, NODE_STATS, Tree, impurity_decrease

NO_GUIDE = Tree(np.empty(0, NODE), np.empty(0, NODE_STATS), np.empty(0, np.uint16), np.empty(0))


@inlined
def keeps_split(guide: Tree, position: int, min_samples_leaf: int) -> bool:
    """A position beyond the guide's nodes stands for a node that the guide lacks."""
    if position >= len(guide.nodes) or guide.nodes[unsigned(position)].kind == LEAF:
        return False
    child = signed(guide.nodes[unsigned(position)].child)
    return min(guide.stats[child].n_rows, guide.stats[child + 1].n_rows) >= min_samples_leaf


@inlined
def copy_node(guide: Tree, visit: Any, scratch: Scratch, tree: Tree) -> int:
    """Stands in for `compute_node_stats`, `choose_split` and `partition`. Gives the guide's child."""
    node, known = guide.nodes[unsigned(visit.guide)], guide.stats[unsigned(visit.guide)]
    stats, split, bounds = (
        tree.stats[unsigned(visit.node)],
        scratch.splits[0],
        scratch.branch_starts,
    )
    stats.weight, stats.impurity, stats.n_rows = known.weight, known.impurity, known.n_rows
    stats.value_stop = stats.value_start
    for entry in range(known.value_start, known.value_stop):
        tree.slots[stats.value_stop] = guide.slots[entry]
        tree.values[stats.value_stop] = guide.values[entry]
        stats.value_stop += 1
    split.kind, split.column, split.operand = node.kind, node.column, node.operand
    split.missing = node.missing
    split.gain = impurity_decrease(guide, visit.guide) * guide.stats[0].weight
    bounds[0], bounds[2] = visit.start, visit.stop
    bounds[1] = visit.start + guide.stats[node.child].n_rows
    return signed(node.child)


@kernel
def restore_row_order(
    guide: Tree,
    min_samples_leaf: int,
    scratch: Scratch,
    rows: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Undo the guide's partitions below the splits that are kept, so that sums round as they would.

    `rows` and `weights` are the sample as it was drawn. `starts` has -1 for each of the guide's nodes.
    """
    start_of_row, next_place = scratch.place_of_row, scratch.spare
    starts[0] = 0
    for position in range(len(starts)):
        start, child = starts[position], signed(guide.nodes[position].child)
        if start >= 0 and keeps_split(guide, position, min_samples_leaf):
            starts[child], starts[child + 1] = start, start + guide.stats[child].n_rows
        elif start >= 0:
            next_place[start] = start
            for place in range(start, start + guide.stats[position].n_rows):
                start_of_row[scratch.rows[unsigned(place)]] = start
    for drawn in range(len(rows)):
        owner = start_of_row[rows[drawn]]
        target = unsigned(next_place[owner])
        scratch.rows[target], scratch.weights[target] = rows[drawn], weights[drawn]
        next_place[owner] += 1
