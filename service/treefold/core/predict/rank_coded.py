"""For large batches, thresholds and inputs are converted to integer ranks.

Every kind of test then becomes one, `operand << (cell & 63) < cell`, on half the memory:

    input          cell        node's operand
    a number       64 * rank   64 * the threshold's rank; ranks are among the column's thresholds
    category `c`   -2 - c      the mask, shifted up by one; bit `c` lands on the sign
    category 31    -2^31       no mask holds it, and no operand lies below this cell
    missing        -1          bit 0, which lands on the sign, is the branch for missing values

A leaf reads a last column of zeros with an operand of 0, and so stays where it is. Rows lie in
groups of GROUP, column by column, so that one address serves all the rows of a group.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.data.binary_search import search_thresholds
from treefold.core.jit.kernel import kernel, signed, unsigned
from treefold.core.jit.threads import ordered_map
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF, MISSING_BIT, SUBSET, THRESHOLD

GROUP = 8
STEP = np.dtype(
    [
        ("operand", np.int32),
        ("column", np.uint16),  # Times GROUP, which is its place in a group of rows.
        ("child", np.uint16),  # Counted from this node, so 0 in a leaf.
    ],
    align=True,
)
_MOST_THRESHOLDS, _MOST_IN_16_BITS = (1 << 25) - 1, (1 << 16) - 1
_ROWS_AT_ONCE = 4096


class Coding(NamedTuple):
    steps: np.ndarray  # STEP, one for each node
    usual_depths: np.ndarray  # int64 (n_trees,): the mean over the training rows
    thresholds: np.ndarray  # float64; each column's, ascending, and then infinity
    starts: np.ndarray  # int64 (n_columns + 1,)
    has_subsets: np.ndarray  # bool (n_columns,)


def code_nodes(trees: NodeTable, n_threads: int) -> Coding | None:
    """For a table of binary splits. None if a node does not fit in a STEP."""
    nodes, n_columns = trees.nodes, len(trees.is_category)
    steps, has_subsets = np.empty(len(nodes), STEP), np.zeros(n_columns + 1, np.bool_)
    ends = np.zeros(n_columns + 1, np.int64)
    if not _code_all_but_thresholds(nodes, steps, has_subsets, ends):
        return None
    ends = ends.cumsum()
    firsts = np.append(0, ends[:-1])
    splits, operands = np.empty(ends[-2] + 1, np.uint32), np.empty(ends[-2] + 1)
    _list_thresholds(nodes, firsts.copy(), splits, operands)

    def code_column(column: int) -> np.ndarray:
        # On a column with subsets, a threshold only ever separates the missing values from the rest.
        own = slice(firsts[column], firsts[column] if has_subsets[column] else ends[column])
        table = np.append(np.unique(operands[own], sorted=True), np.inf)
        _add_ranks(table, operands[own], splits[own], np.empty_like(splits[own]), steps)
        return table

    tables = list(ordered_map(code_column, range(n_columns), n_threads))
    sizes = [len(table) for table in tables]
    if max(sizes) > _MOST_THRESHOLDS:
        return None
    starts = np.cumsum([0, *sizes])
    return Coding(steps, _usual_depths(trees, steps), np.concatenate(tables), starts, has_subsets)


def _usual_depths(trees: NodeTable, steps: np.ndarray) -> np.ndarray:
    passing = np.add.reduceat(trees.weight * (steps["child"] > 0), trees.roots)
    with np.errstate(all="ignore"):
        return np.fmin(passing / trees.weight[trees.roots], trees.depths).clip(0).astype(np.int64)


@kernel
def _code_all_but_thresholds(
    nodes: np.ndarray, steps: np.ndarray, has_subsets: np.ndarray, n_thresholds: np.ndarray
) -> bool:
    """Leaves count as a last column. False if something does not fit."""
    zeros = len(has_subsets) - 1
    fits = zeros * GROUP <= _MOST_IN_16_BITS
    for position in range(len(nodes)):
        node, step = nodes[position], steps[position]
        column = unsigned(node.column + (node.kind == LEAF) * (zeros - node.column))
        step.operand, step.column = node.missing * (node.kind != LEAF), column * unsigned(GROUP)
        step.child = to_child = signed(node.child) - position
        fits &= to_child <= _MOST_IN_16_BITS
        n_thresholds[column] += node.kind == THRESHOLD
        if node.kind == SUBSET:
            mask = int(node.operand) - (1 << MISSING_BIT)
            step.operand |= mask << 1
            has_subsets[column] = True
            fits &= mask >> 31 == 0
    return fits


@kernel
def _list_thresholds(
    nodes: np.ndarray, places: np.ndarray, splits: np.ndarray, operands: np.ndarray
) -> None:
    """By column. Other nodes all go to one spare last place, which is quicker than skipping them."""
    spare = len(places) - 1
    for position in range(len(nodes)):
        node = nodes[position]
        column = unsigned(spare + (node.kind == THRESHOLD) * (node.column - spare))
        place = unsigned(places[column])
        splits[place], operands[place] = position, node.operand
        places[column] += node.kind == THRESHOLD


@kernel
def _add_ranks(
    table: np.ndarray,
    operands: np.ndarray,
    splits: np.ndarray,
    ranks: np.ndarray,
    steps: np.ndarray,
) -> None:
    search_thresholds(table, operands, 0, ranks)
    for place in range(len(splits)):
        steps[splits[place]].operand |= ranks[place] << 6


def code_rows(coding: Coding, matrix: np.ndarray) -> np.ndarray:
    """Cells (n_groups, n_columns + 1, GROUP). Zeros fill up the last group."""
    cells = np.zeros((-(-len(matrix) // GROUP), matrix.shape[1] + 1, GROUP), np.int32)
    ranks = np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        columns = np.require(matrix[start : start + _ROWS_AT_ONCE].T, np.float64, ["C", "W"])
        code_columns(coding, columns, ranks, cells[start // GROUP :])
    return cells


@kernel
def code_columns(coding: Coding, columns: np.ndarray, ranks: np.ndarray, cells: np.ndarray) -> None:
    """`ranks` is scratch for one column."""
    for column in range(len(columns)):
        values, is_category = columns[column], coding.has_subsets[column]
        table = coding.thresholds[coding.starts[column] : coding.starts[column + 1]]
        search_thresholds(table, values, 0, ranks)
        for row in range(len(values)):
            category = -2 - int(values[row]) if values[row] < 31 else -(1 << 31)
            cell = category if is_category else 64 * ranks[row]
            group, lane = unsigned(row) // unsigned(GROUP), unsigned(row) % unsigned(GROUP)
            cells[group, column, lane] = -1 if np.isnan(values[row]) else cell
