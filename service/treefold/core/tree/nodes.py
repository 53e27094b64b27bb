"""The flat node table that every algorithm fills.

Siblings are adjacent and follow their parent, so branch `b` leads to `child + b`. A leaf is its
own child. What `operand` means depends on the node's kind:

LEAF       infinity, so that a walk stays where it is
THRESHOLD  values up to and including it take branch 0, the rest branch 1
SUBSET     a bit mask: category `c` takes branch `(mask >> c) & 1`; MISSING_BIT is always set
MULTIWAY   the number of branches: category `c` takes branch `c`

A missing value takes branch `missing`, or, where that is SHARED, every branch by its weight.
"""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined

LEAF, THRESHOLD, SUBSET, MULTIWAY = range(4)
SHARED = 255

# Subsets of more categories overfit. Single trees then split on the order of the codes, and forests
# and boosters on each category's mean target.
MAX_SUBSET_LEVELS = 32
MAX_BRANCHES = 64
MISSING_BIT = MAX_SUBSET_LEVELS

# The threshold that separates all known numbers from the missing ones.
ABOVE_ALL = float(np.finfo(np.float64).max)

NODE = np.dtype(
    [
        ("operand", np.float64),
        ("child", np.uint32),
        ("column", np.uint16),
        ("kind", np.uint8),
        ("missing", np.uint8),
    ],
    align=True,
)

NODE_STATS = np.dtype(
    [
        ("weight", np.float64),
        ("impurity", np.float64),  # Averaged over the targets; entropy is in bits.
        ("n_rows", np.uint32),
        ("depth", np.uint32),
        ("value_start", np.uint32),
        ("value_stop", np.uint32),
    ],
    align=True,
)


class Tree(NamedTuple):
    """A tree as grown, with a value at every node so that it can be truncated anywhere.

    Values are sparse: class shares or target means, each with its slot.
    """

    nodes: np.ndarray  # NODE
    stats: np.ndarray  # NODE_STATS
    slots: np.ndarray  # uint16
    values: np.ndarray  # float64


def copy_tree(tree: Tree) -> Tree:
    # NumPy copies records field by field, and plain bytes many times faster.
    return Tree(*(part.view(np.uint8).copy().view(part.dtype) for part in tree))


@inlined
def n_branches(node: Any) -> int:
    if node.kind == MULTIWAY:
        return int(node.operand)
    return 0 if node.kind == LEAF else 2


@inlined
def make_leaf(node: Any, position: int) -> None:
    node.operand = np.inf
    node.child = position
    node.column = 0
    node.kind = LEAF
    node.missing = 0


@inlined
def branch_for(node: Any, value: float) -> int:
    """The branch that a known value takes."""
    if node.kind == MULTIWAY:
        return int(value)
    if node.kind == SUBSET:
        return (int(node.operand) >> int(value)) & 1
    return int(value > node.operand)


@inlined
def impurity_decrease(tree: Tree, position: int) -> float:
    """What a node's split gains, as a share of the whole tree's weight."""
    stats, node = tree.stats, tree.nodes[position]
    decrease = stats[position].weight * stats[position].impurity
    for child in range(node.child, node.child + n_branches(node)):
        decrease -= stats[child].weight * stats[child].impurity
    return max(decrease, 0.0) / stats[0].weight
