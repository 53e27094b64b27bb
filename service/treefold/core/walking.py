"""Find the leaves that rows reach, many rows or trees at a time and without branching."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.compiling import inlined, kernel, signed, unsigned
from treefold.core.nodes import (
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
_STEPS_BETWEEN_CHECKS = 5
# A subset's mask lies in [2^32, 2^33), so as a float it has category `c` in bit 20 + c. Adding this
# to a code leaves 20 + c in the sum's lowest bits, where a shift finds it.
_TO_MASK_BIT = 2.0**52 + 52 - MISSING_BIT


class Inputs(NamedTuple):
    """Rows as a walk reads them."""

    cells: np.ndarray  # flat
    row_length: int
    has_gaps: bool  # Without any, a step needs no test for them.


def as_inputs(matrix: np.ndarray) -> Inputs:
    # Widening is exact, so float32 rows can stay half the size until they are compared.
    kind = np.float32 if matrix.dtype == np.float32 else np.float64
    cells = np.require(matrix, kind, ["C", "W"]).ravel()
    return Inputs(cells, matrix.shape[1], _has_gaps(cells))


@kernel
def _has_gaps(cells: np.ndarray) -> bool:
    found = False
    for position in range(len(cells)):
        found |= np.isnan(cells[position])
    return found


def new_lanes() -> np.ndarray:
    """For each lane: its node, where its row starts in the cells, and its place among the lanes."""
    return np.empty((3, LANES), np.uint64)


def find_leaves(
    nodes: np.ndarray, root: int, richest: int, inputs: Inputs, rows: np.ndarray
) -> np.ndarray:
    """The leaf of one tree for each of `rows`. The tree must not share rows between branches."""
    rows, leaves = rows.astype(np.uint32, copy=False), np.empty(len(rows), np.uint32)
    _find_leaves(nodes, root, richest, inputs, rows, leaves, new_lanes())
    return leaves


@kernel
def _find_leaves(
    nodes: np.ndarray,
    root: int,
    richest: int,
    inputs: Inputs,
    rows: np.ndarray,
    leaves: np.ndarray,
    lanes: np.ndarray,
) -> None:
    for start in range(0, len(rows), LANES):
        size = min(LANES, len(rows) - start)
        for lane in range(size):
            lanes[0, lane], lanes[1, lane] = root, rows[start + lane] * inputs.row_length
        walk(nodes, richest, inputs, lanes, size, leaves[start:])


@inlined
def walk(
    nodes: np.ndarray,
    richest: int | None,
    inputs: Inputs,
    lanes: np.ndarray,
    size: int,
    leaves: np.ndarray,
) -> None:
    """Take each lane from its node to a leaf.

    `richest` is the highest kind of node in the table, or None if nodes and cells are coded (see
    coding.py). Each call below is compiled for its own constants, so simple cases take simple steps.
    """
    if richest is None:
        _walk(nodes, None, inputs.cells, False, lanes, size, leaves)
    elif richest == MULTIWAY:
        _walk(nodes, signed(MULTIWAY), inputs.cells, True, lanes, size, leaves)
    elif richest == SUBSET and inputs.has_gaps:
        _walk(nodes, signed(SUBSET), inputs.cells, True, lanes, size, leaves)
    elif richest == SUBSET:
        _walk(nodes, signed(SUBSET), inputs.cells, False, lanes, size, leaves)
    elif inputs.has_gaps:
        _walk(nodes, signed(THRESHOLD), inputs.cells, True, lanes, size, leaves)
    else:
        _walk(nodes, signed(THRESHOLD), inputs.cells, False, lanes, size, leaves)


@inlined
def _walk(
    nodes: np.ndarray,
    richest: int | None,
    cells: np.ndarray,
    has_gaps: bool,
    lanes: np.ndarray,
    size: int,
    leaves: np.ndarray,
) -> None:
    at, starts, origins = lanes[0], lanes[1], lanes[2]
    for lane in range(size):
        origins[lane] = lane
    while size:
        for _ in range(_STEPS_BETWEEN_CHECKS - 1):
            for lane in range(size):
                at[lane] = _step(nodes[at[lane]], richest, cells, starts[lane], has_gaps)
        n_left = 0
        for lane in range(size):
            position, start, origin = at[lane], starts[lane], origins[lane]
            leaves[origin] = reached = _step(nodes[position], richest, cells, start, has_gaps)
            kept = unsigned(n_left)
            at[kept], starts[kept], origins[kept] = reached, start, origin
            n_left += reached != position
        size = n_left


@inlined
def _step(node: Any, richest: int | None, cells: np.ndarray, start: int, has_gaps: bool) -> int:
    if richest is None:
        cell = signed(cells[start + node.column])
        return node.child + unsigned(signed(node.operand) << (cell & 63) < cell)
    value = np.float64(cells[start + node.column])
    if richest == MULTIWAY and node.kind == MULTIWAY:
        return unsigned(node.child + (int(value) if value >= 0 else signed(node.missing)))
    # Every test is made, as a mispredicted jump costs more than any. Only one can be true.
    branch, is_gap = unsigned(value > node.operand), unsigned(has_gaps and np.isnan(value))
    if richest == SUBSET:
        shift = _bits(value + _TO_MASK_BIT) & unsigned(63)
        branch |= _bits(node.operand) >> shift & unsigned(node.kind >> 1) & ~is_gap
    return node.child + (branch | is_gap & unsigned(node.missing))


@inlined
def _bits(value: float) -> Any:
    return np.float64(value).view(np.uint64)


@inlined
def reach_leaves(
    nodes: np.ndarray, weight: np.ndarray, row: np.ndarray, stack: np.ndarray, reached: np.ndarray
) -> int:
    """The general walk of one tree, in which a missing value may take every branch.

    Fills `reached` with pairs of a leaf and the row's share in it, and gives their number.
    """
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
