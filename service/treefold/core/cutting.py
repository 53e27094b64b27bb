"""Cut a grown tree back to what tighter limits would have grown.

A cut is given as *stops*: for each node, the node at which a row on its way there now stops.
Cuts do not commute, so the order is fixed: limits on single nodes, then the best-first choice of
`max_leaf_nodes`, then cost-complexity pruning.
"""

import numpy as np

from treefold.core.compiling import inlined, kernel
from treefold.core.nodes import LEAF, Tree, impurity_decrease, n_branches
from treefold.core.workspace import GAIN_RATIO_SPLITS, MAX_LEADERS, UNLIMITED, Rules

_LIMIT_NAMES = (
    "max_depth",
    "min_samples_split",
    "min_impurity_decrease",
    "max_leaf_nodes",
    "ccp_alpha",
)
LIMITS = np.dtype([(name, np.float64) for name in _LIMIT_NAMES], align=True)


def loosest_rules(rules: Rules, limits: np.ndarray) -> Rules:
    """The rules that grow a tree from which each line of `limits` can be cut."""
    # C4.5's gains are not the falls in impurity that the limit is about, so it cannot stop early.
    may_stop_early = rules.splitter != GAIN_RATIO_SPLITS
    return rules._replace(
        max_depth=int(np.minimum(limits["max_depth"], limits["max_leaf_nodes"] - 1).max()),
        min_samples_split=int(limits["min_samples_split"].min()),
        min_impurity_decrease=float(limits["min_impurity_decrease"].min() * may_stop_early),
        n_leaders=_n_leaders(rules, limits),
    )


def _n_leaders(rules: Rules, limits: np.ndarray) -> int:
    """Where a cut may pass over a leading split, any other may take its place: then none is left."""
    n_splits = int(limits["max_leaf_nodes"].max()) - 1
    if n_splits > MAX_LEADERS or rules.multiway or limits["min_impurity_decrease"].any():
        return 0
    return 0 if np.ptp(limits["max_depth"]) or np.ptp(limits["min_samples_split"]) else n_splits


def cut(tree: Tree, table: np.ndarray) -> np.ndarray:
    """The stops (n_limits, n_nodes) for each line of a table of LIMITS."""
    size = len(tree.nodes)
    stops = np.empty((len(table), size), np.uint32)
    _cut(tree, table, stops, np.empty(size, np.bool_), np.empty(size), np.empty(size, np.int64))
    return stops


@kernel
def _cut(
    tree: Tree,
    table: np.ndarray,
    all_stops: np.ndarray,
    splits: np.ndarray,
    scores: np.ndarray,
    heap: np.ndarray,
) -> None:
    for line in range(len(table)):
        limits = table[line]
        for position in range(len(tree.nodes)):
            facts = tree.facts[position]
            splits[position] = (
                (tree.nodes[position].kind != LEAF)
                & (facts.depth < limits.max_depth)
                & (facts.n_rows >= limits.min_samples_split)
            )
            if limits.min_impurity_decrease > 0 and splits[position]:
                decrease = impurity_decrease(tree, position)
                splits[position] = decrease >= limits.min_impurity_decrease * (1 - 1e-12)
        if limits.max_leaf_nodes < UNLIMITED:
            _keep_best_first(tree, splits, limits.max_leaf_nodes, scores, heap, all_stops[line])
        if limits.ccp_alpha > 0:
            _prune_by_cost(tree, splits, limits.ccp_alpha, scores)
        _fill_stops(tree, splits, all_stops[line])


@inlined
def _fill_stops(tree: Tree, splits: np.ndarray, stops: np.ndarray) -> None:
    stops[0] = 0
    for position in range(len(tree.nodes)):
        node = tree.nodes[position]
        is_open = splits[position] & (stops[position] == position)
        for child in range(node.child, node.child + n_branches(node)):
            stops[child] = child if is_open else stops[position]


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
        node, facts = tree.nodes[position], tree.facts[position]
        costs[position] = facts.weight * facts.impurity / tree.facts[0].weight + alpha
        if splits[position]:
            below = 0.0
            for child in range(node.child, node.child + n_branches(node)):
                below += costs[child]
            splits[position] = below < costs[position] * (1 - 1e-12)
            costs[position] = min(below, costs[position])
