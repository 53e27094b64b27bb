"""For large batches, thresholds and inputs are converted to integer ranks.

Every kind of test then becomes one, `operand << (cell & 63) < cell`, on half the memory:

    input          cell        node's operand
    a number       64 * rank   64 * the threshold's rank; ranks are among the column's thresholds
    category `c`   -2 - c      the mask, shifted up by one; bit `c` lands on the sign
    missing        -1          bit 0, which lands on the sign, is the branch for missing values

A leaf reads a last column of zeros with an operand of 0, and so stays where it is.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.data.binary_search import search_thresholds
from treefold.core.jit.kernel import kernel
from treefold.core.predict.walk import WalkInputs
from treefold.core.tree.nodes import LEAF, MISSING_BIT, SUBSET, THRESHOLD

STEP = np.dtype([("operand", np.int32), ("child", np.uint32), ("column", np.uint32)], align=True)
_MOST_THRESHOLDS = (1 << 25) - 1
_ROWS_AT_ONCE = 1024


class Coding(NamedTuple):
    steps: np.ndarray  # STEP, one for each node
    thresholds: np.ndarray  # float64; each column's, ascending, and then infinity
    starts: np.ndarray  # int64 (n_columns + 1,)
    has_subsets: np.ndarray  # bool (n_columns,)


def code_nodes(nodes: np.ndarray, n_columns: int) -> Coding | None:
    """For a table of binary splits. None if an operand does not fit in 32 bits."""
    kinds, columns, operands = (nodes[name].copy() for name in ("kind", "column", "operand"))
    subsets = np.flatnonzero(kinds == SUBSET)
    masks = operands[subsets].astype(np.int64) - (1 << MISSING_BIT)
    has_subsets = np.bincount(columns[subsets], minlength=n_columns) > 0
    # On a column with subsets, a threshold only ever separates the missing values from the rest.
    numeric = np.flatnonzero((kinds == THRESHOLD) & ~has_subsets[columns])
    numeric = numeric[np.argsort(columns[numeric], kind="stable")]
    bounds = np.cumsum(np.bincount(columns[numeric], minlength=n_columns))
    codes, tables = nodes["missing"].astype(np.int64), []
    codes[subsets] |= masks << 1
    for splits in np.split(numeric, bounds[:-1]):
        distinct, ranks = np.unique(operands[splits], return_inverse=True)
        codes[splits] |= ranks << 6
        tables.append(np.append(distinct, np.inf))
    sizes = [len(table) for table in tables]
    if max(sizes) > _MOST_THRESHOLDS or masks.max(initial=0) >> 31:
        return None
    steps = np.empty(len(nodes), STEP)
    steps["operand"], steps["child"] = codes.astype(np.int32), nodes["child"]
    steps["column"] = np.where(kinds == LEAF, np.uint32(n_columns), columns)
    return Coding(steps, np.concatenate(tables), np.cumsum([0, *sizes]), has_subsets)


def code_rows(coding: Coding, matrix: np.ndarray) -> WalkInputs:
    cells = np.zeros((len(matrix), matrix.shape[1] + 1), np.int32)
    ranks = np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        columns = np.require(matrix[some].T, np.float64, ["C", "W"])
        _code(coding.thresholds, coding.starts, coding.has_subsets, columns, ranks, cells[some])
    return WalkInputs(cells.ravel(), cells.shape[1], False)


@kernel
def _code(
    thresholds: np.ndarray,
    starts: np.ndarray,
    has_subsets: np.ndarray,
    columns: np.ndarray,
    ranks: np.ndarray,
    cells: np.ndarray,
) -> None:
    for column in range(len(columns)):
        values, table = columns[column], thresholds[starts[column] : starts[column + 1]]
        search_thresholds(table, values, 0, ranks[: len(values)])

        for row in range(len(values)):
            if np.isnan(values[row]):
                cells[row, column] = -1
            else:
                cells[row, column] = (
                    -2 - int(values[row]) if has_subsets[column] else 64 * ranks[row]
                )
