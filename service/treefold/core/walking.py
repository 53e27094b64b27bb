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
_UNSETTLED = -1
# Settling a row costs more than it saves where it has more columns than this for each walk.
_COLUMNS_PER_WALK = 128
# A subset's mask lies in [2^32, 2^33), so as a float it has category `c` in bit 20 + c. Adding this
# to a code leaves 20 + c in the sum's lowest bits, where a shift finds it.
_TO_MASK_BIT = 2.0**52 + 52 - MISSING_BIT


class Inputs(NamedTuple):
    """Rows in which missing values have been settled, so that a walk needs no test for them.

    Where any value is missing, a row is held twice: with the gaps filled by values that take
    branch 0 at every node, then by values that take branch 1. A node reads the half it wants.
    """

    cells: np.ndarray  # flat
    row_length: int
    second_half: int  # 0 where nothing is missing; _UNSETTLED where the rows are as they came.


def settle(matrix: np.ndarray, n_walks: int = 1) -> Inputs:
    """`n_walks` is how many trees each row goes through while it is in the processor's cache."""
    # Widening is exact, so float32 rows can stay half the size until they are compared.
    kind = np.float32 if matrix.dtype == np.float32 else np.float64
    matrix = np.require(matrix, kind, ["C", "W"])
    n_rows, n_columns = matrix.shape
    if not _has_gaps(matrix.ravel()):
        return Inputs(matrix.ravel(), n_columns, 0)
    if n_columns > _COLUMNS_PER_WALK * n_walks:
        return Inputs(matrix.ravel(), n_columns, _UNSETTLED)
    doubled = np.empty((n_rows, 2 * n_columns), kind)
    _fill_gaps(matrix, doubled)
    return Inputs(doubled.ravel(), 2 * n_columns, n_columns)


@kernel
def _has_gaps(cells: np.ndarray) -> bool:
    found = False
    for position in range(len(cells)):
        found |= np.isnan(cells[position])
    return found


@kernel
def _fill_gaps(matrix: np.ndarray, doubled: np.ndarray) -> None:
    n_columns = matrix.shape[1]
    for row in range(len(matrix)):
        cells, lows, highs = matrix[row], doubled[row], doubled[row, n_columns:]
        for column in range(n_columns):
            lows[column] = -np.inf if np.isnan(cells[column]) else cells[column]
        for column in range(n_columns):
            highs[column] = np.inf if np.isnan(cells[column]) else cells[column]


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
    richest: int,
    inputs: Inputs,
    lanes: np.ndarray,
    size: int,
    leaves: np.ndarray,
) -> None:
    """Take each lane from its node to a leaf.

    `richest` is the highest kind of node in the table. Each call below is compiled for its own
    constants, so a simple table, or rows without gaps, take simple steps.
    """
    cells, second_half = inputs.cells, inputs.second_half
    if richest == MULTIWAY:
        _walk(nodes, signed(MULTIWAY), cells, second_half, lanes, size, leaves)
    elif richest == SUBSET and second_half < 0:
        _walk(nodes, signed(SUBSET), cells, signed(_UNSETTLED), lanes, size, leaves)
    elif second_half < 0:
        _walk(nodes, signed(THRESHOLD), cells, signed(_UNSETTLED), lanes, size, leaves)
    elif richest == SUBSET and second_half:
        _walk(nodes, signed(SUBSET), cells, second_half, lanes, size, leaves)
    elif richest == SUBSET:
        _walk(nodes, signed(SUBSET), cells, signed(0), lanes, size, leaves)
    elif second_half:
        _walk(nodes, signed(THRESHOLD), cells, second_half, lanes, size, leaves)
    else:
        _walk(nodes, signed(THRESHOLD), cells, signed(0), lanes, size, leaves)


@inlined
def _walk(
    nodes: np.ndarray,
    richest: int,
    cells: np.ndarray,
    second_half: int,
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
                at[lane] = _step(nodes[at[lane]], richest, cells, starts[lane], second_half)
        n_left = 0
        for lane in range(size):
            position, start, origin = at[lane], starts[lane], origins[lane]
            leaves[origin] = reached = _step(nodes[position], richest, cells, start, second_half)
            kept = unsigned(n_left)
            at[kept], starts[kept], origins[kept] = reached, start, origin
            n_left += reached != position
        size = n_left


@inlined
def _step(node: Any, richest: int, cells: np.ndarray, start: int, second_half: int) -> int:
    if richest == MULTIWAY and node.kind == MULTIWAY:
        code = cells[start + node.column]
        return unsigned(node.child + (int(code) if code >= 0 else signed(node.missing)))
    if second_half < 0:
        value = cells[start + node.column]
        if richest == THRESHOLD:
            return node.child + unsigned((value > node.operand) | (np.isnan(value) & node.missing))
        filler = np.inf if node.missing else -np.inf
        value = filler if np.isnan(value) else value
    else:
        value = cells[start + node.column + unsigned(node.missing * second_half)]
    branch = unsigned(value > node.operand)
    if richest == SUBSET:
        # Both tests are made, as a mispredicted jump costs more than either. Only one can be true.
        shift = _bits(np.float64(value) + _TO_MASK_BIT) & unsigned(63)
        branch |= _bits(node.operand) >> shift & unsigned(node.kind >> 1)
    return node.child + branch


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
