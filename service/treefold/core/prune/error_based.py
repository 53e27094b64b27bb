"""C4.5's pruning: by a pessimistic estimate of each node's errors, with subtree raising."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.ranks import RankedColumns
from treefold.core.data.samples import Population
from treefold.core.data.targets import Targets
from treefold.core.grow.column_counts import gather_keys
from treefold.core.grow.node_stats import to_shares, weigh_classes
from treefold.core.grow.params import ENTROPY
from treefold.core.grow.partition import partition
from treefold.core.grow.scratch import Scratch, allocate
from treefold.core.grow.thresholds import last_rank_up_to
from treefold.core.jit.kernel import inlined, kernel, signed
from treefold.core.tree.nodes import LEAF, SHARED, Tree, copy_tree, make_leaf, n_branches

_SIMPLER_TREE_ALLOWANCE = 0.1  # In rows: a simpler tree wins unless it is worse by more.
_COLLAPSE_ALLOWANCE = 1e-3
_NO_ROOM = -1.0


class Pessimism(NamedTuple):
    confidence: float
    z: float  # The normal deviate that `confidence` of the distribution lies above.
    subtree_raising: bool

    @classmethod
    def of(cls, confidence: float, subtree_raising: bool) -> "Pessimism":
        return cls(confidence, NormalDist().inv_cdf(1 - confidence), subtree_raising)


class _Pruning(NamedTuple):
    columns: RankedColumns
    labels: np.ndarray
    scratch: Scratch
    tree: Tree
    pessimism: Pessimism


def prune_pessimistically(
    tree: Tree,
    leaf_map: np.ndarray,
    columns: RankedColumns,
    targets: Targets,
    sample: Population,
    pessimism: Pessimism,
) -> Tree:
    """Prune a truncated tree that was grown on all of `sample`. Some nodes become unreachable."""
    size, room = len(sample.rows), 8
    while True:
        scratch = allocate(columns.n_rows, size, 1, 1, targets.n_slots, room)
        scratch.rows[:size], scratch.weights[:size] = sample.rows, sample.weights
        pruned, errors = copy_tree(tree), np.empty(len(tree.nodes))
        _collapse(pruned, leaf_map, errors)
        n_values = (len(tree.values) + targets.n_slots + 1) * room // 2
        pruned = pruned._replace(slots=np.empty(n_values, np.uint16), values=np.empty(n_values))
        if _prune(_Pruning(columns, targets.labels, scratch, pruned, pessimism), size, errors):
            return pruned
        room *= 4


@inlined
def _wrong_share(shares: np.ndarray) -> float:
    largest = 0.0
    for share in shares:
        largest = max(largest, share)
    return max(1 - largest, 0.0)


@kernel
def _collapse(tree: Tree, leaf_map: np.ndarray, errors: np.ndarray) -> None:
    """Apply the leaf map, and drop subtrees that get no more training rows right than their root."""
    for position in range(len(tree.nodes) - 1, -1, -1):
        node, stats = tree.nodes[position], tree.stats[position]
        errors[position] = stats.weight * _wrong_share(
            tree.values[stats.value_start : stats.value_stop]
        )
        below = 0.0
        for child in range(node.child, node.child + n_branches(node)):
            below += errors[child]
        is_kept = node.kind != LEAF and leaf_map[node.child] == node.child
        if is_kept and below < errors[position] - _COLLAPSE_ALLOWANCE:
            errors[position] = below
        else:
            make_leaf(node, position)


@inlined
def _upper_limit(weight: float, wrong: float, z: float) -> float:
    """The upper end of Wilson's interval, with a continuity correction, in rows."""
    if wrong + 0.5 >= weight:
        return weight
    rate, spread = (wrong + 0.5) / weight, z * z / weight
    margin = np.sqrt(spread * (rate * (1 - rate) + spread / 4))
    return weight * (rate + spread / 2 + margin) / (1 + spread)


@inlined
def _estimate(weight: float, wrong: float, pessimism: Pessimism) -> float:
    if wrong >= 1:
        return _upper_limit(weight, wrong, pessimism.z)
    # The normal approximation fails near zero errors, where the binomial limit is known exactly.
    with_none = weight * (1 - pessimism.confidence ** (1 / weight))
    added_by_one = max(_upper_limit(weight, 1.0, pessimism.z) - 1, 0.0)
    return wrong + with_none + wrong * (added_by_one - with_none)


