"""From a grown tree to a finished one: truncate it, prune it and pack it."""

from collections.abc import Iterable

import numpy as np

from treefold.core.data.folds import hold_out
from treefold.core.prune.error_based import Pessimism, prune_pessimistically
from treefold.core.prune.reduced_error import ValidationRows, prune_on_validation
from treefold.core.prune.truncate import is_unlimited, truncate
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import Tree
from treefold.core.tree.pack import Truncated, pack
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees, limits_of


class Pruner:
    """Serves every learner with one growth key. Trees must be grown on its `rows`."""

    def __init__(
        self, data: TrainingData, learner: ExactTrees, rows: np.ndarray, seed: int
    ) -> None:
        self._data, self.rows = data, rows
        self._validation: ValidationRows | None = None
        if learner.parameters.pruning != "reduced_error":
            return
        given = data.validation
        rows = rows[data.weights[rows] > 0]
        if given is None and len(rows) > 1:
            targets = data.targets
            classes = None if targets.is_regression else targets.classes()[rows]
            parts = hold_out(len(rows), learner.parameters.validation_fraction, seed, classes)
            self.rows, aside = rows[parts.train], rows[parts.test]
            given = ValidationRows(data.matrix[aside], targets.take(aside), data.weights[aside])
        if given is not None:
            self._validation = given._replace(weights=learner.weigh(data, self.rows, given))

    def finish(self, grown: Iterable[Tree], n_trees: int, learner: ExactTrees) -> NodeTable:
        data, limits = self._data, limits_of([learner], len(self.rows))
        pruned = (self._prune(tree, limits, learner) for tree in grown)
        return pack(pruned, n_trees, data.targets.slot_start, data.is_category, learner.hard_voting)

    def _prune(self, grown: Tree, limits: np.ndarray, learner: ExactTrees) -> Truncated:
        tree, data, parameters = grown, self._data, learner.parameters
        [leaf_map] = [_whole(tree)] if is_unlimited(limits) else truncate(tree, limits)
        if parameters.pruning == "error_based" and not learner.skips_pruning:
            sample = learner.population(data, self.rows)
            pessimism = Pessimism.of(parameters.confidence, parameters.subtree_raising)
            tree = prune_pessimistically(
                tree, leaf_map, data.columns, data.targets, sample, pessimism
            )
        elif self._validation is not None and not learner.skips_pruning:
            tree = prune_on_validation(tree, leaf_map, self._validation)
        if tree is not grown:
            # The leaf map has been applied, and raising may have moved its nodes.
            leaf_map = _whole(tree)
        return Truncated(tree, leaf_map)


def _whole(tree: Tree) -> np.ndarray:
    return np.arange(len(tree.nodes), dtype=np.uint32)
