"""C4.5's pruning: by a pessimistic estimate of each node's errors, with subtree raising."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from treefold.core.compiling import inlined, kernel, signed
from treefold.core.nodes import LEAF, SHARED, Tree, copy_tree, make_leaf, n_branches
from treefold.core.partitioning import partition
from treefold.core.ranks import RankedColumns
from treefold.core.sampling import Population
from treefold.core.summarising import to_shares, weigh_classes
from treefold.core.tallying import gather_keys
from treefold.core.targets import Targets
from treefold.core.thresholds import last_rank_up_to
from treefold.core.workspace import ENTROPY, Workspace, allocate

_SIMPLER_TREE_ALLOWANCE = 0.1  # In rows: a simpler tree wins unless it is worse by more.
_COLLAPSE_ALLOWANCE = 1e-3
_NO_ROOM = -1.0


class Pessimism(NamedTuple):
    confidence: float
    z: float  # The normal deviate that `confidence` of the distribution lies above.
    subtree_raising: bool


def prune_by_estimate(
    tree: Tree,
    stops: np.ndarray,
    columns: RankedColumns,
    targets: Targets,
    sample: Population,
    confidence: float,
    subtree_raising: bool,
) -> Tree:
    """Prune a cut of a tree that was grown on all of `sample`. Some nodes become unreachable."""
    pessimism = Pessimism(confidence, NormalDist().inv_cdf(1 - confidence), subtree_raising)
    size, room = len(sample.rows), 8
    while True:
        work = allocate(columns.n_rows, size, 1, 1, targets.n_slots, room)
        work.rows[:size], work.weights[:size] = sample.rows, sample.weights
        pruned, errors = copy_tree(tree), np.empty(len(tree.nodes))
        _collapse(pruned, stops, errors)
        n_values = (len(tree.values) + targets.n_slots + 1) * room // 2
        pruned = pruned._replace(slots=np.empty(n_values, np.uint16), values=np.empty(n_values))
        if _prune(columns, targets.labels, work, pruned, size, pessimism, errors):
            return pruned
        room *= 4


@inlined
def _wrong_share(shares: np.ndarray) -> float:
    largest = 0.0
    for share in shares:
        largest = max(largest, share)
    return max(1 - largest, 0.0)


@kernel
def _collapse(tree: Tree, stops: np.ndarray, errors: np.ndarray) -> None:
    """Apply the cut, and drop subtrees that get no more training rows right than their root."""
    for position in range(len(tree.nodes) - 1, -1, -1):
        node, facts = tree.nodes[position], tree.facts[position]
        errors[position] = facts.weight * _wrong_share(
            tree.values[facts.value_start : facts.value_stop]
        )
        below = 0.0
        for child in range(node.child, node.child + n_branches(node)):
            below += errors[child]
        is_kept = node.kind != LEAF and stops[node.child] == node.child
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
def _as_leaf(
    labels: np.ndarray,
    work: Workspace,
    visit: Any,
    slots: np.ndarray,
    values: np.ndarray,
    pessimism: Pessimism,
) -> tuple[float, float, float, int]:
    """The estimated errors, weight, impurity and number of values of a visit's rows."""
    rows, weights = work.rows[visit.start : visit.stop], work.weights[visit.start :]
    n_values = weigh_classes(labels, work, rows, weights, slots, values)
    weight, impurity = to_shares(values[:n_values], 1, ENTROPY)
    estimate = _estimate(weight, weight * _wrong_share(values[:n_values]), pessimism)
    return estimate, weight, impurity / weight, n_values


@inlined
def _descend(columns: RankedColumns, work: Workspace, node: Any, visit: Any, n_pending: int) -> int:
    """Push a visit to each child; give their number, which is 0 if no value is known, or -1."""
    position, start, stop, top = visit.node, visit.start, visit.stop, visit.top
    info, split, width = columns.info[node.column], work.splits[0], n_branches(node)
    low, _ = gather_keys(columns, info, work.rows[start:stop], work.keys)
    if low == info.n_values:
        return 0
    split.kind, split.operand, split.missing = node.kind, node.operand, SHARED
    split.last_left = last_rank_up_to(
        columns.values[info.value_start :], 0, info.n_values - 1, node.operand
    )
    if n_pending + width >= len(work.pending) or not partition(
        work, split, info.n_values, start, stop, top
    ):
        return -1
    bounds = work.level_order[0]
    for branch in range(width):
        child = work.pending[n_pending + branch]
        child.node, child.parent, child.seed = node.child + branch, position, 0
        child.start, child.stop, child.top = bounds[branch], bounds[branch + 1], bounds[width]
    return width


@inlined
def _estimate_if_raised(
    columns: RankedColumns,
    labels: np.ndarray,
    work: Workspace,
    tree: Tree,
    branch: int,
    floor: int,
    n_values: int,
    pessimism: Pessimism,
) -> float:
    """The estimate of the subtree at `branch`, given all rows of the visit just below `floor`."""
    work.pending[floor] = work.pending[floor - 1]
    work.pending[floor].node = branch
    n_pending, total = floor + 1, 0.0
    while n_pending > floor:
        n_pending -= 1
        visit = work.pending[n_pending]
        if visit.start == visit.stop:
            continue
        node = tree.nodes[visit.node]
        width = 0 if node.kind == LEAF else _descend(columns, work, node, visit, n_pending)
        if width < 0:
            return _NO_ROOM
        if width == 0:
            total += _as_leaf(
                labels, work, visit, tree.slots[n_values:], tree.values[n_values:], pessimism
            )[0]
        n_pending += width
    return total


@kernel
def _prune(
    columns: RankedColumns,
    labels: np.ndarray,
    work: Workspace,
    tree: Tree,
    n_rows: int,
    pessimism: Pessimism,
    errors: np.ndarray,
) -> bool:
    """Bottom up, with each node's value rewritten from the rows that reach it now.

    A visit's `seed` is 1 once its children are done. False if there is too little room.
    """
    root = work.pending[0]
    root.node = root.start = root.seed = 0
    root.stop = root.top = n_rows
    n_pending, n_values = 1, 0
    while n_pending:
        if n_values + len(work.totals) >= len(tree.values):
            return False
        visit = work.pending[n_pending - 1]
        position = visit.node
        node, facts = tree.nodes[position], tree.facts[position]
        if visit.start == visit.stop:
            tree.facts[position] = tree.facts[visit.parent]
            facts.weight = facts.impurity = errors[position] = 0.0
        elif visit.seed == 0:
            errors[position], facts.weight, facts.impurity, size = _as_leaf(
                labels, work, visit, tree.slots[n_values:], tree.values[n_values:], pessimism
            )
            facts.value_start, facts.value_stop, n_values = (
                n_values,
                n_values + size,
                n_values + size,
            )
            width = 0 if node.kind == LEAF else _descend(columns, work, node, visit, n_pending)
            if width < 0:
                return False
            if width:
                visit.seed, n_pending = 1, n_pending + width
                continue
        else:
            as_tree, largest = 0.0, signed(node.child)
            for child in range(node.child, node.child + n_branches(node)):
                as_tree += errors[child]
                if tree.facts[child].weight >= tree.facts[largest].weight * (1 - 1e-9):
                    largest = child
            raised = np.inf
            if pessimism.subtree_raising and tree.nodes[largest].kind != LEAF:
                raised = _estimate_if_raised(
                    columns, labels, work, tree, largest, n_pending, n_values, pessimism
                )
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
