"""Sum the leaves that rows reach, in blocks and by the quickest walk for the batch's size."""

import math
import threading
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from treefold.core.data.category_means import look_up_categories
from treefold.core.jit.threads import blocks, ordered_map
from treefold.core.predict.leaf_masks import LeafMasks, as_leaf_masks, sum_masked_leaves
from treefold.core.predict.rank_coded import Coding, code_nodes, code_rows
from treefold.core.predict.small_trees import SmallTrees, as_small_trees, sum_small_trees
from treefold.core.predict.sum_coded import FEW_ROWS, sum_coded_leaves, sum_few_coded_rows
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
# The caller of a few rows must not wait long for the coding, and their values cost more to convert.
_MOST_NODES_CODED_FOR_ROWS, _TREES_PER_COLUMN = 1 << 18, 4

_Prepared = LeafMasks | SmallTrees | Coding | None


class _Scratch(threading.local):
    """Each thread keeps its own, since allocating it takes longer than predicting a row."""

    def __init__(self) -> None:
        self.arrays = new_lanes(), np.empty(LANES, np.uint32)


_scratch = _Scratch()


class Predictor:
    def __init__(self, trees: NodeTable, category_values: Mapping[int, np.ndarray]) -> None:
        self._trees, self._category_values = trees, category_values
        self._walked = WalkedTrees(trees.roots, trees.nodes, *trees.leaf_values)
        self._n_walks = 0
        self._has_binary_splits = trees.max_node_kind <= SUBSET and not trees.shares_rows
        self.coding: Coding | None = None
        self._has_tried_coding = False

    @cached_property
    def small_trees(self) -> SmallTrees | None:
        return as_small_trees(self._trees)

    @cached_property
    def leaf_masks(self) -> LeafMasks | None:
        return self.small_trees and as_leaf_masks(self.small_trees, self._trees.n_slots)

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
        coding = self._coding_for(len(matrix), n_threads)
        if 0 < len(matrix) <= FEW_ROWS:
            finish(self._sum_block(matrix, sums, coding))
            return sums

        def predict_block(rows: range) -> None:
            some = slice(rows.start, rows.stop)
            finish(self._sum_block(matrix[some], sums[some], coding))

        row_bytes = matrix.shape[1] * (4 if coding else matrix.itemsize)
        size = self._block_size(len(matrix), row_bytes, n_threads)
        for _ in ordered_map(predict_block, blocks(len(matrix), size), n_threads):
            pass
        return sums

    def _coding_for(self, n_rows: int, n_threads: int) -> _Prepared:
        if not self._pays_to_code(n_rows):
            return None
        self._n_walks += n_rows * self._trees.n_trees
        if self._n_walks < _WALKS_PER_CODED_NODE * len(self._trees.nodes):
            return None  # The rows so far would not have paid for converting the thresholds.
        if for_small_trees := self.small_trees if n_rows >= LANES else self.leaf_masks:
            return for_small_trees
        if FEW_ROWS < n_rows < LANES:
            return None  # Too many for one coded walk to be quicker, and too few for the other.
        if not self._has_tried_coding:
            self.coding, self._has_tried_coding = code_nodes(self._trees, n_threads), True
        return self.coding

    def _pays_to_code(self, n_rows: int) -> bool:
        """Converting one input value costs about half of what coding saves in one tree."""
        trees, n_columns = self._trees, len(self._trees.is_category)
        if not self._has_binary_splits:
            return False
        if n_rows >= LANES:
            return _COLUMNS_PER_TREE * trees.n_trees > n_columns
        is_quick = len(trees.nodes) <= _MOST_NODES_CODED_FOR_ROWS
        return is_quick and trees.n_trees >= _TREES_PER_COLUMN * n_columns

    def _block_size(self, n_rows: int, row_bytes: int, n_threads: int) -> int:
        """Each block fetches every tree anew, so large trees want large blocks, up to the cache."""
        n_bytes = _BLOCK_BYTES_PER_NODE * len(self._trees.nodes) // self._trees.n_trees
        largest = max(min(max(n_bytes, 1 << 18), _MAX_BLOCK_BYTES) // row_bytes, 64)
        n_blocks = n_threads * math.ceil(n_rows / largest / n_threads)
        return max(math.ceil(n_rows / max(n_blocks, 1)), 64)

    def _sum_block(self, matrix: np.ndarray, sums: np.ndarray, coding: _Prepared) -> np.ndarray:
        trees, matrix = self._trees, look_up_categories(matrix, self._category_values)
        if trees.shares_rows:
            matrix = np.require(matrix, np.float64, ["C", "W"])
            shared = new_shared_walk(len(trees.nodes))
            sum_shared_leaves(trees.nodes, trees.weight, trees.leaf_values, matrix, shared, sums)
            return sums
        walked, kind = self._walked, trees.max_node_kind
        if isinstance(coding, LeafMasks):
            sum_masked_leaves(coding, matrix, sums)
        elif isinstance(coding, SmallTrees):
            sum_small_trees(coding, matrix, sums)
        elif coding:
            add_up = sum_few_coded_rows if len(matrix) <= FEW_ROWS else sum_coded_leaves
            coded = WalkedTrees(walked.roots, coding.steps, *trees.leaf_values)
            add_up(coded, coding.usual_depths, code_rows(coding, matrix), *_scratch.arrays, sums)
        else:
            sum_leaves(walked, kind, walk_inputs(matrix), *_scratch.arrays, sums)
        return sums
