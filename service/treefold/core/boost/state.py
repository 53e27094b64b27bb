"""The records and arrays that boosting kernels share."""

from typing import NamedTuple

import numpy as np

from treefold.core.boost.binning import Bins
from treefold.core.grow.params import UNLIMITED

# Gradients, hessians and weights are rounded to whole numbers whose sums fit in 31 bits. Sums are
# then exact, so neither the order of the rows nor the number of threads can change a tree.
SUMS = np.dtype([(name, np.int32) for name in ("gradient", "hessian", "count", "weight")])
SUM_LIMIT = 2.0**30
# Floats are summed in blocks of this many rows, and a block is never divided between threads.
BLOCK_ROWS = 512

BEST_CELL = np.dtype(
    [
        ("gain", np.float64),  # In the units of rounded sums. 0 where no split is allowed.
        ("cell", np.int64),
        ("subset", np.int64),  # For categories, a bit for each bin of one side.
        ("padding", np.int64, 5),  # Threads write neighbouring records.
    ]
)
BOOST_NODE = np.dtype(
    [
        *((name, np.int64) for name in ("child", "depth", "histogram", "seed")),
        # As in the node table, but a threshold is the last bin of branch 0.
        *((name, np.int64) for name in ("column", "operand", "missing")),
        *((name, np.float64) for name in ("gain", "low", "high")),  # Its value lies in [low, high].
        ("step", np.float64),
    ]
)
COMMAND = np.dtype(
    [
        *((name, np.int64) for name in ("phase", "output", "seed", "n_nodes", "n_partials")),
        *((name, np.int64) for name in ("parent", "smaller", "larger")),  # -1 where there is none.
        *((name, np.float64) for name in ("gradient_scale", "hessian_scale")),
        *((name, np.float64) for name in ("l2", "min_hessian", "step_unit")),
    ]
)


class BoostParams(NamedTuple):
    loss: int = 0  # One of those in losses.py.
    quantile: float = 0.5
    learning_rate: float = 0.1
    max_leaves: int = 31
    max_depth: int = UNLIMITED
    min_samples_leaf: int = 20
    l2: float = 0.0
    subsample: float = 1.0
    max_features: float = 1.0
    random_thresholds: bool = False
    is_monotonic: bool = False
    seed: int = 0


class BoostRows(NamedTuple):
    """Training rows come first, and then those that are only scored."""

    target: np.ndarray  # float32: a class's number, or a scaled number
    weight: np.ndarray  # float32, with a mean of 1 over the training rows
    scores: np.ndarray  # float32 (n_outputs, n_rows): the sum so far, before the link
    probabilities: np.ndarray  # float32 (n_outputs, n_training_rows), for three or more classes
    gradient: np.ndarray  # float32 (n_training_rows,)
    hessian: np.ndarray  # float32 (n_training_rows,)
    rounded: np.ndarray  # SUMS (n_training_rows,)
    block_sums: np.ndarray  # float64 (n_blocks, 3): of |gradient|, hessian and |residual|


class Shards(NamedTuple):
    """Each thread has a shard of the rows, and a share of the columns to scan.

    A node's *active* rows shape the tree. Its *passive* ones, which were not sampled or are only
    scored, just follow the splits.
    """

    training_bounds: np.ndarray  # int64 (n_shards + 1,)
    scored_bounds: np.ndarray  # int64 (n_shards + 1,)
    column_bounds: np.ndarray  # int64 (n_shards + 1,)
    rows: np.ndarray  # uint32 (n_shards, room)
    spare: np.ndarray  # uint32 (n_shards, room)
    spans: np.ndarray  # int64 (n_shards, n_nodes, 4): start and stop of active, then passive, rows
    partials: np.ndarray  # SUMS (n_shards, n_cells): the histogram of a shard's rows
    splits: np.ndarray  # BEST_CELL (n_shards, 2): the best for the smaller child and for the larger
    order: np.ndarray  # float64 (n_shards, 2, 40): a column's categories, and what they sort by
    signals: np.ndarray  # int64; see team.py


class Growing(NamedTuple):
    """The tree that is being grown. Children are adjacent, and follow their parent."""

    nodes: np.ndarray  # BOOST_NODE
    sums: np.ndarray  # SUMS, by node
    chosen_sums: np.ndarray  # SUMS, by node: those of branch 0 of its best split
    histograms: np.ndarray  # SUMS (max_leaves, n_cells)
    gains: np.ndarray  # float32 (n_cells,)
    branch_of_bin: np.ndarray  # uint8 (256,), for the split that is being made
    command: np.ndarray  # COMMAND (1,)


class Fit(NamedTuple):
    params: BoostParams
    bins: Bins
    rows: BoostRows
    shards: Shards
    tree: Growing
