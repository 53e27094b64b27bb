"""Sum the leaves that rows reach, in blocks and by the quickest walk for the batch's size."""

import math
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from treefold.core.data.category_means import look_up_categories
from treefold.core.jit.threads import blocks, ordered_map
from treefold.core.predict.rank_coded import Coding, code_nodes, code_rows
from treefold.core.predict.small_trees import SmallTrees, as_small_trees, sum_small_trees
from treefold.core.predict.sum_coded import (
    RowScratch,
    new_row_scratch,
    sum_coded_leaves,
    sum_coded_row,
)
from treefold.core.predict.sum_leaves import (
    WalkedTrees,
    add_leaf_values,
    sum_leaves,
    sum_shared_leaves,
)
from treefold.core.predict.walk import (
    LANES,
    WalkInputs,
    find_leaves,
    new_lanes,
    new_shared_walk,
    walk_inputs,
)
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import SUBSET

_BLOCK_BYTES_PER_NODE, _MAX_BLOCK_BYTES = 1024, 6 << 20

_WALKS_PER_CODED_NODE, _COLUMNS_PER_TREE = 2, 2
# A single row's caller must not wait long for the coding, and its values cost more to convert.
_MOST_NODES_CODED_FOR_ROWS, _TREES_PER_COLUMN = 1 << 18, 4


class _Scratch(threading.local):
    """Each thread keeps its own, since allocating it takes longer than predicting a row."""

    def __init__(self) -> None:
        self.arrays = new_lanes(), np.empty(LANES, np.uint32)
        self.for_row: Callable[[int], RowScratch] = lru_cache(64)(new_row_scratch)


_scratch = _Scratch()


class Predictor:
    def __init__(self, trees: NodeTable, category_values: Mapping[int, np.ndarray]) -> None:
        self._trees, self._category_values = trees, category_values
        self._walked = WalkedTrees(trees.roots, trees.nodes, *trees.leaf_values)
        self._n_walks = 0
        self.coding: SmallTrees | Coding | None = None
        self._has_tried_coding = False
        self.row_coding: tuple[WalkedTrees, Coding] | None = None
        n_nodes, n_trees = len(trees.nodes), trees.n_trees
        pays = n_nodes <= _MOST_NODES_CODED_FOR_ROWS and n_trees >= _TREES_PER_COLUMN * len(
            trees.is_category
        )
        self._rows_until_coded = _WALKS_PER_CODED_NODE * n_nodes // n_trees if pays else math.inf

    def leaves(self, tree: int, inputs: WalkInputs, rows: np.ndarray) -> np.ndarray:
        """`inputs` are as the trees see them, with any categories looked up."""
        trees = self._trees
        return find_leaves(trees.nodes, int(trees.roots[tree]), trees.max_node_kind, inputs, rows)

    def add_values(self, leaves: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
        add_leaf_values(self._trees.leaf_values, leaves, rows.astype(np.uint32, copy=False), sums)

    def predict(
        self, matrix: np.ndarray, finish: Callable[[np.ndarray], object], n_threads: int
    ) -> np.ndarray:
        """`finish` turns a block's sums into predictions, in place, while they are in the cache."""
        if matrix.shape[1] != (n_columns := len(self._trees.is_category)):
            raise ValueError(f"Expected {n_columns} columns, not {matrix.shape[1]}.")
        sums = np.zeros((len(matrix), self._trees.n_slots))
        if len(matrix) == 1:
            finish(self._sum_row(matrix, sums))
            return sums
        coding = self._code(n_threads) if self._is_worth_coding(len(matrix)) else None

        def predict_block(rows: range) -> None:
            some = slice(rows.start, rows.stop)
            finish(self._sum_block(matrix[some], sums[some], coding))

        row_bytes = matrix.shape[1] * (4 if coding else matrix.itemsize)
        size = self._block_size(len(matrix), row_bytes, n_threads)
        for _ in ordered_map(predict_block, blocks(len(matrix), size), n_threads):
            pass
        return sums

    def _sum_row(self, matrix: np.ndarray, sums: np.ndarray) -> np.ndarray:
        if self.row_coding is None:
            self._rows_until_coded -= 1
            if self._rows_until_coded <= 0:
                self._rows_until_coded = math.inf
                if self._has_binary_splits and (coding := code_nodes(self._trees, 1)):
                    self.row_coding = self._walked._replace(nodes=coding.steps), coding
            return self._sum_block(matrix, sums, None)
        row = np.array(look_up_categories(matrix, self._category_values).T, np.float64, order="C")
        sum_coded_row(*self.row_coding, row, _scratch.for_row(len(row)), *_scratch.arrays, sums)
        return sums

    @property
    def _has_binary_splits(self) -> bool:
        return self._trees.max_node_kind <= SUBSET and not self._trees.shares_rows

    def _code(self, n_threads: int) -> SmallTrees | Coding | None:
        if not self._has_tried_coding:
            self.coding = as_small_trees(self._trees) or code_nodes(self._trees, n_threads)
            self._has_tried_coding = True
        return self.coding

    def _is_worth_coding(self, n_rows: int) -> bool:
        """True once the rows so far would have paid for converting thresholds to ranks.

        Converting one input value costs about half of what coding saves in one tree.
        """
        trees = self._trees
        if (
            n_rows < LANES
            or _COLUMNS_PER_TREE * trees.n_trees <= len(trees.is_category)
            or not self._has_binary_splits
        ):
            return False
        self._n_walks += n_rows * trees.n_trees
        return self._n_walks >= _WALKS_PER_CODED_NODE * len(trees.nodes)

    def _block_size(self, n_rows: int, row_bytes: int, n_threads: int) -> int:
        """Each block fetches every tree anew, so large trees want large blocks, up to the cache."""
        n_bytes = _BLOCK_BYTES_PER_NODE * len(self._trees.nodes) // self._trees.n_trees
        largest = max(min(max(n_bytes, 1 << 18), _MAX_BLOCK_BYTES) // row_bytes, 64)
        n_blocks = n_threads * math.ceil(n_rows / largest / n_threads)
        return max(math.ceil(n_rows / max(n_blocks, 1)), 64)

    def _sum_block(
        self, matrix: np.ndarray, sums: np.ndarray, coding: SmallTrees | Coding | None
    ) -> np.ndarray:
        trees, matrix = self._trees, look_up_categories(matrix, self._category_values)
        if trees.shares_rows:
            matrix = np.require(matrix, np.float64, ["C", "W"])
            shared = new_shared_walk(len(trees.nodes))
            sum_shared_leaves(trees.nodes, trees.weight, trees.leaf_values, matrix, shared, sums)
            return sums
        walked, kind = self._walked, trees.max_node_kind
        if isinstance(coding, SmallTrees):
            sum_small_trees(coding, matrix, sums)
        elif coding:
            cells, coded = code_rows(coding, matrix), walked._replace(nodes=coding.steps)
            inputs = WalkInputs(cells.ravel(), cells[0].size, False)
            sum_coded_leaves(coded, coding.usual_depths, inputs, *_scratch.arrays, sums)
        else:
            sum_leaves(walked, kind, walk_inputs(matrix), *_scratch.arrays, sums)
        return sums
