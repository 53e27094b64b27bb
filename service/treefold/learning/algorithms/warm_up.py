"""Compile or load kernels before a request needs them. Several processes can share that work."""

from dataclasses import replace

import numpy as np

from treefold.core.data.folds import Fold
from treefold.core.data.targets import class_targets
from treefold.core.predict.ensemble import Ensemble
from treefold.core.predict.rank_coded import GROUP
from treefold.core.predict.shap import contributions
from treefold.core.predict.sum_coded import FEW_ROWS
from treefold.core.predict.sum_leaves import add_truncated_values
from treefold.core.predict.walk import LANES
from treefold.core.prune.truncate import LIMITS, truncate
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import NODE, NODE_STATS, SHARED, Tree
from treefold.core.tree.pack import Truncated, pack
from treefold.core.tree.sort_into_leaves import LeafFinder
from treefold.core.tree.trace import find_ends
from treefold.learning.algorithms.base import FoldScoring
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import RandomForest
from treefold.learning.algorithms.single_trees import C45
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.scores.metrics import GroundTruth

_ROWS = np.arange(8)
_TRUTH = GroundTruth(class_targets(_ROWS[None] % 2, [2]), np.ones(8))
_TWO_TREES = {"n_estimators": 2}


def _data() -> TrainingData:
    matrix, is_category = _ROWS[:, None] * 1.0, np.zeros(1, np.bool_)
    return TrainingData.of(matrix, is_category, _TRUTH.targets, _TRUTH.weights, 1)


def warm_up_prediction() -> None:
    for missing in (0, SHARED):
        _leaves(1, missing).predict(np.full((1, 1), np.nan))


def warm_up_serving() -> None:
    """Also the quicker ways that a model changes to after its first few rows."""
    warm_up_prediction()
    boosted = _leaves(GROUP, 0)
    # Trees that add to two slots each are walked, as a forest's are.
    slots, value_start = np.arange(2 * GROUP, dtype=np.uint16) % 2, 2 * boosted.trees.value_start
    values, slot_start = np.ones(2 * GROUP), np.array([0, 2])
    trees = replace(
        boosted.trees, slots=slots, value_start=value_start, values=values, slot_start=slot_start
    )
    for ensemble in (boosted, Ensemble(trees)):
        ensemble.predict(np.zeros((FEW_ROWS, 1)))


def _leaves(n_trees: int, missing: int) -> Ensemble:
    trees = NodeTable(
        roots=np.arange(n_trees, dtype=np.uint32),
        nodes=np.array([(np.inf, root, 0, 0, missing) for root in range(n_trees)], NODE),
        weight=np.ones(n_trees, np.float32),
        impurity=np.zeros(n_trees, np.float32),
        value_start=np.arange(n_trees + 1, dtype=np.uint32),
        slots=np.zeros(n_trees, np.uint16),
        values=np.ones(n_trees),
        decreases=np.zeros((n_trees, 1)),
        depths=np.zeros(n_trees, np.uint32),
        slot_start=np.arange(2),
        is_category=np.zeros(1, np.bool_),
        hard_voting=True,
    )
    return Ensemble(trees, link="softmax")


def warm_up_forests() -> None:
    data, learner = _data(), RandomForest.configure("classification", _TWO_TREES)
    learner.fit(data, _ROWS, seed=0, n_threads=1)
    fold = Fold(_ROWS[:6], _ROWS[6:])
    learners = [learner, learner.with_params({"min_samples_leaf": 2})]
    learner.score_fold(learners, FoldScoring(data, fold, _TRUTH, "accuracy", 0, 1))


def warm_up_boosting() -> None:
    learner = GradientBoosting.configure("classification", _TWO_TREES)
    learner.fit(_data(), _ROWS, seed=0, n_threads=1)


def warm_up_scoring() -> None:
    """What a search does with its trees. None is grown, so this need not wait for a grower."""
    ensemble, data = _leaves(GROUP, 0), _data()
    trees = ensemble.trees
    tree = Tree(trees.nodes[:1], np.zeros(1, NODE_STATS), trees.slots, trees.values)
    tree.stats["weight"] = tree.stats["value_stop"] = 1
    leaf_maps = truncate(tree, np.zeros(1, LIMITS))
    pack([Truncated(tree, leaf_maps[0])], 1, data.targets.slot_start, data.is_category, False)
    leaves = LeafFinder(data.matrix, _ROWS).leaves_in(tree.nodes)
    add_truncated_values(tree, leaf_maps, leaves, np.zeros((1, len(_ROWS), 1)))
    for n_rows in (FEW_ROWS, LANES):
        ensemble.predict(np.zeros((n_rows, 1)))
    leaves = ensemble.predictor.leaves(0, data.inputs, _ROWS)
    ensemble.predictor.add_values(leaves, _ROWS, np.zeros((len(_ROWS), 1)))


def warm_up_default_search() -> None:
    warm_up_forests()
    warm_up_prediction()
    warm_up_boosting()


def warm_up_the_rest() -> None:
    """Once these have been compiled, loading them at need is quick."""
    warm_up_scoring()
    data = _data()
    for algorithm in (GradientBoosting, RandomForest):
        ensemble = algorithm.configure("classification", _TWO_TREES).fit(data, _ROWS, 0, 1)
        ensemble.predict(np.zeros((LANES, 1)))  # Enough rows to be coded.
    contributions(ensemble, np.zeros(1, np.int64), data.matrix, are_shares=True)
    warm_up_serving()
    for pruning in ("error_based", "reduced_error"):
        learner = C45.configure("classification", {"pruning": pruning})
        tree = learner.fit(data, _ROWS, seed=0, n_threads=1)
    find_ends(tree.trees.nodes, data.matrix)


def warm_up_training() -> None:
    warm_up_default_search()
    warm_up_the_rest()
