"""Compile or load kernels before a request needs them."""

import numpy as np

from treefold.core.data.folds import Fold
from treefold.core.data.targets import class_targets
from treefold.core.jit.cache import compile_lock
from treefold.core.predict.ensemble import Ensemble
from treefold.core.predict.shap import contributions
from treefold.core.predict.walk import LANES
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import NODE, SHARED
from treefold.core.tree.trace import find_ends
from treefold.learning.algorithms.base import FoldScoring
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import RandomForest
from treefold.learning.algorithms.single_trees import C45
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.scores.metrics import GroundTruth


def warm_up_prediction() -> None:
    with compile_lock("prediction"):
        for missing in (0, SHARED):
            trees = NodeTable(
                roots=np.zeros(1, np.uint32),
                nodes=np.array([(np.inf, 0, 0, 0, missing)], NODE),
                weight=np.ones(1, np.float32),
                impurity=np.zeros(1, np.float32),
                value_start=np.arange(2, dtype=np.uint32),
                slots=np.zeros(1, np.uint16),
                values=np.ones(1),
                decreases=np.zeros((1, 1)),
                depths=np.zeros(1, np.uint32),
                slot_start=np.arange(2),
                is_category=np.zeros(1, np.bool_),
                hard_voting=True,
            )
            Ensemble(trees, link="softmax").predict(np.full((1, 1), np.nan))


def warm_up_training() -> None:
    rows = np.arange(8)
    truth = GroundTruth(class_targets(rows[None] % 2, [2]), np.ones(8))
    learner = RandomForest.configure("classification", {"n_estimators": 2})
    with compile_lock("training"):
        data = TrainingData.of(
            rows[:, None] * 1.0, np.zeros(1, np.bool_), truth.targets, truth.weights, 1
        )
        forest = learner.fit(data, rows, seed=0, n_threads=1)
        warm_up_prediction()
        booster = GradientBoosting.configure("classification", {"n_estimators": 2})
        for ensemble in (forest, booster.fit(data, rows, seed=0, n_threads=1)):
            ensemble.predict(np.zeros((LANES, 1)))  # Enough rows to be coded.
        learner.predict_out_of_bag(data, forest, seed=0, n_threads=1)
        learner.score_fold(
            [learner], FoldScoring(data, Fold(rows[:6], rows[6:]), truth, "accuracy", 0, 1)
        )
        for pruning in ("error_based", "reduced_error"):
            pruned = C45.configure("classification", {"pruning": pruning})
            pruned.fit(data, rows, seed=0, n_threads=1)
        # The API loads these when asked, which is quick once they have been compiled.
        contributions(forest, np.zeros(1, np.int64), data.matrix, are_shares=True)
        find_ends(forest.trees.nodes, data.matrix)
