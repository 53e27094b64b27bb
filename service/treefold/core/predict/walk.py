"""Find the leaves that rows reach, many rows or trees at a time and without branching."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.tree.nodes import (
    LEAF,
    MISSING_BIT,
    MULTIWAY,
    SHARED,
    SUBSET,
    THRESHOLD,
    branch_for,
    n_branches,
)

LANES = 512
STEPS_BETWEEN_CHECKS = 4
# A subset's mask lies in [2^32, 2^33), so as a float it has category `c` in bit 20 + c. Adding this
# to a code leaves 20 + c in the sum's lowest bits, where a shift finds it.
_TO_MASK_BIT = 2.0**52 + 52 - MISSING_BIT


class WalkInputs(NamedTuple):
    """Rows as a walk reads them."""

    cells: np.ndarray  # flat
    row_length: int
    has_missing: bool  # Rows with no missing values skip the NaN check.


def walk_inputs(matrix: np.ndarray) -> WalkInputs:
    # Widening is exact, so float32 rows can stay half the size until they are compared.
    kind = np.float32 if matrix.dtype == np.float32 else np.float64
    cells = np.ascontiguousarray(matrix, kind).ravel()
    if not cells.flags.writeable:  # Kernels would be compiled once more for such an array.
        cells = cells.copy()
    return WalkInputs(cells, matrix.shape[1], _has_missing(cells))


@kernel
def _has_missing(cells: np.ndarray) -> bool:
    found = False
    for position in range(len(cells)):
        found |= np.isnan(cells[position])
    return found


class Lanes(NamedTuple):
    """LANES walks that step side by side."""

    node: np.ndarray  # uint64
    row_start: np.ndarray  # uint64; where the lane's row starts in the cells
    origin: np.ndarray  # uint64; the lane's first place, since finished lanes are dropped


def new_lanes() -> Lanes:
    return Lanes(np.empty(LANES, np.uint64), np.empty(LANES, np.uint64), np.empty(LANES, np.uint64))


class SharedWalk(NamedTuple):
    """Both hold pairs of a node and a row's share in it."""

    stack: np.ndarray
    reached: np.ndarray


def new_shared_walk(n_nodes: int) -> SharedWalk:
    return SharedWalk(np.empty((n_nodes + 1, 2)), np.empty((n_nodes + 1, 2)))


def find_leaves(
    nodes: np.ndarray, root: int, max_node_kind: int, inputs: WalkInputs, rows: np.ndarray
) -> np.ndarray:
    """The leaf of one tree for each of `rows`. The tree must not share rows between branches."""
    rows, leaves = rows.astype(np.uint32, copy=False), np.empty(len(rows), np.uint32)
    _find_leaves(nodes, root, max_node_kind, inputs, rows, leaves, new_lanes())
    return leaves


@kernel
def _find_leaves(
    nodes: np.ndarray,
    root: int,
    max_node_kind: int,
    inputs: WalkInputs,
    rows: np.ndarray,
    leaves: np.ndarray,
    lanes: Lanes,
) -> None:
    for start in range(0, len(rows), LANES):
        size = min(LANES, len(rows) - start)
        for lane in range(size):
            lanes.node[lane], lanes.row_start[lane] = root, rows[start + lane] * inputs.row_length
        walk(nodes, max_node_kind, inputs, lanes, size, leaves[start:])


@inlined
def walk(
    nodes: np.ndarray,
    max_node_kind: int,
    inputs: WalkInputs,
    lanes: Lanes,
    size: int,
    leaves: np.ndarray,
) -> None:
    """Take each lane from its node to a leaf.

    `max_node_kind` is the highest kind of node in the table. Each call below is compiled for its own
    constants, so simple cases take simple steps.
    """
    if max_node_kind == MULTIWAY:
        _walk(nodes, signed(MULTIWAY), inputs.cells, True, lanes, size, leaves)
    elif max_node_kind == SUBSET and inputs.has_missing:
        _walk(nodes, signed(SUBSET), inputs.cells, True, lanes, size, leaves)
    elif max_node_kind == SUBSET:
        _walk(nodes, signed(SUBSET), inputs.cells, False, lanes, size, leaves)
    elif inputs.has_missing:
        _walk(nodes, signed(THRESHOLD), inputs.cells, True, lanes, size, leaves)
    else:
        _walk(nodes, signed(THRESHOLD), inputs.cells, False, lanes, size, leaves)


@inlined
def _walk(
    nodes: np.ndarray,
    max_node_kind: int,
    cells: np.ndarray,
    has_missing: bool,
    lanes: Lanes,
    size: int,
    leaves: np.ndarray,
) -> None:
    at, starts, origins = lanes
    for lane in range(size):
        origins[lane] = lane
    while size:
        n_left = 0
        for lane in range(size):
            position, start, origin = at[lane], starts[lane], origins[lane]
            leaves[origin] = reached = _step(
                nodes, position, max_node_kind, cells, start, has_missing
            )
            kept = unsigned(n_left)
            at[kept], starts[kept], origins[kept] = reached, start, origin
            n_left += reached != position
        size = n_left
        for _ in range(STEPS_BETWEEN_CHECKS - 1):
            for lane in range(size):
                at[lane] = _step(nodes, at[lane], max_node_kind, cells, starts[lane], has_missing)


@inlined
def _step(
    nodes: np.ndarray,
    position: int,
    max_node_kind: int,
    cells: np.ndarray,
    start: int,
    has_missing: bool,
) -> int:
    """The next node of the row whose cells begin at `start`."""
    node = nodes[position]
    value = np.float64(cells[start + node.column])
    if max_node_kind == MULTIWAY and node.kind == MULTIWAY:
        return unsigned(node.child + (int(value) if value >= 0 else signed(node.missing)))
    # Every test is made, as a mispredicted jump costs more than any. Only one can be true.
    branch, is_missing = unsigned(value > node.operand), unsigned(has_missing and np.isnan(value))
    if max_node_kind == SUBSET:
        shift = _bits(value + _TO_MASK_BIT) & unsigned(63)
        branch |= _bits(node.operand) >> shift & unsigned(node.kind >> 1) & ~is_missing
    return node.child + (branch | is_missing & unsigned(node.missing))


@inlined
def _bits(value: float) -> Any:
    return np.float64(value).view(np.uint64)


@inlined
def reach_leaves(nodes: np.ndarray, weight: np.ndarray, row: np.ndarray, shared: SharedWalk) -> int:
    """The general walk of one tree, in which a missing value may take every branch.

    Fills `shared.reached` with pairs of a leaf and the row's share in it, and gives their number.
    """
    stack, reached = shared
    stack[0, 0], stack[0, 1] = 0, 1.0
    size, n_reached = 1, 0
    while size:
        size -= 1
        position, share = int(stack[size, 0]), stack[size, 1]
        node = nodes[position]
        while node.kind != LEAF and not (np.isnan(row[node.column]) and node.missing == SHARED):
            value = row[node.column]
            position = node.child + (
                signed(node.missing) if np.isnan(value) else branch_for(node, value)
            )
            node = nodes[position]
        reached[n_reached, 0], reached[n_reached, 1] = position, share
        n_reached += node.kind == LEAF
        total = 0.0
        for child in range(node.child, node.child + n_branches(node)):
            total += weight[child]
        for child in range(node.child, node.child + n_branches(node)):
            stack[size, 0], stack[size, 1] = child, share * weight[child] / total
            size += weight[child] > 0
    return n_reached
