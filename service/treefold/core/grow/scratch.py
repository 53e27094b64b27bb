"""The memory that a tree is grown in.

A node's rows become *items*: one per row and target, each a weight and an amount in a slot. Items
from `first_cell` on are sums of those. An *entry* is `key << 32 | item`; a column is counted into
entries in key order, and every kind of split is scored from them.
"""

import math
from typing import NamedTuple

import numpy as np

from treefold.core.grow.params import MAX_TOP_GAINS
from treefold.core.jit.simd_lanes import LANES
from treefold.core.jit.simd_sort import VECTOR_KEYS
from treefold.core.tree.nodes import MAX_BRANCHES

MAX_RADIX_BITS = 11
MAX_CELLS = 1 << 16
# Up to this many rows, a node's columns are scored side by side.
MAX_ROWS_IN_LANES = 64

ITEM = np.dtype([("weight", np.float64), ("amount", np.float64)], align=True)
PENDING = np.dtype(
    [(name, np.int64) for name in ("node", "parent", "start", "stop", "top", "seed", "constant")]
    + [("guide", np.int64)]  # The same node in the guide; see guide.py.
    + [("priority", np.float64)],  # The least gain on the way from the root.
    align=True,
)
SPLIT = np.dtype(
    [
        ("gain", np.float64),  # The fall in impurity times the node's weight.
        ("ratio", np.float64),
        ("operand", np.float64),
        ("column", np.int64),
        ("kind", np.int64),
        ("last_left", np.int64),  # The highest rank that a threshold sends down branch 0.
        ("first_right", np.int64),  # The node's next rank, until `operand` is set; or -1.
        ("missing", np.int64),  # -1 where the node has no missing value to learn from.
    ],
    align=True,
)

_CACHE_LINE = 64
_WHOLE = np.arange(1, 1 << 12, dtype=np.float64)
_X_LOG_X = np.append(0.0, _WHOLE * np.log2(_WHOLE))


class CurrentNode(NamedTuple):
    """The node being split."""

    seed: int
    n_rows: int
    n_outputs: int
    width: int  # Slots in use, renumbered from 0. With one, a faster scan applies.
    weight: float  # Of all items.
    impurity: float  # Times the rows' weight, so in the units of a gain.
    tolerance: float  # Gains closer than this tie.
    min_side: float  # The least weight of items that a branch may get.


class Scratch(NamedTuple):
    """It is flat because the growth loop measured 7% slower with these groups as nested records."""

    # The nodes that are still to be split.
    rows: np.ndarray  # uint32; a node owns rows[start:stop] and weights[start:stop]
    weights: np.ndarray  # float64
    pending: np.ndarray  # PENDING
    branch_starts: np.ndarray  # int64; after a partition, branch `b` owns from [b] to [b + 1]
    branch_ends: np.ndarray  # int64; how far each branch has been filled
    branch_weights: np.ndarray  # float64
    # A column of categories.
    category_sums: np.ndarray  # float64 (MAX_BRANCHES + 1, n_slots + 3); see category_splits.py
    category_starts: np.ndarray  # int64; where each category's entries start
    category_order: np.ndarray  # int64; the order whose cuts are tried
    direction: np.ndarray  # float64 (n_slots,); the first principal component
    with_missing: np.ndarray  # float64 (n_slots,); a category's amounts plus the missing values'
    # The node being split.
    place_of_row: np.ndarray  # uint32; valid only for the node's rows
    items: np.ndarray  # ITEM
    item_slot: np.ndarray  # uint32
    item_rows: np.ndarray  # uint32; how many rows an item stands for
    first_cell: int
    row_amounts: np.ndarray  # float64 (n_sampled, n_outputs); for several numeric targets
    totals: np.ndarray  # float64; the node's amount in each slot in use
    saved_totals: np.ndarray  # float64; the same, while C4.5 leaves missing values out of `totals`
    all_slots: np.ndarray  # uint16; 0, 1, ...
    class_weight: np.ndarray  # float64 (4 * n_slots,); zero between nodes
    local_slot: np.ndarray  # uint32 (n_slots,)
    # The column being tried.
    keys: np.ndarray  # uint32; its ranks for the node's rows
    entries: np.ndarray  # int64
    spare: np.ndarray  # int64; a second buffer of entries
    radix_buckets: np.ndarray  # uint32
    left_sums: np.ndarray  # float64 (n_slots,); running sums of a scan
    entropy_terms: np.ndarray  # float64 (n_slots,)
    x_log_x: np.ndarray  # float64; x * log2(x) for small whole x
    # The columns being tried side by side; see small_nodes.py.
    lane_columns: np.ndarray  # int64 (LANES,)
    lane_keys: np.ndarray  # int64 (MAX_ROWS_IN_LANES, LANES)
    lane_sums: np.ndarray  # float64 (MAX_ROWS_IN_LANES, LANES); running sums of each class
    lane_cells: np.ndarray  # ITEM (MAX_BRANCHES * LANES,); sums of each category, zero between uses
    # The choice among columns.
    column_order: np.ndarray  # uint32; 0, 1, ... between nodes
    swaps: np.ndarray  # uint32; what drawing columns has changed in `column_order`
    splits: np.ndarray  # SPLIT; the best one first, then one for each column
    top_gains: np.ndarray  # float64; the highest priorities of the splits so far, falling


