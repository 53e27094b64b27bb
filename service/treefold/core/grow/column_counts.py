"""Count one column's rows at one node into entries in key order, by counting, sorting or look-up."""

from typing import Any

import numpy as np

from treefold.core.data.ranks import RankedColumns, rank_mask, word_of_row
from treefold.core.grow.scratch import MAX_CELLS, CurrentNode, Scratch
from treefold.core.grow.sort import sort_keys
from treefold.core.jit.kernel import inlined, low_half, signed, unsigned
from treefold.core.jit.simd_sort import add_item

# Crossovers measured with the forest fits of benchmarks/.
_CELLS_PER_ITEM = 2
_ROWS_PER_CELL_FOR_TURNS = 12


@inlined
def gather_keys(
    columns: RankedColumns, info: Any, rows: np.ndarray, keys: np.ndarray
) -> tuple[int, int]:
    """Copy the rows' ranks into `keys`, and give the lowest and the highest."""
    start, width, mask = info.rank_start, signed(info.rank_bytes), rank_mask(info)
    low, high = mask, 0
    for place in range(len(rows)):
        key = word_of_row(columns, start, width, rows[place]) & mask
        keys[place] = key
        low, high = min(low, key), max(high, key)
    return low, high


@inlined
def put_missing_next(keys: np.ndarray, missing_rank: int) -> int:
    """Give missing values the key just above the known ones, to keep the range of keys short."""
    above = low_half(0)
    for place in range(len(keys)):
        above = max(above, low_half(keys[place] + 1 if keys[place] != missing_rank else 0))
    for place in range(len(keys)):
        keys[place] = min(keys[place], above)
    return signed(above)


@inlined
def has_few_ranks(info: Any, node: CurrentNode) -> bool:
    """Whether a cell for every rank costs less than finding out which ranks the node has."""
    n_cells = (info.n_values + 1) * node.width
    return info.rank_bytes == 1 and n_cells <= min(node.n_rows, MAX_CELLS)


@inlined
def count_all_ranks(
    columns: RankedColumns,
    info: Any,
    scratch: Scratch,
    node: CurrentNode,
    rows: np.ndarray,
    count_rows: bool,
) -> int:
    """Fill `scratch.entries` straight from a column that has few ranks; give their number."""
    ranks = columns.ranks[unsigned(info.rank_start) :]
    return _count(scratch, node, ranks, rows, 0, info.n_values + 1, count_rows)


@inlined
def count_column(
    scratch: Scratch, node: CurrentNode, low: int, high: int, count_rows: bool, by_row: bool
) -> int:
    """Fill `scratch.entries` from `scratch.keys`, which lie in [low, high]; give their number.

    With `by_row`, a row's item for the first target stands for its whole line of `scratch.row_amounts`.
    """
    n_keys = high - low + 1
    n_cells = n_keys * node.width
    n_items = node.n_rows * node.n_outputs
    if not by_row and n_cells <= min(
        _CELLS_PER_ITEM * n_items, len(scratch.items) - scratch.first_cell
    ):
        return _count(scratch, node, scratch.keys, None, low, n_keys, count_rows)
    sort_keys(scratch, node.n_rows, low, n_keys)
    if by_row or node.n_outputs == 1:
        return node.n_rows
    _repeat_for_outputs(scratch.entries, node.n_rows, node.n_outputs)
    return n_items


@inlined
def _key_at(keys: np.ndarray, rows: np.ndarray | None, place: int) -> int:
    return signed(keys[place] if rows is None else keys[rows[place]])


@inlined
def _count(
    scratch: Scratch,
    node: CurrentNode,
    keys: np.ndarray,
    rows: np.ndarray | None,
    low: int,
    n_keys: int,
    count_rows: bool,
) -> int:
    """`keys` has one for each row of the table, or without `rows` one for each of the node's."""
    items, item_slot, item_rows = scratch.items, scratch.item_slot, scratch.item_rows
    width, first = node.width, scratch.first_cell
    cells, n_cells = items[unsigned(first) :], n_keys * width
    # Adding to one cell again and again waits on the last sum, so long runs take turns among copies.
    takes_turns = node.n_rows >= _ROWS_PER_CELL_FOR_TURNS * n_cells and 4 * n_cells <= len(cells)
    for cell in range(n_cells * (4 if takes_turns else 1)):
        cells[cell].weight = cells[cell].amount = 0.0
    origin, turn = first - low * width, n_cells * takes_turns
    if width == 1:
        for place in range(node.n_rows):
            add_item(items, origin + (place & 3) * turn + _key_at(keys, rows, place), place)
    else:
        for output in range(node.n_outputs):
            for place in range(node.n_rows):
                item = output * node.n_rows + place
                cell = _key_at(keys, rows, place) * width + item_slot[unsigned(item)]
                add_item(items, origin + (place & 3) * turn + cell, item)
    for cell in range(turn):
        for copy in range(1, 4):
            add_item(cells, cell, cell + copy * turn)
    if count_rows:
        item_rows[first : first + n_cells] = 0
        for place in range(node.n_rows):
            slot = item_slot[place] if width > 1 else 0
            item_rows[unsigned(origin + _key_at(keys, rows, place) * width + slot)] += 1
    size = 0
    if width == 1:
        for key in range(n_keys):
            scratch.entries[unsigned(size)] = (low + key) << 32 | (first + key)
            size += cells[key].weight > 0
        return size
    for key in range(n_keys):
        for slot in range(width):
            cell = first + key * width + slot
            item_slot[unsigned(cell)] = slot
            scratch.entries[unsigned(size)] = (low + key) << 32 | cell
            size += items[unsigned(cell)].weight > 0
    return size


@inlined
def _repeat_for_outputs(entries: np.ndarray, n_rows: int, n_outputs: int) -> None:
    for position in range(n_rows - 1, -1, -1):
        entry = entries[position]
        for output in range(n_outputs):
            entries[position * n_outputs + output] = entry + output * n_rows


@inlined
def count_sparse_column(
    listing: np.ndarray, scratch: Scratch, node: CurrentNode, rows: np.ndarray
) -> int:
    """Count a mostly constant column from its few other rows; 0 if the node has none of them.

    The node must have one target, and more rows than are listed, so that rank 0 is present.
    """
    items, entries, first = scratch.items, scratch.entries, scratch.first_cell
    size = node.width
    for position in range(len(listing)):
        row = low_half(listing[position])
        place = min(scratch.place_of_row[row], node.n_rows - 1)
        entries[unsigned(size)] = listing[position] - row + place
        size += rows[unsigned(place)] == row
    if size == node.width:
        return 0
    for slot in range(node.width):
        entries[slot] = first + slot
        items[first + slot].amount = scratch.totals[slot]
        items[first + slot].weight = node.weight if node.width == 1 else scratch.totals[slot]
        scratch.item_slot[first + slot] = slot
        scratch.item_rows[first + slot] = 0
    scratch.item_rows[first] = node.n_rows - (size - node.width)
    for position in range(node.width, size):
        item = low_half(entries[unsigned(position)])
        rest = items[unsigned(first + (scratch.item_slot[item] if node.width > 1 else 0))]
        rest.weight -= items[item].weight
        rest.amount -= items[item].amount
    return size
