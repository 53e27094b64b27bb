"""Reduced-error pruning, on rows that the tree was not grown on."""

from typing import NamedTuple

import numpy as np

from treefold.core.data.targets import Targets
from treefold.core.jit.kernel import kernel, signed
from treefold.core.predict.walk import SharedWalk, new_shared_walk, reach_leaves
from treefold.core.tree.hard_votes import commonest
from treefold.core.tree.nodes import LEAF, Tree, copy_tree, make_leaf, n_branches


class ValidationRows(NamedTuple):
    matrix: np.ndarray
    targets: Targets
    weights: np.ndarray


class _Paths(NamedTuple):
    """What it takes to follow a row down to its leaves and back up."""

    shares: np.ndarray
    parents: np.ndarray
    walk: SharedWalk


def prune_on_validation(tree: Tree, leaf_map: np.ndarray, rows: ValidationRows) -> Tree:
    """Prune a truncated tree, then take the leaves' values from training and validation rows alike.

    Bottom up, a node becomes a leaf unless validation error rises.
    """
    tree, size, targets = copy_tree(tree), len(tree.nodes), rows.targets
    rows = rows._replace(matrix=np.require(rows.matrix, np.float64, ["C", "W"]))
    shares, errors = tree.stats["weight"].astype(np.float32), np.zeros(size)
    paths = _Paths(shares, np.zeros(size, np.int64), new_shared_walk(size))
    answers = np.zeros((size, targets.n_outputs))
    _unpack(tree, leaf_map, targets, answers, paths.parents)
    _measure(tree.nodes, paths, answers, rows, errors)
    _prune(tree.nodes, errors)

    # Only the nodes that are left get a line of values, which has a place for every class.
    is_left = np.zeros(size, np.bool_)
    _mark_reachable(tree.nodes, is_left)
    left, lines = np.flatnonzero(is_left), np.cumsum(is_left) - 1
    values = np.zeros((len(left), targets.n_slots))
    _pool(tree, paths, left, lines, rows, values)
    # A class that no row has is left out, but a mean of zero is a value like any other.
    owners, slots = np.nonzero((values != 0) | targets.is_regression)
    bounds = np.searchsorted(left[owners], np.arange(size + 1))
    tree.stats["value_start"], tree.stats["value_stop"] = bounds[:-1], bounds[1:]
    return tree._replace(slots=slots.astype(np.uint16), values=values[owners, slots])


@kernel
def _unpack(
    tree: Tree, leaf_map: np.ndarray, targets: Targets, answers: np.ndarray, parents: np.ndarray
) -> None:
    """Apply the leaf map, and note each node's parent and its mean or commonest slot for each target."""
    for position in range(len(tree.nodes)):
        node, stats = tree.nodes[position], tree.stats[position]
        start, stop = signed(stats.value_start), signed(stats.value_stop)
        for output in range(len(targets.numbers)):
            answers[position, output] = tree.values[start + output]
        for output in range(len(targets.labels)):
            winner = commonest(tree.slots, tree.values, start, stop, targets.slot_start, output)
            answers[position, output] = tree.slots[winner]
        if leaf_map[node.child] != node.child:
            make_leaf(node, position)
        parents[node.child : node.child + n_branches(node)] = position


@kernel
def _measure(
    nodes: np.ndarray,
    paths: _Paths,
    answers: np.ndarray,
    rows: ValidationRows,
    errors: np.ndarray,
) -> None:
    """Each node's error on the validation rows, were it a leaf."""
    shares, parents, walk = paths
    reached, labels, numbers = walk.reached, rows.targets.labels, rows.targets.numbers
    for row in range(len(rows.matrix)):
        for found in range(reach_leaves(nodes, shares, rows.matrix[row], walk)):
            position, weight = int(reached[found, 0]), reached[found, 1] * rows.weights[row]
            while position >= 0:
                answer = answers[position]
                for output in range(len(labels)):
                    errors[position] += weight * (labels[output, row] != answer[output])
                for output in range(len(numbers)):
                    errors[position] += weight * (numbers[output, row] - answer[output]) ** 2
                position = parents[position] if position else -1


@kernel
def _prune(nodes: np.ndarray, errors: np.ndarray) -> None:
    for position in range(len(nodes) - 1, -1, -1):
        node, below = nodes[position], 0.0
        for child in range(node.child, node.child + n_branches(node)):
            below += errors[child]
        if node.kind == LEAF or errors[position] <= below * (1 + 1e-9):
            make_leaf(node, position)
        else:
            errors[position] = below


@kernel
def _mark_reachable(nodes: np.ndarray, is_reachable: np.ndarray) -> None:
    is_reachable[0] = True
    for position in range(len(nodes)):
        node = nodes[position]
        for child in range(node.child, node.child + n_branches(node)):
            is_reachable[child] = is_reachable[position]


@kernel
def _pool(
    tree: Tree,
    paths: _Paths,
    left: np.ndarray,
    lines: np.ndarray,
    rows: ValidationRows,
    values: np.ndarray,
) -> None:
    """Add the validation rows to the weights of the nodes `left`, and give their new values."""
    shares, parents, walk = paths
    reached, labels, numbers = walk.reached, rows.targets.labels, rows.targets.numbers
    for line in range(len(left)):
        stats = tree.stats[left[line]]
        for entry in range(stats.value_start, stats.value_stop):
            values[line, tree.slots[entry]] = tree.values[entry] * (
                stats.weight if len(labels) else 1.0
            )
    for row in range(len(rows.matrix)):
        for found in range(reach_leaves(tree.nodes, shares, rows.matrix[row], walk)):
            position, weight = int(reached[found, 0]), reached[found, 1] * rows.weights[row]
            while position >= 0 and weight > 0:
                stats, value = tree.stats[position], values[lines[position]]
                stats.weight += weight
                for output in range(len(labels)):
                    value[labels[output, row]] += weight
                for output in range(len(numbers)):  # A running mean leaves equal numbers exact.
                    value[output] += (numbers[output, row] - value[output]) * weight / stats.weight
                position = parents[position] if position else -1
    for line in range(len(left)):
        weight, parent = tree.stats[left[line]].weight, lines[parents[left[line]]]
        for slot in range(values.shape[1]):
            if weight == 0:
                values[line, slot] = values[parent, slot]
            elif len(labels):
                values[line, slot] /= weight
