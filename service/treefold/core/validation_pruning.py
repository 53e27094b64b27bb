"""Reduced-error pruning, on rows that the tree was not grown on."""

from typing import NamedTuple

import numpy as np

from treefold.core.compiling import kernel
from treefold.core.nodes import LEAF, Tree, copy_tree, make_leaf, n_branches
from treefold.core.targets import Targets
from treefold.core.walking import reach_leaves


class Validation(NamedTuple):
    matrix: np.ndarray
    targets: Targets
    weights: np.ndarray


def prune_on_validation(tree: Tree, stops: np.ndarray, rows: Validation) -> Tree:
    """Prune a cut of a tree, then take the leaves' values from training and validation rows alike.

    Bottom up, a node becomes a leaf unless validation error rises.
    """
    tree, size, targets = copy_tree(tree), len(tree.nodes), rows.targets
    values, parents = np.zeros((size, targets.n_slots)), np.zeros(size, np.int64)
    _unpack(tree, stops, values, parents)
    labels = np.zeros((size, targets.n_outputs), np.int64)
    for output, start in enumerate(targets.slot_start[:-1]):
        labels[:, output] = start + values[:, start : targets.slot_start[output + 1]].argmax(axis=1)
    sums, weights, errors = np.zeros_like(values), np.zeros(size), np.zeros(size)
    rows = rows._replace(matrix=np.require(rows.matrix, np.float64, ["C", "W"]))
    shares, scratch = tree.facts["weight"].astype(np.float32), np.empty((2, size + 1, 2))
    _measure(tree.nodes, shares, parents, values, labels, rows, scratch, sums, weights, errors)
    _prune(tree.nodes, errors)

    pooled = tree.facts["weight"] + weights
    values += (sums - weights[:, None] * values) / np.where(pooled > 0, pooled, 1)[:, None]
    values[pooled == 0] = values[parents[pooled == 0]]
    owners, slots = np.nonzero(values)
    bounds = np.searchsorted(owners, np.arange(size + 1))
    tree.facts["value_start"], tree.facts["value_stop"] = bounds[:-1], bounds[1:]
    tree.facts["weight"] = pooled
    return tree._replace(slots=slots.astype(np.uint16), values=values[owners, slots])


@kernel
def _unpack(tree: Tree, stops: np.ndarray, values: np.ndarray, parents: np.ndarray) -> None:
    for position in range(len(tree.nodes)):
        node, facts = tree.nodes[position], tree.facts[position]
        for entry in range(facts.value_start, facts.value_stop):
            values[position, tree.slots[entry]] = tree.values[entry]
        if stops[node.child] != node.child:
            make_leaf(node, position)
        parents[node.child : node.child + n_branches(node)] = position


@kernel
def _measure(
    nodes: np.ndarray,
    shares: np.ndarray,
    parents: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    rows: Validation,
    scratch: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
) -> None:
    """For each node: the validation rows' sums and weight, and their error were it a leaf."""
    reached, targets = scratch[1], rows.targets
    for row in range(len(rows.matrix)):
        for found in range(reach_leaves(nodes, shares, rows.matrix[row], scratch[0], reached)):
            position, weight = int(reached[found, 0]), reached[found, 1] * rows.weights[row]
            while True:
                weights[position] += weight
                for output in range(len(targets.labels)):
                    sums[position, targets.labels[output, row]] += weight
                    errors[position] += weight * (
                        targets.labels[output, row] != labels[position, output]
                    )
                for output in range(len(targets.numbers)):
                    number = targets.numbers[output, row]
                    sums[position, output] += weight * number
                    errors[position] += weight * (number - values[position, output]) ** 2
                if position == 0:
                    break
                position = parents[position]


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
