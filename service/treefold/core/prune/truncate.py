"""Truncate a grown tree to what tighter limits would have grown.

The result is a *leaf map*: for each node, the node at which a row on its way there now stops.
Limits do not commute, so the order is fixed: limits on single nodes, then the best-first choice of
`max_leaf_nodes`, then cost-complexity pruning.
"""

import numpy as np

from treefold.core.grow.params import GAIN_RATIO_SPLITS, MAX_TOP_GAINS, UNLIMITED, GrowthParams
from treefold.core.jit.kernel import inlined, kernel
from treefold.core.tree.nodes import LEAF, Tree, impurity_decrease, n_branches

_LIMIT_NAMES = (
    "max_depth",
    "min_samples_split",
    "min_impurity_decrease",
    "max_leaf_nodes",
    "ccp_alpha",
)
LIMITS = np.dtype([(name, np.float64) for name in _LIMIT_NAMES], align=True)


def loosest_params(params: GrowthParams, limits: np.ndarray) -> GrowthParams:
    """The parameters that grow a tree from which each line of `limits` can be truncated."""
    # C4.5's gains are not the falls in impurity that the limit is about, so it cannot stop early.
    may_stop_early = params.splitter != GAIN_RATIO_SPLITS
    return params._replace(
        max_depth=int(np.minimum(limits["max_depth"], limits["max_leaf_nodes"] - 1).max()),
        min_samples_split=int(limits["min_samples_split"].min()),
        min_impurity_decrease=float(limits["min_impurity_decrease"].min() * may_stop_early),
        n_top_gains=_n_top_gains(params, limits),
    )


def _n_top_gains(params: GrowthParams, limits: np.ndarray) -> int:
    """Where a limit may pass over a top split, any other may take its place: then none is left."""
    n_splits = int(limits["max_leaf_nodes"].max()) - 1
    if n_splits > MAX_TOP_GAINS or params.multiway or limits["min_impurity_decrease"].any():
        return 0
    return 0 if np.ptp(limits["max_depth"]) or np.ptp(limits["min_samples_split"]) else n_splits


def is_unlimited(table: np.ndarray) -> bool:
    return table.tolist() == [(UNLIMITED, 2, 0, UNLIMITED, 0)]


def truncate(tree: Tree, table: np.ndarray) -> np.ndarray:
    """The leaf maps (n_limits, n_nodes) for each line of a table of LIMITS."""
    size = len(tree.nodes)
    leaf_map = np.empty((len(table), size), np.uint32)
    _truncate(
        tree, table, leaf_map, np.empty(size, np.bool_), np.empty(size), np.empty(size, np.int64)
    )
    return leaf_map


@kernel
def _truncate(
    tree: Tree,
    table: np.ndarray,
    leaf_maps: np.ndarray,
    splits: np.ndarray,
    scores: np.ndarray,
    heap: np.ndarray,
) -> None:
    for line in range(len(table)):
        limits = table[line]
        for position in range(len(tree.nodes)):
            stats = tree.stats[position]
            splits[position] = (
                (tree.nodes[position].kind != LEAF)
                & (stats.depth < limits.max_depth)
                & (stats.n_rows >= limits.min_samples_split)
            )
            if limits.min_impurity_decrease > 0 and splits[position]:
                decrease = impurity_decrease(tree, position)
                splits[position] = decrease >= limits.min_impurity_decrease * (1 - 1e-12)
        if limits.max_leaf_nodes < UNLIMITED:
            _keep_best_first(tree, splits, limits.max_leaf_nodes, scores, heap, leaf_maps[line])
        if limits.ccp_alpha > 0:
            _prune_by_cost(tree, splits, limits.ccp_alpha, scores)
        _fill_leaf_map(tree, splits, leaf_maps[line])


@inlined
def _fill_leaf_map(tree: Tree, splits: np.ndarray, leaf_map: np.ndarray) -> None:
    leaf_map[0] = 0
    for position in range(len(tree.nodes)):
        node = tree.nodes[position]
        is_open = splits[position] & (leaf_map[position] == position)
        for child in range(node.child, node.child + n_branches(node)):
            leaf_map[child] = child if is_open else leaf_map[position]


@inlined
def _goes_first(gains: np.ndarray, one: int, other: int) -> bool:
    return gains[one] > gains[other] or (gains[one] == gains[other] and one < other)


@inlined
def _keep_best_first(
    tree: Tree,
    splits: np.ndarray,
    max_leaves: float,
    gains: np.ndarray,
    heap: np.ndarray,
    chosen: np.ndarray,
) -> None:
    chosen[:] = 0
    heap[0] = 0
    size, n_leaves = int(splits[0]), 1
    while size and n_leaves < max_leaves:
        position = heap[0]
        size -= 1
        hole, moved = 0, heap[size]
        while 2 * hole + 1 < size:
            below = 2 * hole + 1
            below += below + 1 < size and _goes_first(gains, heap[below + 1], heap[below])
            if _goes_first(gains, moved, heap[below]):
                break
            heap[hole], hole = heap[below], below
        heap[hole] = moved
        node = tree.nodes[position]
        if n_leaves + n_branches(node) - 1 > max_leaves:
            continue
        chosen[position] = 1
        n_leaves += n_branches(node) - 1
        for child in range(node.child, node.child + n_branches(node)):
            if splits[child]:
                gains[child] = impurity_decrease(tree, child)
                hole, size = size, size + 1
                while hole and _goes_first(gains, child, heap[(hole - 1) // 2]):
                    heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
                heap[hole] = child
    for position in range(len(splits)):
        splits[position] = chosen[position]


@inlined
def _prune_by_cost(tree: Tree, splits: np.ndarray, alpha: float, costs: np.ndarray) -> None:
    """Keep the smallest subtree that minimises impurity plus `alpha` per leaf."""
    for position in range(len(splits) - 1, -1, -1):
        node, stats = tree.nodes[position], tree.stats[position]
        costs[position] = stats.weight * stats.impurity / tree.stats[0].weight + alpha
        if splits[position]:
            below = 0.0
            for child in range(node.child, node.child + n_branches(node)):
                below += costs[child]
            splits[position] = below < costs[position] * (1 - 1e-12)
            costs[position] = min(below, costs[position])
