"""Follow single rows and single nodes through a packed tree."""

from itertools import pairwise
from typing import Any

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed
from treefold.core.tree.nodes import LEAF, SHARED, branch_for, n_branches

EVERY_BRANCH = -1


def count_branches(nodes: np.ndarray) -> np.ndarray:
    counts = np.empty(len(nodes), np.int32)
    _count_branches(nodes, counts)
    return counts


@kernel
def _count_branches(nodes: np.ndarray, counts: np.ndarray) -> None:
    for position in range(len(nodes)):
        counts[position] = n_branches(nodes[position])


@inlined
def branch_taken(node: Any, value: float) -> int:
    """The branch that any value takes, or EVERY_BRANCH."""
    if not np.isnan(value):
        return branch_for(node, value)
    return EVERY_BRANCH if node.missing == SHARED else signed(node.missing)


@inlined
def weight_of_branches(node: Any, weight: np.ndarray) -> float:
    total = 0.0
    for child in range(node.child, node.child + n_branches(node)):
        total += weight[child]
    return total


def find_ends(nodes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Where each row's way through the first tree ends: at a leaf, or where the row is shared."""
    ends = np.empty(len(matrix), np.int64)
    _find_ends(nodes, np.require(matrix, np.float64, ["C", "W"]), ends)
    return ends


@kernel
def _find_ends(nodes: np.ndarray, matrix: np.ndarray, ends: np.ndarray) -> None:
    for row in range(len(matrix)):
        ends[row] = 0
        while nodes[ends[row]].kind != LEAF:
            node = nodes[ends[row]]
            branch = branch_taken(node, matrix[row, node.column])
            if branch == EVERY_BRANCH:
                break
            ends[row] = node.child + branch


def shares_reaching(
    nodes: np.ndarray, weight: np.ndarray, lineage: list[int], matrix: np.ndarray
) -> np.ndarray:
    """How much of each row reaches the last node of `lineage`, which starts at a root."""
    shares = np.ones(len(matrix))
    for parent, child in pairwise(lineage):
        values = np.array(matrix[:, nodes[parent]["column"]], np.float64)
        _pass_down(nodes, weight, parent, child, values, shares)
    return shares


@kernel
def _pass_down(
    nodes: np.ndarray,
    weight: np.ndarray,
    parent: int,
    child: int,
    values: np.ndarray,
    shares: np.ndarray,
) -> None:
    node = nodes[parent]
    share = weight[child] / weight_of_branches(node, weight)
    for row in range(len(values)):
        branch = branch_taken(node, values[row])
        if branch == EVERY_BRANCH:
            shares[row] *= share
        elif node.child + branch != child:
            shares[row] = 0.0
