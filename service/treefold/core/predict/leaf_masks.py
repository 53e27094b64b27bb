"""Predict a few rows with many small trees, by ruling out leaves instead of walking to one.

Each leaf is a bit. For each value of each column, a line of bits says which leaves a row with that
value can still reach. The AND of a row's lines leaves one bit in each tree. This is the idea of
QuickScorer, with the lines worked out ahead.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from treefold.core.data.binary_search import search_onward
from treefold.core.jit.kernel import kernel, signed, unsigned
from treefold.core.predict.small_trees import MISSING, SmallTrees, pass_down, u8
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF

_WORD_BITS, _MOST_LINES_PER_COLUMN = 64, 256
# Past the first, reading a row's lines takes as long as the walk. The second bounds the time to
# build them, and the memory.
_MOST_BITS_READ_PER_TREE, _MOST_BYTES = 2048, 8 << 20
_trailing_zeros: Any = numbers.trailing_zeros


class LeafMasks(NamedTuple):
    lines: np.ndarray  # uint64 (n_lines, n_words); each column's last is for a missing value
    first_lines: np.ndarray  # int64 (n_columns + 1,); a column that no node tests has none
    thresholds: np.ndarray  # as in SmallTrees
    values: np.ndarray  # float64 (n_trees, bits for each tree), with the trees in order of slot
    first_trees: np.ndarray  # int64 (n_slots + 1,)


def _bits_per_tree(bounds: np.ndarray) -> int:
    """A power of two, so that no tree lies across two words."""
    return 1 << (int(np.diff(bounds).max()) // 2).bit_length()


def most_mask_bytes(trees: NodeTable) -> int:
    width = _bits_per_tree(np.append(trees.roots, len(trees.nodes)))
    n_bits = len(trees.is_category) * _MOST_LINES_PER_COLUMN * trees.n_trees * width
    return 0 if width > _WORD_BITS else min(n_bits // 8, _MOST_BYTES)


def as_leaf_masks(trees: SmallTrees, n_slots: int) -> LeafMasks | None:
    """None if the trees have too many leaves, or test too many columns or thresholds."""
    n_trees, width = len(trees.slots), _bits_per_tree(trees.roots)
    first_lines = np.append(0, np.cumsum(trees.n_thresholds + (trees.n_thresholds > 0)))
    shape = first_lines[-1], -(-n_trees * width // _WORD_BITS)
    if (
        width > _WORD_BITS
        or np.count_nonzero(trees.n_thresholds) * width > _MOST_BITS_READ_PER_TREE
        or 8 * shape[0] * shape[1] > _MOST_BYTES
    ):
        return None
    order = np.argsort(trees.slots, kind="stable")
    first_trees = np.searchsorted(trees.slots[order], np.arange(n_slots + 1))
    lines, values = np.full(shape, ~unsigned(0)), np.zeros((n_trees, width))
    masks = LeafMasks(lines, first_lines, trees.thresholds, values, first_trees)
    codes, places = np.arange(MISSING + 1, dtype=u8), np.empty(MISSING + 1, u8)
    _rule_out(trees, order, masks, codes, places, np.empty(2 * width, np.uint64))
    return masks


@kernel
def _rule_out(
    trees: SmallTrees,
    order: np.ndarray,
    masks: LeafMasks,
    codes: np.ndarray,
    places: np.ndarray,
    below: np.ndarray,
) -> None:
    """`codes` holds every byte. `below` is scratch for the leaves under each node of one tree."""
    for position, tree in enumerate(order):
        word, bit = divmod(position * masks.values.shape[1], _WORD_BITS)
        root, n_leaves = trees.roots[tree], 0
        for node in range(trees.roots[tree + 1] - root - 1, -1, -1):
            test = trees.tests[root + node]
            if test.kind == LEAF:
                below[node] = unsigned(1) << unsigned(bit + n_leaves)
                masks.values[position, n_leaves] = trees.values[root + node]
                n_leaves += 1
                continue
            below[node], places[:] = below[test.child] | below[test.child + 1], node
            pass_down(test, u8(node), codes, places)
            first, n_known = masks.first_lines[test.column], trees.n_thresholds[test.column]
            for code in range(n_known + 1):
                taken = below[places[code if code < n_known else MISSING]]
                masks.lines[first + code, word] &= ~(below[node] ^ taken)


def sum_masked_leaves(masks: LeafMasks, matrix: np.ndarray, sums: np.ndarray) -> None:
    scratch = np.empty(masks.lines.shape[1] + 1, np.uint64)
    _sum_masked_leaves(*masks, np.array(matrix, np.float64, order="C"), scratch, sums)


@kernel
def _sum_masked_leaves(
    lines: np.ndarray,
    first_lines: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    first_trees: np.ndarray,
    matrix: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    found, left, width = scratch[:1], scratch[1:], unsigned(values.shape[1])
    for row in range(len(matrix)):
        left[:] = ~unsigned(0)
        for column in range(matrix.shape[1]):
            first, n_known = first_lines[column], first_lines[column + 1] - first_lines[column] - 1
            if n_known > 0:
                value, found[0] = matrix[row, column : column + 1], 0
                search_onward(thresholds[column], value, n_known, found)
                line = lines[first + (n_known if np.isnan(value[0]) else signed(found[0]))]
                for word in range(len(left)):
                    left[word] &= line[word]
        for slot in range(sums.shape[1]):
            total = 0.0
            for tree in range(unsigned(first_trees[slot]), unsigned(first_trees[slot + 1])):
                word, bit = divmod(tree * width, unsigned(_WORD_BITS))
                total += values[tree, _trailing_zeros(left[word] >> bit)]
            sums[row, slot] = total
