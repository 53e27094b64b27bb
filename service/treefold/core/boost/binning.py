"""Replace each value by the number of its bin, one byte each.

A column's bins are numbered from 0, and the number after its last bin means a missing value. A
category is its own bin.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.data.binary_search import search_thresholds
from treefold.core.grow.thresholds import midpoint
from treefold.core.jit.kernel import kernel, unsigned
from treefold.core.jit.threads import blocks, ordered_map

MAX_BINS = 255
_SAMPLE_ROWS = 60_000
_CELLS_PER_BLOCK = 1 << 16

BINNED_COLUMN = np.dtype(
    [
        ("n_bins", np.int64),
        ("first_cell", np.int64),  # Its place in a histogram; see histogram.py.
        ("n_cells", np.int64),
        ("direction", np.int64),  # 1 or -1 if the prediction may only rise or fall with it.
        ("is_category", np.bool_),
        ("has_missing", np.bool_),  # Among the training rows.
        ("is_usable", np.bool_),
    ],
    align=True,
)


class Bins(NamedTuple):
    columns: np.ndarray  # BINNED_COLUMN
    by_row: np.ndarray  # uint8 (n_training_rows, n_columns), for histograms
    by_column: np.ndarray  # uint8 (n_columns, n_rows), for partitioning
    thresholds: np.ndarray  # float64 (n_columns, 256): each bin's upper end, then infinity
    first_cells: np.ndarray  # uint32 (n_columns,)
    column_of_cell: np.ndarray  # uint32


def bin_rows(
    matrix: np.ndarray,
    is_category: np.ndarray,
    rows: np.ndarray,
    n_training: int,
    max_bins: int,
    n_threads: int,
) -> Bins:
    """Bin `rows`. Only the first `n_training` of them decide where bins end."""
    n_columns, is_whole = matrix.shape[1], np.array_equal(rows, np.arange(len(matrix)))
    columns, thresholds = np.zeros(n_columns, BINNED_COLUMN), np.full((n_columns, 256), np.inf)
    columns["is_category"], columns["is_usable"] = is_category, True
    sampled = rows[:n_training]
    if n_training > _SAMPLE_ROWS:
        sampled = sampled[np.sort(np.random.RandomState(0).randint(n_training, size=_SAMPLE_ROWS))]

    def choose_bins(block: range) -> None:
        span = slice(block.start, block.stop)
        values = np.array(matrix[:, span][sampled].T, np.float64, order="C")
        values[np.isnan(values)] = np.inf  # NumPy's vectorised sort cannot take a NaN.
        values.sort()
        _choose_thresholds(values, max_bins, columns[span], thresholds[span])

    n_at_once = max(4, _CELLS_PER_BLOCK // len(sampled))
    list(ordered_map(choose_bins, blocks(n_columns, n_at_once), n_threads))
    for column in np.flatnonzero(is_category):
        n_codes = int(np.fmax.reduce(matrix[:, column], initial=0)) + 1
        columns["n_bins"][column], thresholds[column] = n_codes, np.inf
        thresholds[column, : n_codes - 1] = np.arange(n_codes - 1)
    by_column = np.empty((n_columns, len(rows)), np.uint8)
    by_row = np.empty((n_training, n_columns), np.uint8)

    def bin_block(block: range) -> None:
        span = slice(block.start, block.stop)
        values = np.require(matrix[span if is_whole else rows[span]].T, np.float64, ["C", "W"])
        _find_bins(values, thresholds, columns, block.start, by_column, by_row)

    n_at_once = max(256, _CELLS_PER_BLOCK // n_columns)
    list(ordered_map(bin_block, blocks(len(rows), n_at_once), n_threads))
    n_bins = columns["n_bins"]
    columns["n_cells"] = n_bins + columns["has_missing"] * np.where(is_category, 1, n_bins)
    columns["first_cell"] = np.cumsum(columns["n_cells"]) - columns["n_cells"]
    column_of_cell = np.arange(n_columns, dtype=np.uint32).repeat(columns["n_cells"])
    first_cells = columns["first_cell"].astype(np.uint32)
    return Bins(columns, by_row, by_column, thresholds, first_cells, column_of_cell)


@kernel
def _choose_thresholds(
    ascending: np.ndarray, max_bins: int, columns: np.ndarray, thresholds: np.ndarray
) -> None:
    """Bins of about equal counts. A value that would fill a bin alone gets one to itself."""
    for column in range(len(ascending)):
        values = ascending[column]
        n_known, n_distinct = 0, 0
        while n_known < len(values) and values[n_known] < np.inf:
            n_distinct += n_known == 0 or values[n_known] > values[n_known - 1]
            n_known += 1
        n_closed, bin_start = 0, 0
        for position in range(1, n_known):
            if values[position] == values[position - 1] or n_closed == max_bins - 1:
                continue
            n_distinct, bins_left = n_distinct - 1, max_bins - n_closed
            usual_size = max((n_known - bin_start) // bins_left, 1)
            is_full = position - bin_start >= usual_size or n_distinct < bins_left
            ahead = position + usual_size
            if is_full or (ahead < n_known and values[ahead] == values[position]):
                thresholds[column, n_closed] = midpoint(values[position - 1], values[position])
                n_closed, bin_start = n_closed + 1, position
        columns[column].n_bins = n_closed + 1


@kernel
def _find_bins(
    values: np.ndarray,
    thresholds: np.ndarray,
    columns: np.ndarray,
    start: int,
    by_column: np.ndarray,
    by_row: np.ndarray,
) -> None:
    n_training = min(max(len(by_row) - start, 0), values.shape[1])
    for column in range(len(values)):
        found, n_bins = by_column[column, start : start + values.shape[1]], columns[column].n_bins
        search_thresholds(thresholds[column, :n_bins], values[column], n_bins, found)
        has_missing = False
        for row in range(n_training):
            by_row[unsigned(start + row), column] = found[row]
            has_missing |= found[row] == n_bins
        if has_missing:
            columns[column].has_missing = True
