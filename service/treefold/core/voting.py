"""Add up what trees say, always in the order of the trees, so that sums never vary.

Soft and mean voting average the leaves' values. Hard voting averages them after `harden`.
"""

import numpy as np

from treefold.core.compiling import inlined, kernel, signed, unsigned
from treefold.core.nodes import Tree
from treefold.core.prefetching import prefetch
from treefold.core.walking import LANES, Inputs, reach_leaves, walk


@inlined
def commonest(
    slots: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    slot_start: np.ndarray,
    output: int,
) -> int:
    """The entry of a target's commonest class, the first class in a tie; -1 if there is none."""
    winner = -1
    for entry in range(signed(start), signed(stop)):
        if slot_start[output] <= slots[entry] < slot_start[output + 1] and (
            winner < 0
            or values[entry] > values[winner]
            or (values[entry] == values[winner] and slots[entry] < slots[winner])
        ):
            winner = entry
    return winner


# A tree is fetched ahead if the rows will visit most of it, and it fits the processor's cache.
_NODES_PER_ROW, _CACHED_NODES = 16, 1 << 16


@kernel
def harden(
    starts: np.ndarray,
    stops: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    slot_start: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Give each node's whole vote to its commonest class."""
    votes[:] = 0.0
    for node in range(len(starts)):
        for output in range(len(slot_start) - 1):
            winner = commonest(slots, values, starts[node], stops[node], slot_start, output)
            if winner >= 0:
                votes[winner] = 1.0


@inlined
def _add_value(
    total: np.ndarray, slots: np.ndarray, values: np.ndarray, start: int, stop: int, share: float
) -> None:
    entry = unsigned(start)
    while entry < unsigned(stop):
        total[slots[entry]] += share * values[entry]
        entry += unsigned(1)


@kernel
def add_cut_votes(tree: Tree, stops: np.ndarray, leaves: np.ndarray, totals: np.ndarray) -> None:
    """Add a grown tree's values under each cut to `totals` (n_cuts, n_rows, n_slots)."""
    for cut in range(len(stops)):
        for row in range(len(leaves)):
            facts = tree.facts[stops[cut, leaves[row]]]
            _add_value(
                totals[cut, row], tree.slots, tree.values, facts.value_start, facts.value_stop, 1.0
            )


@kernel
def add_leaf_votes(
    value_start: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the value of `leaves[i]`, in a packed table, to `totals[rows[i]]`."""
    for place in range(len(leaves)):
        start, stop = value_start[leaves[place]], value_start[leaves[place] + 1]
        _add_value(totals[rows[place]], slots, values, start, stop, 1.0)


@kernel
def vote(
    roots: np.ndarray,
    nodes: np.ndarray,
    richest: int | None,
    value_start: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    inputs: Inputs,
    lanes: np.ndarray,
    leaves: np.ndarray,
    totals: np.ndarray,
    n_rows: int,
) -> None:
    """Average the trees' values into the flat `totals`. Few rows leave lanes free for several trees."""
    n_slots = len(totals) // n_rows
    trees_at_once = max(1, LANES // n_rows)
    for first in range(0, len(roots), trees_at_once):
        trees = roots[first : first + trees_at_once]
        root = signed(trees[0])
        end = signed(roots[first + 1]) if first + 1 < len(roots) else len(nodes)
        if trees_at_once == 1 and end - root < min(_NODES_PER_ROW * n_rows, _CACHED_NODES):
            _fetch(nodes[root:end])
            _fetch(value_start[root:end])
            _fetch(slots[value_start[root] : value_start[end]])
            _fetch(values[value_start[root] : value_start[end]])
        for start in range(0, n_rows, LANES):
            size = min(LANES, n_rows - start)
            _start_lanes(lanes, trees, start, size, inputs.row_length)
            walk(nodes, richest, inputs, lanes, len(trees) * size, leaves)
            for tree in range(len(trees)):
                reached = leaves[tree * size : (tree + 1) * size]
                _add_values(totals[start * n_slots :], n_slots, reached, value_start, slots, values)
    for place in range(len(totals)):
        totals[place] /= len(roots)


@inlined
def _fetch(array: np.ndarray) -> None:
    """Memory that is asked for in order arrives many times faster than by misses all over it."""
    for position in range(0, len(array), 64 // array.itemsize):
        prefetch(array, position)


@inlined
def _start_lanes(
    lanes: np.ndarray, roots: np.ndarray, start: int, size: int, row_length: int
) -> None:
    for tree in range(len(roots)):
        at, starts, root = lanes[0, tree * size :], lanes[1, tree * size :], roots[tree]
        for lane in range(size):
            at[lane], starts[lane] = root, (start + lane) * row_length


@inlined
def _add_values(
    totals: np.ndarray,
    n_slots: int,
    leaves: np.ndarray,
    value_start: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
) -> None:
    for row in range(len(leaves)):
        leaf, total = leaves[row], unsigned(row * n_slots)
        entry, stop = unsigned(value_start[leaf]), value_start[leaf + unsigned(1)]
        while entry < stop:
            totals[total + slots[entry]] += values[entry]
            entry += unsigned(1)


@kernel
def vote_sharing(
    nodes: np.ndarray,
    weight: np.ndarray,
    value_start: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    matrix: np.ndarray,
    scratch: np.ndarray,
    means: np.ndarray,
) -> None:
    """The prediction of one tree in which a row may reach several leaves."""
    reached = scratch[1]
    for row in range(len(matrix)):
        for found in range(reach_leaves(nodes, weight, matrix[row], scratch[0], reached)):
            leaf, share = int(reached[found, 0]), reached[found, 1]
            _add_value(means[row], slots, values, value_start[leaf], value_start[leaf + 1], share)
