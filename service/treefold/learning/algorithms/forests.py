"""Random forests, extra trees and voting forests."""

from typing import Any

import numpy as np

from treefold.core.data.samples import rows_left_out
from treefold.core.grow.params import RANDOM_SPLITS
from treefold.core.jit.random import tree_seed
from treefold.core.jit.threads import ordered_map
from treefold.core.predict.ensemble import Ensemble
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.algorithm import (
    LARGE_TABLE_CELLS,
    WIDE_TABLE_FEATURES,
    ExactAlgorithm,
    table_cells,
    usual_leaf_sizes,
)
from treefold.learning.algorithms.tree_fitting.learner import COMMON_PARAMETERS
from treefold.schemas.common import TaskType
from treefold.schemas.training import Grid

# To keep a default search quick, it tries one `max_features` from this size, and on the largest
# tables gives each tree only a sample of the rows.
_MEDIUM_TABLE_CELLS = 1_000_000
_MOST_CELLS_PER_TREE = 3_000_000


class Forest(ExactAlgorithm):
    accepted = (
        *("criterion", "max_features", *COMMON_PARAMETERS),
        *("n_estimators", "max_samples", "bootstrap", "voting"),
    )

    @classmethod
    def default_grid(
        cls, task: TaskType, n_rows: int, n_features: int, fixed: dict[str, Any]
    ) -> Grid:
        n_cells, shares = table_cells(n_rows, n_features), _feature_counts(task, n_features)
        grid: Grid = {
            "min_samples_leaf": usual_leaf_sizes(n_cells),
            "max_features": shares if n_cells < _MEDIUM_TABLE_CELLS else shares[:1],
            "max_depth": [8, 16, None] if n_cells < LARGE_TABLE_CELLS else [16, None],
        }
        if n_cells >= LARGE_TABLE_CELLS:
            grid["n_estimators"] = [50]
        if (share := _MOST_CELLS_PER_TREE / n_cells) < 0.5:
            grid["max_samples"] = [float(f"{share:.2g}")]
        return grid

    def predict_out_of_bag(
        self, data: TrainingData, ensemble: Ensemble, seed: int, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        sample, predictor = self.population(data, data.all_rows), ensemble.predictor
        if not sample.bootstrap and sample.n_draws == len(sample.rows):
            return super().predict_out_of_bag(data, ensemble, seed, n_threads)
        totals = np.zeros((len(data.matrix), data.targets.n_slots))
        inputs = self.as_grown_on(data, data.all_rows, seed)[0].inputs
        n_votes = np.zeros(len(totals))

        def locate(tree: int) -> tuple[np.ndarray, np.ndarray]:
            rows = rows_left_out(sample, tree_seed(seed, tree))
            return rows, predictor.leaves(tree, inputs, rows)

        for rows, leaves in ordered_map(locate, range(self.n_trees), n_threads):
            predictor.add_values(leaves, rows, totals)
            n_votes[rows] += 1
        voted = np.flatnonzero(n_votes)
        return voted, totals[voted] / n_votes[voted, None]


class RandomForest(Forest):
    name, title = "random_forest", "Random forest"
    summary = "Many trees vote. Needs little tuning."
    own_defaults = {"n_estimators": 100, "max_features": "sqrt", "bootstrap": True}


class ExtraTrees(Forest):
    name, title = "extra_trees", "Extra trees"
    summary = "A forest with random cuts. Good on noisy data."
    splitter = RANDOM_SPLITS
    own_defaults = {"n_estimators": 100, "max_features": "sqrt"}


class VotingForest(Forest):
    name, title = "voting_forest", "Voting forest"
    summary = "Each tree sees half of the rows and has one vote."
    reports_members = True
    own_defaults = {"n_estimators": 100, "max_samples": 0.5, "voting": "hard"}


def _feature_counts(task: TaskType, n_features: int) -> list[Any]:
    """The cheaper first."""
    if n_features == 1:
        return [1.0]
    if n_features > WIDE_TABLE_FEATURES:
        return [0.1, 0.3] if task == "regression" else ["sqrt", 0.2]
    if task == "regression":
        return [0.5, 1.0]
    return ["sqrt", 0.5 if n_features >= 8 else 1.0]