@inlined
def _as_leaf(pruning: _Pruning, visit: Any, start: int) -> tuple[float, float, float, int]:
    """The estimated errors, weight, impurity and number of values of a visit's rows."""
    _, labels, scratch, tree, pessimism = pruning
    slots, values = tree.slots[start:], tree.values[start:]
    rows, weights = (
        scratch.rows[visit.start : visit.stop],
        scratch.weights[visit.start :],
    )
    n_values = weigh_classes(labels, scratch.all_slots, scratch, rows, weights, slots, values)
    weight, impurity = to_shares(values[:n_values], 1, ENTROPY)
    estimate = _estimate(weight, weight * _wrong_share(values[:n_values]), pessimism)
    return estimate, weight, impurity / weight, n_values


@inlined
def _descend(
    columns: RankedColumns, scratch: Scratch, node: Any, visit: Any, n_pending: int
) -> int:
    """Push a visit to each child; give their number, which is 0 if no value is known, or -1."""
    position, start, stop, top = visit.node, visit.start, visit.stop, visit.top
    info, split, width = columns.info[node.column], scratch.splits[0], n_branches(node)
    low, _ = gather_keys(columns, info, scratch.rows[start:stop], scratch.keys)
    if low == info.n_values:
        return 0
    split.kind, split.operand, split.missing = node.kind, node.operand, SHARED
    split.last_left = last_rank_up_to(
        columns.values[info.value_start :], 0, info.n_values - 1, node.operand
    )
    if n_pending + width >= len(scratch.pending) or not partition(
        scratch, split, info.n_values, start, stop, top
    ):
        return -1
    bounds = scratch.branch_starts
    for branch in range(width):
        child = scratch.pending[n_pending + branch]
        child.node, child.parent, child.seed = node.child + branch, position, 0
        child.start, child.stop, child.top = bounds[branch], bounds[branch + 1], bounds[width]
    return width


@inlined
def _estimate_if_raised(pruning: _Pruning, branch: int, floor: int, n_values: int) -> float:
    """The estimate of the subtree at `branch`, given all rows of the visit just below `floor`."""
    columns, _, scratch, tree, _ = pruning
    scratch.pending[floor] = scratch.pending[floor - 1]
    scratch.pending[floor].node = branch
    n_pending, total = floor + 1, 0.0
    while n_pending > floor:
        n_pending -= 1
        visit = scratch.pending[n_pending]
        if visit.start == visit.stop:
            continue
        node = tree.nodes[visit.node]
        width = 0 if node.kind == LEAF else _descend(columns, scratch, node, visit, n_pending)
        if width < 0:
            return _NO_ROOM
        if width == 0:
            total += _as_leaf(pruning, visit, n_values)[0]
        n_pending += width
    return total


@kernel
def _prune(pruning: _Pruning, n_rows: int, errors: np.ndarray) -> bool:
    """Bottom up, with each node's value rewritten from the rows that reach it now.

    A visit's `seed` is 1 once its children are done. False if there is too little room.
    """
    columns, _, scratch, tree, pessimism = pruning
    root = scratch.pending[0]
    root.node = root.start = root.seed = 0
    root.stop = root.top = n_rows
    n_pending, n_values = 1, 0
    while n_pending:
        if n_values + len(scratch.totals) >= len(tree.values):
            return False
        visit = scratch.pending[n_pending - 1]
        position = visit.node
        node, stats = tree.nodes[position], tree.stats[position]
        if visit.start == visit.stop:
            tree.stats[position] = tree.stats[visit.parent]
            stats.weight = stats.impurity = errors[position] = 0.0
        elif visit.seed == 0:
            errors[position], stats.weight, stats.impurity, size = _as_leaf(
                pruning, visit, n_values
            )
            stats.value_start, stats.value_stop = n_values, n_values + size
            n_values += size
            width = 0 if node.kind == LEAF else _descend(columns, scratch, node, visit, n_pending)
            if width < 0:
                return False
            if width:
                visit.seed, n_pending = 1, n_pending + width
                continue
        else:
            as_tree, largest = 0.0, signed(node.child)
            for child in range(node.child, node.child + n_branches(node)):
                as_tree += errors[child]
                if tree.stats[child].weight >= tree.stats[largest].weight * (1 - 1e-9):
                    largest = child
            raised = np.inf
            if pessimism.subtree_raising and tree.nodes[largest].kind != LEAF:
                raised = _estimate_if_raised(pruning, largest, n_pending, n_values)
                if raised == _NO_ROOM:
                    return False
            if errors[position] > min(as_tree, raised) + _SIMPLER_TREE_ALLOWANCE:
                if raised <= as_tree + _SIMPLER_TREE_ALLOWANCE:
                    tree.nodes[position], visit.seed = tree.nodes[largest], 0
                else:
                    errors[position], n_pending = as_tree, n_pending - 1
                continue
        make_leaf(node, position)
        n_pending -= 1
    return True
