"""Finished trees in one compact table, and predictions from it. A single tree is a forest of one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from treefold.core.coding import Coding, code_nodes, code_rows
from treefold.core.compiling import kernel, signed
from treefold.core.nodes import (
    LEAF,
    NODE,
    SHARED,
    SUBSET,
    Tree,
    impurity_decrease,
    make_leaf,
    n_branches,
)
from treefold.core.threads import blocks, ordered_map
from treefold.core.voting import add_leaf_votes, harden, vote, vote_sharing
from treefold.core.walking import LANES, Inputs, as_inputs, find_leaves, new_lanes

_BLOCK_BYTES_PER_NODE, _MAX_BLOCK_BYTES = 1024, 6 << 20
_WALKS_PER_CODED_NODE = 6
_JOINED = (
    "roots",
    "nodes",
    "weight",
    "impurity",
    "value_start",
    "slots",
    "values",
    "decreases",
    "depths",
)


@dataclass(frozen=True, eq=False)
class Forest:
    """Each tree's nodes lie together, level by level. Only leaves have values."""

    roots: np.ndarray  # uint32 (n_trees,)
    nodes: np.ndarray  # NODE; `child` counts from the start of the table
    weight: np.ndarray  # float32 (n_nodes,): the training weight that reached each node
    impurity: np.ndarray  # float32 (n_nodes,)
    value_start: np.ndarray  # uint32 (n_nodes + 1,): a node's range in `slots` and `values`
    slots: np.ndarray  # uint16
    values: np.ndarray  # float64: class shares or target means
    decreases: np.ndarray  # float64 (n_trees, n_columns): impurity removed by each column
    depths: np.ndarray  # uint32 (n_trees,)
    slot_start: np.ndarray  # int64 (n_outputs + 1,)
    is_category: np.ndarray  # bool (n_columns,)
    hard_voting: bool

    def to_arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self.to_arrays()  # Without what predicting has derived.

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.nodes["kind"] == LEAF))

    @property
    def n_bytes(self) -> int:
        """With the most that predicting derives: hard votes, and coded nodes with their thresholds."""
        stored = sum(getattr(array, "nbytes", 0) for array in self.to_arrays().values())
        return stored + self.hard_voting * self.values.nbytes + self.nodes.nbytes

    @cached_property
    def shares_rows(self) -> bool:
        return bool((self.nodes["missing"] == SHARED).any())

    @cached_property
    def votes(self) -> np.ndarray:
        """What each entry of `values` adds to a prediction."""
        if not self.hard_voting:
            return self.values
        votes = np.empty_like(self.values)
        bounds = self.value_start
        harden(bounds[:-1], bounds[1:], self.slots, self.values, self.slot_start, votes)
        return votes

    @cached_property
    def _richest_kind(self) -> int:
        return int(self.nodes["kind"].max())

    def importances(self) -> np.ndarray:
        """Each column's share of the impurity removed, averaged over the trees that split."""
        totals = self.decreases.sum(axis=1, keepdims=True)
        shares = (self.decreases / np.where(totals > 0, totals, 1)).sum(axis=0)
        return shares / (shares.sum() or 1)

    def leaves(self, tree: int, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        return find_leaves(self.nodes, int(self.roots[tree]), self._richest_kind, inputs, rows)

    def add_votes(self, leaves: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
        rows = rows.astype(np.uint32, copy=False)
        add_leaf_votes(self.value_start, self.slots, self.votes, leaves, rows, totals)

    def predict(self, matrix: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Class shares or target means (n_rows, n_slots).

        `matrix` holds finite numbers, the codes of known categories, and NaN for what is missing.
        """
        if matrix.shape[1] != len(self.is_category):
            raise ValueError(f"Expected {len(self.is_category)} columns, not {matrix.shape[1]}.")
        means = np.zeros((len(matrix), self.slot_start[-1]))
        if len(matrix) == 1:
            self._predict_block(matrix, means, None)
            return means
        coding = self._coding if self._is_worth_coding(len(matrix)) else None

        def predict_block(rows: range) -> None:
            some = slice(rows.start, rows.stop)
            self._predict_block(matrix[some], means[some], coding)

        row_bytes = matrix.shape[1] * (4 if coding else matrix.itemsize)
        size = self._block_size(len(matrix), row_bytes, n_threads)
        for _ in ordered_map(predict_block, blocks(len(matrix), size), n_threads):
            pass
        return means

    @cached_property
    def _coding(self) -> Coding | None:
        return code_nodes(self.nodes, len(self.is_category))

    def _is_worth_coding(self, n_rows: int) -> bool:
        """Once the rows so far would have repaid it. Coding a cell costs about what a walk saves."""
        n_trees = len(self.roots)
        if n_rows < LANES or n_trees <= len(self.is_category) or self._richest_kind > SUBSET:
            return False
        vars(self)["_n_walks"] = n_walks = vars(self).get("_n_walks", 0) + n_rows * n_trees
        return n_walks >= _WALKS_PER_CODED_NODE * len(self.nodes)

    def _block_size(self, n_rows: int, row_bytes: int, n_threads: int) -> int:
        """Each block fetches every tree anew, so large trees want large blocks, up to the cache."""
        n_bytes = _BLOCK_BYTES_PER_NODE * len(self.nodes) // len(self.roots)
        largest = max(min(max(n_bytes, 1 << 18), _MAX_BLOCK_BYTES) // row_bytes, 64)
        n_blocks = n_threads * math.ceil(n_rows / largest / n_threads)
        return max(math.ceil(n_rows / max(n_blocks, 1)), 64)

    def _predict_block(self, matrix: np.ndarray, means: np.ndarray, coding: Coding | None) -> None:
        leaf_values = (self.value_start, self.slots, self.votes)
        if self.shares_rows:
            matrix = np.require(matrix, np.float64, ["C", "W"])
            scratch = np.empty((2, len(self.nodes) + 1, 2))
            vote_sharing(self.nodes, self.weight, *leaf_values, matrix, scratch, means)
            return
        nodes, richest = (coding.steps, None) if coding else (self.nodes, self._richest_kind)
        inputs = code_rows(coding, matrix) if coding else as_inputs(matrix)
        lanes, leaves = new_lanes(), np.empty(LANES, np.uint32)
        vote(
            self.roots,
            nodes,
            richest,
            *leaf_values,
            inputs,
            lanes,
            leaves,
            means.ravel(),
            len(means),
        )


def pack(
    tree: Tree,
    stops: np.ndarray,
    slot_start: np.ndarray,
    is_category: np.ndarray,
    hard_voting: bool,
) -> Forest:
    """Keep what a cut leaves of a grown tree."""
    sources = np.empty(len(tree.nodes), np.uint32)
    size, n_values = _list_kept(tree, stops, sources)
    arrays = (
        np.empty(size, NODE),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size + 1, np.uint32),
        np.empty(n_values, np.uint16),
        np.empty(n_values),
        np.zeros((1, len(is_category))),
    )
    depth = _pack(tree, stops, sources, *arrays)
    roots, depths = np.zeros(1, np.uint32), np.array([depth], np.uint32)
    return Forest(roots, *arrays, depths, slot_start, is_category, hard_voting)


def join(parts: Iterable[Forest], n_parts: int) -> Forest:
    """Join forests as they arrive, into arrays that are sized ahead, so that none is held twice."""
    arrays: dict[str, np.ndarray] = {}
    ends = dict.fromkeys(_JOINED, 0)
    for part in parts:
        n_trees, n_nodes, n_values = ends["roots"], ends["nodes"], ends["values"]
        if max(n_nodes + len(part.nodes), n_values + len(part.values)) >= 2**32:
            raise ValueError("A forest holds at most 2^32 nodes; use fewer or smaller trees.")
        for name in _JOINED:
            added = getattr(part, name)
            start = n_nodes if name == "value_start" else ends[name]
            stop = ends[name] = start + len(added)
            if name not in arrays:  # Pages that are never written take no memory.
                arrays[name] = np.empty((stop * n_parts * 5 // 4, *added.shape[1:]), added.dtype)
            if stop > len(arrays[name]):
                arrays[name].resize((stop, *added.shape[1:]), refcheck=False)
            # NumPy copies records field by field, and plain bytes many times faster.
            arrays[name][start:stop].view(np.uint8)[...] = added.view(np.uint8)
        arrays["roots"][n_trees : ends["roots"]] += n_nodes
        arrays["nodes"]["child"][n_nodes : ends["nodes"]] += n_nodes
        arrays["value_start"][n_nodes : ends["value_start"]] += n_values
    for name, array in arrays.items():
        array.resize((ends[name], *array.shape[1:]), refcheck=False)
    return replace(part, **arrays)  # type: ignore[arg-type]


@kernel
def _list_kept(tree: Tree, stops: np.ndarray, sources: np.ndarray) -> tuple[int, int]:
    sources[0] = 0
    position, size, n_values = 0, 1, 0
    while position < size:
        source = sources[position]
        node = tree.nodes[source]
        if node.kind != LEAF and stops[node.child] == node.child:
            for child in range(node.child, node.child + n_branches(node)):
                sources[size] = child
                size += 1
        else:
            n_values += signed(tree.facts[source].value_stop - tree.facts[source].value_start)
        position += 1
    return size, n_values


@kernel
def _pack(
    tree: Tree,
    stops: np.ndarray,
    sources: np.ndarray,
    nodes: np.ndarray,
    weight: np.ndarray,
    impurity: np.ndarray,
    value_start: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    decreases: np.ndarray,
) -> int:
    """Give the tree's depth."""
    next_child, n_values = 1, 0
    depth, level_stop = 0, 1
    for position in range(len(nodes)):
        if position == level_stop:
            depth, level_stop = depth + 1, next_child
        source = sources[position]
        node, facts = tree.nodes[source], tree.facts[source]
        weight[position], impurity[position] = facts.weight, facts.impurity
        value_start[position] = n_values
        if node.kind != LEAF and stops[node.child] == node.child:
            nodes[position] = node
            nodes[position].child = next_child
            next_child += n_branches(node)
            decreases[0, node.column] += impurity_decrease(tree, signed(source))
        else:
            make_leaf(nodes[position], position)
            for entry in range(facts.value_start, facts.value_stop):
                slots[n_values], values[n_values] = tree.slots[entry], tree.values[entry]
                n_values += 1
    value_start[len(nodes)] = n_values
    return depth
