"""The work that single trees and forests do alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from treefold.core.jit.threads import blocks
from treefold.core.predict.ensemble import Ensemble
from treefold.learning.algorithms.base import FoldScoring, TableSize
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.fit import Growth, fit_first_trees, fit_trees
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees
from treefold.learning.algorithms.tree_fitting.memory import estimate_forest_bytes
from treefold.learning.algorithms.tree_fitting.shared_growth import score_shared_growth

# Tables are measured in rows times features. Columns beyond the first hundred add little work.
WIDE_TABLE_FEATURES, LARGE_TABLE_CELLS = 100, 3_000_000
# A block of trees is about this many cells of work: enough to be worth a checkpoint.
_CELLS_PER_BLOCK = 10_000_000


def table_cells(n_rows: int, n_features: int) -> int:
    return n_rows * min(n_features, WIDE_TABLE_FEATURES)


def usual_leaf_sizes(n_cells: int) -> list[int]:
    return [1, 5, 20] if n_cells < LARGE_TABLE_CELLS else [5, 20]


class ExactAlgorithm(ExactTrees):
    @classmethod
    def estimate_model_bytes(cls, values: Callable[[str], list[Any]], size: TableSize) -> float:
        return estimate_forest_bytes(values, size)

    def fit(
        self,
        data: TrainingData,
        rows: np.ndarray,
        seed: int,
        n_threads: int,
        trees: range | None = None,
    ) -> Ensemble:
        data, category_values = self.as_grown_on(data, rows, seed)
        ensemble = fit_trees(
            self, Growth(data, rows, seed, n_threads), trees or range(self.n_trees)
        )
        return replace(ensemble, category_values=category_values)

    @property
    def leaves_rows_out(self) -> bool:
        return self.parameters.bootstrap

    def for_fewer_rows(self, n_rows: int) -> Self:
        n_draws = self.parameters.max_samples
        if not isinstance(n_draws, int):
            return self
        return self.with_params({"max_samples": min(n_draws, n_rows)})

    def tree_blocks(self, n_rows: int, n_features: int, n_slots: int) -> list[range]:
        drawn = self.parameters.max_samples
        n_cells = (drawn if isinstance(drawn, int) else n_rows) * min(n_features, 30)
        return blocks(self.n_trees, max(2, _CELLS_PER_BLOCK // n_cells))

    @classmethod
    def score_fold(cls, learners: Sequence[Self], scoring: FoldScoring) -> np.ndarray:
        return score_shared_growth(learners, scoring)

    @classmethod
    def count_leaves(
        cls, learners: Sequence[Self], data: TrainingData, rows: np.ndarray, seed: int
    ) -> list[int]:
        """A forest is judged by its first tree."""
        data, _ = learners[0].as_grown_on(data, rows, seed)
        firsts = zip(fit_first_trees(data, learners, rows, seed), learners, strict=True)
        return [first.trees.n_leaves * learner.n_trees for first, learner in firsts]
