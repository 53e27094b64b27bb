"""The rules of one growth and the memory it works in.

A node's rows become *items*: one per row and target, each a weight and an amount in a slot. Items
from `first_cell` on are sums of those. An *entry* is `key << 32 | item`; a column is tallied into
entries in key order, and every kind of split is scored from them.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.nodes import MAX_BRANCHES
from treefold.core.vectors import LANES

GINI, ENTROPY, SQUARED_ERROR = range(3)
BEST_SPLITS, RANDOM_SPLITS, GAIN_RATIO_SPLITS = range(3)
UNLIMITED = 2**31 - 1

MAX_RADIX_BITS = 11
MAX_CELLS = 1 << 16
MAX_LEADERS = 1 << 10

ITEM = np.dtype([("weight", np.float64), ("amount", np.float64)], align=True)
PENDING = np.dtype(
    [(name, np.int64) for name in ("node", "parent", "start", "stop", "top", "seed", "constant")]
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
        (
            "first_right",
            np.int64,
        ),  # The next rank at the node, until `operand` has been set; or -1.
        ("missing", np.int64),  # -1 where the node has no missing value to learn from.
    ],
    align=True,
)

_WHOLE = np.arange(1, 1 << 12, dtype=np.float64)
_X_LOG_X = np.append(0.0, _WHOLE * np.log2(_WHOLE))


class Rules(NamedTuple):
    criterion: int = GINI
    splitter: int = BEST_SPLITS
    multiway: bool = False
    max_features: int = UNLIMITED
    shuffle_columns: bool = False  # Otherwise ties go to the first column.
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_samples_split: int = 2
    max_depth: int = UNLIMITED
    min_impurity_decrease: float = 0.0
    n_leaders: int = 0  # If set, splits that cannot be among this many best-first ones may be left.


class Summary(NamedTuple):
    """The node being split."""

    n_rows: int
    n_outputs: int
    width: int  # Slots in use, renumbered from 0. With one, a faster sweep applies.
    weight: float  # Of all items.
    impurity: float  # Times the rows' weight, so in the units of a gain.
    tolerance: float  # Gains closer than this tie.
    min_side: float  # The least weight of items that a branch may get.


class Workspace(NamedTuple):
    rows: np.ndarray  # uint32; a node owns rows[start:stop] and weights[start:stop]
    weights: np.ndarray  # float64
    pending: np.ndarray  # PENDING; the stack of nodes still to visit
    keys: np.ndarray  # uint32; one column's ranks for the node's rows
    place_of_row: np.ndarray  # uint32; valid only for the node's rows
    items: np.ndarray  # ITEM
    item_slot: np.ndarray  # uint32
    item_rows: np.ndarray  # uint32; how many rows an item stands for
    first_cell: int
    lines: np.ndarray  # float64 (n_sampled, n_outputs); several numbers' amounts, row by row
    entries: np.ndarray  # int64
    spare: np.ndarray  # int64
    buckets: np.ndarray  # uint32
    totals: np.ndarray  # float64; the node's amount in each slot in use
    sides: np.ndarray  # float64 (4, n_slots); running sums of a sweep
    class_weight: np.ndarray  # float64 (n_slots,); zero between nodes
    local_slot: np.ndarray  # uint32 (n_slots,)
    levels: np.ndarray  # float64 (MAX_BRANCHES + 1, n_slots + 3); sums by category
    level_order: np.ndarray  # int64 (2, MAX_BRANCHES + 2)
    column_order: np.ndarray  # uint32; 0, 1, ... between nodes
    swaps: np.ndarray  # uint32
    splits: np.ndarray  # SPLIT; the best one first, then one for each column
    leaders: np.ndarray  # float64; the highest priorities of the splits so far, falling
    x_log_x: np.ndarray  # float64; x * log2(x) for small whole x


def _aligned(n_keys: int) -> np.ndarray:
    """A vector that straddles two cache lines costs twice as much."""
    keys = np.empty(n_keys + LANES, np.uint32)
    return keys[-keys.ctypes.data // keys.itemsize % LANES :]


def allocate(
    n_rows: int, n_sampled: int, n_columns: int, n_outputs: int, n_slots: int, room: int
) -> Workspace:
    """`room` scales the stacks, whose need is known only once a tree has been grown."""
    first_cell = n_sampled * n_outputs
    n_items = first_cell + max(min(4 * first_cell + 256, MAX_CELLS), n_slots)
    item_rows = np.zeros(n_items, np.uint32)
    return Workspace(
        rows=np.empty(2 * n_sampled * room + 1, np.uint32),
        weights=np.empty(2 * n_sampled * room + 1),
        pending=np.empty(512 * room, PENDING),
        keys=_aligned(n_sampled + LANES),
        place_of_row=np.zeros(n_rows, np.uint32),
        items=np.empty(n_items, ITEM),
        item_slot=np.zeros(n_items, np.uint32),
        item_rows=item_rows,
        first_cell=first_cell,
        lines=np.empty((n_sampled * (n_outputs > 1), n_outputs)),
        entries=np.empty(n_items + 1, np.int64),
        spare=np.empty(n_items + 1, np.int64),
        buckets=np.empty(2 << MAX_RADIX_BITS, np.uint32),
        totals=np.empty(n_slots),
        sides=np.empty((4, n_slots)),
        class_weight=np.zeros(n_slots),
        local_slot=np.empty(n_slots, np.uint32),
        levels=np.empty((MAX_BRANCHES + 1, n_slots + 3)),
        level_order=np.empty((2, MAX_BRANCHES + 2), np.int64),
        column_order=np.arange(n_columns, dtype=np.uint32),
        swaps=np.empty(n_columns, np.uint32),
        splits=np.empty(n_columns + 1, SPLIT),
        leaders=np.empty(MAX_LEADERS),
        x_log_x=_X_LOG_X,
    )
