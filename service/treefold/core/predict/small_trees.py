"""Predict with many small trees, as boosting makes, by testing every node on many rows at once.

Inputs become one byte each, and so does a row's place in a tree. A node's test then covers 32 rows
or more in a few vector instructions, which beats following each row's own path.
"""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.binary_search import search_thresholds
from treefold.core.jit.kernel import inlined, kernel, low_half, unsigned
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import ABOVE_ALL, LEAF, MAX_SUBSET_LEVELS, SUBSET

_MOST_NODES, _MOST_THRESHOLDS = 256, 254
MISSING, _ROWS_AT_ONCE = 255, 1024
u8: Any = np.uint8

_TEST = np.dtype(
    [
        ("subset", np.uint32),
        ("column", np.uint16),
        *((name, np.uint8) for name in ("kind", "child", "last_left", "missing")),
    ],
    align=True,
)


class SmallTrees(NamedTuple):
    roots: np.ndarray  # int64 (n_trees + 1,)
    tests: np.ndarray  # _TEST; `child` counts from its tree's root
    values: np.ndarray  # float64, by node
    slots: np.ndarray  # int64, by tree
    thresholds: np.ndarray  # float64 (n_columns, 255), ending in infinity
    n_thresholds: np.ndarray  # int64 (n_columns,); 0 for a column that no node tests


def as_small_trees(trees: NodeTable) -> SmallTrees | None:
    """None unless each tree has few nodes and adds to one slot, and each column few thresholds."""
    nodes, roots = trees.nodes, np.append(trees.roots, len(trees.nodes)).astype(np.int64)
    sizes = np.diff(roots)
    if sizes.max() > _MOST_NODES or trees.max_node_kind > SUBSET or trees.shares_rows:
        return None
    kinds, is_leaf = nodes["kind"].copy(), nodes["kind"] == LEAF
    slots = trees.slots[trees.value_start[trees.roots]].astype(np.int64)
    if not np.array_equal(trees.slots, np.repeat(slots, sizes)[is_leaf]):
        return None
    tests, operands, columns = (
        np.zeros(len(nodes), _TEST),
        nodes["operand"].copy(),
        nodes["column"].copy(),
    )
    thresholds = np.full((len(trees.is_category), _MOST_THRESHOLDS + 1), np.inf)
    n_thresholds, splits = np.zeros(len(thresholds), np.int64), np.flatnonzero(~is_leaf)
    splits = splits[np.argsort(columns[splits], kind="stable")]
    for own in filter(len, np.split(splits, np.flatnonzero(np.diff(columns[splits])) + 1)):
        is_subset = kinds[own] == SUBSET
        distinct = np.arange(MAX_SUBSET_LEVELS) if is_subset.any() else np.unique(operands[own])
        distinct = distinct[distinct < ABOVE_ALL]
        if len(distinct) > _MOST_THRESHOLDS:
            return None
        thresholds[columns[own[0]], : len(distinct)] = distinct
        n_thresholds[columns[own[0]]] = len(distinct) + 1
        tests["last_left"][own] = np.searchsorted(distinct, operands[own])
        tests["subset"][own[is_subset]] = operands[own[is_subset]].astype(np.int64) & 0xFFFFFFFF
    tests["kind"], tests["column"], tests["missing"] = kinds, columns, nodes["missing"]
    tests["child"] = nodes["child"] - np.repeat(roots[:-1], sizes)
    values = np.zeros(len(nodes))
    values[is_leaf] = trees.votes
    return SmallTrees(roots, tests, values, slots, thresholds, n_thresholds)


def sum_small_trees(trees: SmallTrees, matrix: np.ndarray, sums: np.ndarray) -> None:
    codes, places = np.empty((matrix.shape[1], _ROWS_AT_ONCE), u8), np.empty(_ROWS_AT_ONCE, u8)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        columns = np.require(matrix[some].T, np.float64, ["C", "W"])
        by_slot = np.zeros((sums.shape[1], columns.shape[1]))
        _sum_small_trees(trees, columns, codes, places, by_slot)
        sums[some] = by_slot.T


@kernel
def _sum_small_trees(
    trees: SmallTrees, columns: np.ndarray, codes: np.ndarray, places: np.ndarray, sums: np.ndarray
) -> None:
    places = places[: columns.shape[1]]
    for column in range(len(columns)):
        if trees.n_thresholds[column]:
            thresholds = trees.thresholds[column, : trees.n_thresholds[column]]
            search_thresholds(thresholds, columns[column], MISSING, codes[column, : len(places)])
    for tree in range(len(trees.slots)):
        root, places[:] = trees.roots[tree], 0
        for node in range(trees.roots[tree + 1] - root):
            test = trees.tests[unsigned(root + node)]
            if test.kind != LEAF:
                pass_down(test, u8(node), codes[test.column], places)
        values, total = trees.values[root:], sums[trees.slots[tree]]
        for row in range(len(places)):
            total[row] += values[places[row]]


@inlined
def pass_down(test: Any, node: int, codes: np.ndarray, places: np.ndarray) -> None:
    """Every value is cast back to a byte, or numba would widen the vectors to 64 bits a row."""
    left, right = u8(test.child), u8(test.child + 1)
    if test.kind == SUBSET:
        subset, if_missing = low_half(test.subset), right if test.missing else left
        for row in range(len(places)):
            code, place = codes[row], places[row]
            known = u8(left + u8(low_half(subset >> low_half(code & u8(31))) & low_half(1)))
            places[row] = (if_missing if code == MISSING else known) if place == node else place
    else:
        # Adding 1 wraps the code of a missing value round, from the highest to the lowest.
        shift = u8(test.missing == 0)
        last_left = u8(test.last_left + shift)
        for row in range(len(places)):
            child, place = right if u8(codes[row] + shift) > last_left else left, places[row]
            places[row] = child if place == node else place
