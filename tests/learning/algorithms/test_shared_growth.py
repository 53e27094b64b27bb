"""A shared search's scores equal those of fitting each candidate alone."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.samples import fit, learner_of, mixed_matrix, training_data
from treefold.core.data.folds import hold_out
from treefold.learning.algorithms.base import FoldScoring
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.algorithms.tree_fitting import shared_growth
from treefold.learning.algorithms.tree_fitting.fit import Growth, grow_trees
from treefold.learning.algorithms.tree_fitting.learner import limits_of
from treefold.learning.scores.metrics import GroundTruth, score

CUTS = {
    "max_depth": [2, None],
    "min_samples_split": [2, 0.1],
    "max_leaf_nodes": [6, None],
    "min_impurity_decrease": [0.0, 0.01],
    "ccp_alpha": [0.0, 0.012],
}


@settings(max_examples=4)
@given(seed=st.integers(0, 2**31))
@pytest.mark.parametrize(
    ("algorithm", "metric", "own"),
    [
        *product(
            ["cart", "random_forest", "extra_trees", "voting_forest"],
            ["f1_macro", "log_loss", "r2"],
            [{}],
        ),
        ("cart", "r2", {"categorical_split": ["multiway"]}),
        ("cart", "r2", {"pruning": ["reduced_error"]}),
        ("id3", "log_loss", {}),
        ("c45", "log_loss", {"confidence": [0.05, 0.5]}),
    ],
    ids=str,
)
def test_scores_equal_fitting_each_candidate_alone(algorithm, metric, own, seed):
    random = np.random.default_rng(seed)
    matrix, is_category = mixed_matrix(random, 160)
    answers = np.nansum(matrix[:, [0, 3, 4]], axis=1) + random.normal(size=160)
    fixed = {"min_samples_leaf": 1 + seed % 2}
    if metric != "r2":
        answers = np.digitize(answers, [1.5, 3])
        fixed["class_weight"] = "balanced"
        if "criterion" in ALGORITHMS[algorithm].accepted:
            fixed["criterion"] = ["gini", "entropy"][seed // 2 % 2]
    fold = hold_out(160, 0.25, 0)
    matrix[fold.test[:3], 4] = 5  # A category that only test rows have.
    training = training_data(matrix, answers, is_category)
    truth = GroundTruth(training.targets, training.weights)
    grid = (
        CUTS | own | ({"n_estimators": [1, 4]} if not ALGORITHMS[algorithm].is_single_tree else {})
    )
    candidates = [
        fixed | dict(zip(grid, values, strict=True)) for values in product(*grid.values())
    ]
    if "n_estimators" in grid:  # The lowest leaf size needs fewer trees than the others.
        for place, params in enumerate(candidates):
            is_short = params["n_estimators"] == 1
            params["min_samples_leaf"] = [0.06, 2, 1 if is_short else 4][place % 3]
    learners = [learner_of(training, algorithm, **params) for params in candidates]
    assert len({learner.growth_key for learner in learners}) == 1

    shared = shared_growth.score_shared_growth(
        learners, FoldScoring(training, fold, truth, metric, seed, n_threads=2)
    )

    alone = training_data(matrix[fold.train], answers[fold.train], is_category)
    known = np.where((matrix == 5) & is_category, np.nan, matrix)
    for params, scores in zip(candidates, shared, strict=True):
        forest = fit(alone, algorithm, seed=seed, **params)
        sides = (fold.test, fold.train)
        expected = [score(metric, forest.predict(known[r])[None], truth.take(r))[0] for r in sides]
        assert scores == pytest.approx(expected, rel=1e-12), params


def test_many_leaf_sizes_do_not_multiply_the_trees_held_at_once():
    random, held = np.random.default_rng(0), []
    training = training_data(mixed_matrix(random, 50)[0], random.normal(size=50))
    learner, sizes = learner_of(training, "random_forest"), dict.fromkeys(range(1, 21), 100)
    growth, limits = Growth(training, training.all_rows, 0), limits_of([learner], 50)
    next(grow_trees(learner, growth, limits, range(100), held.append, sizes))
    assert len(held) == len(sizes)


@pytest.mark.parametrize("algorithm", ["cart", "random_forest"])
def test_scoring_in_small_pieces_changes_nothing(algorithm, monkeypatch):
    random = np.random.default_rng(0)
    training = training_data(mixed_matrix(random, 200)[0], random.normal(size=200))
    learners = [learner_of(training, algorithm, max_depth=depth) for depth in (1, 3, 50, 60)]
    truth = GroundTruth(training.targets, training.weights)
    arguments = (learners, FoldScoring(training, hold_out(200, 0.2, 0), truth, "mae", 0, 1))
    whole = shared_growth.score_shared_growth(*arguments)
    monkeypatch.setattr(shared_growth, "_MAX_FOREST_CELLS", 1)
    monkeypatch.setattr(shared_growth, "_MAX_TREE_CELLS", 1)
    assert (shared_growth.score_shared_growth(*arguments) == whole).all()
