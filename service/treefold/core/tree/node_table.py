"""Finished trees in one compact table."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treefold.core.tree.hard_votes import to_hard_votes
from treefold.core.tree.nodes import (
    LEAF,
    SHARED,
)


class LeafValues(NamedTuple):
    """Node `n` adds `values[start[n] : start[n + 1]]` to the same range of `slots`."""

    start: np.ndarray
    slots: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Each tree's nodes lie together, level by level. Only leaves have values."""

    roots: np.ndarray  # uint32 (n_trees,)
    nodes: np.ndarray  # NODE; `child` counts from the start of the table
    weight: np.ndarray  # float32 (n_nodes,): the training weight that reached each node
    impurity: np.ndarray  # float32 (n_nodes,); in a boosted tree, the gain of the node's split
    value_start: np.ndarray  # uint32 (n_nodes + 1,): a node's range in `slots` and `values`
    slots: np.ndarray  # uint16
    values: np.ndarray  # float64: class shares, target means or boosting's steps
    decreases: np.ndarray  # float64 (n_trees, n_columns): impurity removed; no columns if boosted
    depths: np.ndarray  # uint32 (n_trees,)
    slot_start: np.ndarray  # int64 (n_outputs + 1,)
    is_category: np.ndarray  # bool (n_columns,)
    hard_voting: bool

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    @property
    def n_slots(self) -> int:
        return int(self.slot_start[-1])

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.nodes["kind"] == LEAF))

    @property
    def n_bytes(self) -> int:
        """With the most that predicting derives: hard votes, and coded nodes with their thresholds."""
        stored = sum(getattr(getattr(self, each.name), "nbytes", 0) for each in fields(self))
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
        to_hard_votes(bounds[:-1], bounds[1:], self.slots, self.values, self.slot_start, votes)
        return votes

    @cached_property
    def leaf_values(self) -> LeafValues:
        return LeafValues(self.value_start, self.slots, self.votes)

    @cached_property
    def max_node_kind(self) -> int:
        return int(self.nodes["kind"].max())

    def prefix(self, n_trees: int) -> "NodeTable":
        """The first trees."""
        if n_trees >= self.n_trees:
            return self
        n_nodes = int(self.roots[n_trees])
        lengths = {
            **dict.fromkeys(("roots", "decreases", "depths"), n_trees),
            **dict.fromkeys(("nodes", "weight", "impurity"), n_nodes),
            **dict.fromkeys(("slots", "values"), int(self.value_start[n_nodes])),
            "value_start": n_nodes + 1,
        }
        return replace(
            self, **{name: getattr(self, name)[:n].copy() for name, n in lengths.items()}
        )

    def with_every_slot(self) -> "NodeTable":
        """The same answers, with a zero wherever a leaf has no value for a slot."""
        is_leaf = self.nodes["kind"] == LEAF
        values = np.zeros((self.n_leaves, self.n_slots))
        owners = np.repeat(np.arange(len(values)), np.diff(self.value_start)[is_leaf])
        values[owners, self.slots] = self.values
        return replace(
            self,
            value_start=(np.append(0, is_leaf.cumsum()) * self.n_slots).astype(np.uint32),
            slots=np.tile(np.arange(self.n_slots, dtype=np.uint16), len(values)),
            values=values.ravel(),
        )

    def importances(self) -> np.ndarray:
        """Each column's share of the impurity removed, averaged over the trees that split.

        Boosted trees gain less and less, so for them it is the share of the total gain.
        """
        if not self.decreases.size:
            gains = np.bincount(self.nodes["column"], self.impurity, len(self.is_category))
            return gains / (gains.sum() or 1)
        totals = self.decreases.sum(axis=1, keepdims=True)
        shares = (self.decreases / np.where(totals > 0, totals, 1)).sum(axis=0)
        return shares / (shares.sum() or 1)
