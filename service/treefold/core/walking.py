"""Find the leaves that rows reach, many rows or trees at a time and without branching."""

from typing import NamedTuple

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

LANES = 2048
_STEPS_BETWEEN_CHECKS = 4
# Above any code, and its low bits select MISSING_BIT.
_MISSING_CATEGORY_HIGH = float((1 << 40) + MISSING_BIT)


class Inputs(NamedTuple):
    """Rows in which missing values have been settled, so that a walk needs no test for them.

    Where any value is missing, a row is held twice: with the gaps filled by values that take
    branch 0 at every node, then by values that take branch 1. A node reads the half it wants.
    """

    cells: np.ndarray  # float64, flat
    row_length: int
    second_half: int  # 0 where nothing is missing.


def settle(matrix: np.ndarray, is_category: np.ndarray) -> Inputs:
    matrix = np.require(matrix, np.float64, ["C", "W"])
    n_rows, n_columns = matrix.shape
    if not _has_gaps(matrix.ravel()):
        return Inputs(matrix.ravel(), n_columns, 0)
    doubled = np.empty((n_rows, 2 * n_columns))
    _fill_gaps(matrix, is_category, doubled)
    return Inputs(doubled.ravel(), 2 * n_columns, n_columns)


@kernel
def _has_gaps(cells: np.ndarray) -> bool:
    found = False
    for position in range(len(cells)):
        found |= np.isnan(cells[position])
    return found


@kernel
def _fill_gaps(matrix: np.ndarray, is_category: np.ndarray, doubled: np.ndarray) -> None:
    n_columns = matrix.shape[1]
    for row in range(len(matrix)):
        for column in range(n_columns):
            low = high = matrix[row, column]
            if np.isnan(low):
                low = -1.0 if is_category[column] else -np.inf
                high = _MISSING_CATEGORY_HIGH if is_category[column] else np.inf
            doubled[row, column], doubled[row, n_columns + column] = low, high


def find_leaves(
    nodes: np.ndarray, root: int, richest: int, inputs: Inputs, rows: np.ndarray
) -> np.ndarray:
    """The leaf of one tree for each of `rows`. The tree must not share rows between branches."""
    rows, leaves = rows.astype(np.uint32, copy=False), np.empty(len(rows), np.uint32)
    _find_leaves(nodes, root, richest, inputs, rows, leaves, np.empty((3, LANES), np.uint32))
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
            lanes[0, lane], lanes[1, lane] = root, rows[start + lane]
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
    """Take each lane from node `lanes[0]` to a leaf, by the values of row `lanes[1]`.

    `richest` is the highest kind of node in the table: simpler tables take simpler steps.
    """
    at, rows, origins = lanes[0], lanes[1], lanes[2]
    cells, row_length, second_half = inputs
    for lane in range(size):
        origins[lane] = lane
    while size:
        for _ in range(_STEPS_BETWEEN_CHECKS):
            if richest <= THRESHOLD:
                for lane in range(size):
                    node = nodes[at[lane]]
                    cell = rows[lane] * row_length + node.column + node.missing * second_half
                    at[lane] = node.child + (cells[unsigned(cell)] > node.operand)
            elif richest == SUBSET:
                for lane in range(size):
                    node = nodes[at[lane]]
                    cell = rows[lane] * row_length + node.column + node.missing * second_half
                    value = cells[unsigned(cell)]
                    # Both answers are worked out, as a mispredicted branch costs more than either.
                    is_subset = signed(node.kind >> 1)
                    mask, code = _whole(node.operand), _whole(value)
                    in_subset = mask >> (code & 63) & is_subset
                    at[lane] = node.child + (in_subset | ((value > node.operand) & ~is_subset))
            else:
                for lane in range(size):
                    node = nodes[at[lane]]
                    cell = rows[lane] * row_length + node.column
                    if node.kind == MULTIWAY:
                        code = int(cells[cell])
                        at[lane] = node.child + (node.missing if code < 0 else code)
                    else:
                        value = cells[cell + node.missing * second_half]
                        at[lane] = node.child + (value > node.operand)
        n_left = 0
        for lane in range(size):
            position, origin = at[lane], origins[lane]
            leaves[origin] = position
            kept = unsigned(n_left)
            at[kept], rows[kept], origins[kept] = position, rows[lane], origin
            n_left += nodes[position].child != position
        size = n_left


@inlined
def _whole(value: float) -> int:
    """The low bits of a whole number below 2^51, without a conversion that others would overflow."""
    return np.float64(value + 1.5 * 2.0**52).view(np.int64) & ((1 << 51) - 1)  # type: ignore[return-value]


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
