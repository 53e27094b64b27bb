"""Add up the values of leaves, always in the order of the trees, so that sums never vary."""

from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.jit.prefetch import prefetch
from treefold.core.predict.walk import LANES, Lanes, SharedWalk, WalkInputs, reach_leaves, walk
from treefold.core.tree.node_table import LeafValues
from treefold.core.tree.nodes import Tree

_NODES_PER_ROW, _CACHED_NODES = 16, 1 << 16


class WalkedTrees(NamedTuple):
    roots: np.ndarray
    nodes: np.ndarray
    value_start: np.ndarray
    slots: np.ndarray
    values: np.ndarray


@inlined
def add_value(
    total: np.ndarray, slots: np.ndarray, values: np.ndarray, start: int, stop: int, share: float
) -> None:
    entry = unsigned(start)
    while entry < unsigned(stop):
        total[slots[entry]] += share * values[entry]
        entry += unsigned(1)


@kernel
def add_truncated_values(
    tree: Tree, leaf_map: np.ndarray, leaves: np.ndarray, totals: np.ndarray
) -> None:
    """Add a grown tree's values under each leaf map to `totals` (n_maps, n_rows, n_slots)."""
    slots, values, one = tree.slots, tree.values, unsigned(1)
    for line in range(len(leaf_map)):
        for row in range(len(leaves)):
            stats = tree.stats[leaf_map[line, leaves[row]]]
            first, last = unsigned(stats.value_start), unsigned(stats.value_stop) - one
            # Whether a node has one value or two is unpredictable, so neither takes a branch.
            totals[line, row, slots[first]] += values[first]
            totals[line, row, slots[last]] += values[last] * (last > first)
            for entry in range(first + one, last):
                totals[line, row, slots[entry]] += values[entry]


@kernel
def add_leaf_values(
    leaf_values: LeafValues,
    leaves: np.ndarray,
    rows: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the value of `leaves[i]`, in a packed table, to `totals[rows[i]]`."""
    value_start, slots, values = leaf_values
    for place in range(len(leaves)):
        start, stop = value_start[leaves[place]], value_start[leaves[place] + 1]
        add_value(totals[rows[place]], slots, values, start, stop, 1.0)


@kernel
def sum_leaves(
    trees: WalkedTrees,
    max_node_kind: int,
    inputs: WalkInputs,
    lanes: Lanes,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add every tree's values to `sums`. Few rows leave lanes free for several trees."""
    (roots, nodes, value_start, slots, values), n_rows = trees, len(sums)
    trees_at_once = max(1, LANES // n_rows)
    for first in range(0, len(roots), trees_at_once):
        some = roots[first : first + trees_at_once]
        root = signed(some[0])
        end = signed(roots[first + 1]) if first + 1 < len(roots) else len(nodes)
        if trees_at_once == 1:
            fetch_trees(trees, root, end, n_rows)
        for start in range(0, n_rows, LANES):
            size = min(LANES, n_rows - start)
            _start_lanes(lanes, some, start, size, inputs.row_length)
            walk(nodes, max_node_kind, inputs, lanes, len(some) * size, leaves)
            for tree in range(len(some)):
                reached = leaves[tree * size : (tree + 1) * size]
                add_reached_values(sums[start:], reached, LeafValues(value_start, slots, values))


@inlined
def fetch_trees(trees: WalkedTrees, start: int, stop: int, n_rows: int) -> None:
    """Ask for these nodes ahead, if the rows will visit most and they fit the processor's cache."""
    if stop - start < min(_NODES_PER_ROW * n_rows, _CACHED_NODES):
        first, last = trees.value_start[start], trees.value_start[stop]
        _fetch(trees.nodes[start:stop])
        _fetch(trees.value_start[start:stop])
        _fetch(trees.slots[first:last])
        _fetch(trees.values[first:last])


@inlined
def _fetch(array: np.ndarray) -> None:
    """Memory that is asked for in order arrives many times faster than by misses all over it."""
    for position in range(0, len(array), 64 // array.itemsize):
        prefetch(array, position)


@inlined
def _start_lanes(lanes: Lanes, roots: np.ndarray, start: int, size: int, row_length: int) -> None:
    for tree in range(len(roots)):
        at, starts, root = lanes.node[tree * size :], lanes.row_start[tree * size :], roots[tree]
        for lane in range(size):
            at[lane], starts[lane] = root, (start + lane) * row_length


@inlined
def add_reached_values(sums: np.ndarray, leaves: np.ndarray, leaf_values: LeafValues) -> None:
    value_start, slots, values = leaf_values
    for row in range(len(leaves)):
        leaf = leaves[row]
        entry, stop = unsigned(value_start[leaf]), value_start[leaf + unsigned(1)]
        while entry < stop:
            sums[unsigned(row), slots[entry]] += values[entry]
            entry += unsigned(1)


@kernel
def sum_shared_leaves(
    nodes: np.ndarray,
    weight: np.ndarray,
    leaf_values: LeafValues,
    matrix: np.ndarray,
    shared: SharedWalk,
    sums: np.ndarray,
) -> None:
    """The prediction of one tree in which a row may reach several leaves."""
    reached, (value_start, slots, values) = shared.reached, leaf_values
    for row in range(len(matrix)):
        for found in range(reach_leaves(nodes, weight, matrix[row], shared)):
            leaf, share = int(reached[found, 0]), reached[found, 1]
            add_value(sums[row], slots, values, value_start[leaf], value_start[leaf + 1], share)
