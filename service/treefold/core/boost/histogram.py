"""Sum a node's rows by column and bin.

Each *cell* of a finished histogram holds the sums of one side of a possible split, so one flat loop
scores them all, and a child's histogram is its parent's less its sibling's. With `k` bins:

    numbers                   k cells: the running sums over the bins
    numbers, some missing     those, the last one again, then k - 1 with the missing values added
    categories                a cell for each, and one for the missing values if there are any
"""

import numpy as np

from treefold.core.boost.binning import Bins
from treefold.core.jit.kernel import inlined, signed, unsigned
from treefold.core.jit.prefetch import prefetch
from treefold.core.jit.simd_int import load4, store4, zero4

_ROWS_AHEAD = 32


@inlined
def add_rows(bins: Bins, rounded: np.ndarray, rows: np.ndarray, partial: np.ndarray) -> None:
    """Add each row to its bin's cell in every column."""
    by_row, first_cells, n_columns = bins.by_row, bins.first_cells, len(bins.first_cells)
    for pair in range(len(rows) >> 1):
        place = 2 * pair
        if place + _ROWS_AHEAD + 1 < len(rows):
            for ahead in range(place + _ROWS_AHEAD, place + _ROWS_AHEAD + 2):
                later = signed(rows[unsigned(ahead)])
                prefetch(by_row, later * n_columns)
                prefetch(by_row, later * n_columns + n_columns - 1)
                prefetch(rounded, later)
        one, other = rows[unsigned(place)], rows[unsigned(place + 1)]
        bins_of_one, bins_of_other = by_row[one], by_row[other]
        sums_of_one, sums_of_other = load4(rounded, one), load4(rounded, other)
        for column in range(n_columns):
            first = signed(first_cells[column])
            cell, other_cell = first + bins_of_one[column], first + bins_of_other[column]
            store4(partial, cell, load4(partial, cell) + sums_of_one)
            store4(partial, other_cell, load4(partial, other_cell) + sums_of_other)
    for row in rows[len(rows) & ~1 :]:
        for column in range(n_columns):
            cell = signed(first_cells[column]) + by_row[row, column]
            store4(partial, cell, load4(partial, cell) + load4(rounded, row))


@inlined
def clear(cells: np.ndarray) -> None:
    for cell in range(len(cells)):
        store4(cells, cell, zero4())


@inlined
def finish_histogram(columns: np.ndarray, partials: np.ndarray, histogram: np.ndarray) -> None:
    """Turn these columns' counts by bin, from each shard, into cells."""
    source = partials[0]
    for shard in range(1, len(partials)):
        other = partials[shard]
        for cell in range(columns[0].first_cell, columns[-1].first_cell + columns[-1].n_cells):
            store4(histogram, cell, load4(source, cell) + load4(other, cell))
        source = histogram
    for column in columns:
        first, n_bins = column.first_cell, column.n_bins
        if column.is_category:
            for cell in range(first, first + column.n_cells):
                store4(histogram, cell, load4(source, cell))
            continue
        running = zero4()
        for cell in range(first, first + n_bins):
            running = running + load4(source, cell)
            store4(histogram, cell, running)
        if column.has_missing:
            missing = load4(source, first + n_bins)
            store4(histogram, first + n_bins, running)
            for cell in range(first, first + n_bins - 1):
                store4(histogram, cell + n_bins + 1, load4(histogram, cell) + missing)


@inlined
def subtract(parent: np.ndarray, child: np.ndarray) -> None:
    for cell in range(len(parent)):
        store4(parent, cell, load4(parent, cell) - load4(child, cell))