def _aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """A vector that straddles two cache lines costs twice as much."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def allocate(
    n_rows: int, n_sampled: int, n_columns: int, n_outputs: int, n_slots: int, room: int
) -> Scratch:
    """`room` scales the stacks, whose need is known only once a tree has been grown."""
    first_cell = n_sampled * n_outputs
    n_items = first_cell + max(min(4 * first_cell + 256, MAX_CELLS), n_slots)
    return Scratch(
        rows=np.empty(2 * n_sampled * room + 1, np.uint32),
        weights=np.empty(2 * n_sampled * room + 1),
        pending=np.empty(512 * room, PENDING),
        branch_starts=np.empty(MAX_BRANCHES + 2, np.int64),
        branch_ends=np.empty(MAX_BRANCHES + 2, np.int64),
        branch_weights=np.empty(MAX_BRANCHES + 1),
        category_sums=np.empty((MAX_BRANCHES + 1, n_slots + 3)),
        category_starts=np.empty(MAX_BRANCHES + 2, np.int64),
        category_order=np.empty(MAX_BRANCHES + 2, np.int64),
        direction=np.empty(n_slots),
        with_missing=np.empty(n_slots),
        keys=_aligned((n_sampled + VECTOR_KEYS,), np.uint32),
        place_of_row=np.zeros(n_rows, np.uint32),
        items=np.empty(n_items, ITEM),
        item_slot=np.zeros(n_items, np.uint32),
        item_rows=np.zeros(n_items, np.uint32),
        first_cell=first_cell,
        row_amounts=np.empty((n_sampled * (n_outputs > 1), n_outputs)),
        entries=np.empty(n_items + 1, np.int64),
        spare=np.empty(n_items + 1, np.int64),
        radix_buckets=np.empty(2 << MAX_RADIX_BITS, np.uint32),
        totals=np.empty(n_slots),
        saved_totals=np.empty(n_slots),
        left_sums=np.empty(n_slots),
        entropy_terms=np.empty(n_slots),
        all_slots=np.arange(n_slots, dtype=np.uint16),
        class_weight=np.zeros(4 * n_slots),
        local_slot=np.empty(n_slots, np.uint32),
        lane_columns=np.zeros(LANES, np.int64),
        lane_keys=_aligned((MAX_ROWS_IN_LANES, LANES), np.int64),
        lane_sums=_aligned((MAX_ROWS_IN_LANES, LANES), np.float64),
        lane_cells=np.zeros(MAX_BRANCHES * LANES, ITEM),
        column_order=np.arange(n_columns, dtype=np.uint32),
        swaps=np.empty(n_columns, np.uint32),
        splits=np.empty(n_columns + 1, SPLIT),
        top_gains=np.empty(MAX_TOP_GAINS),
        x_log_x=_X_LOG_X,
    )
