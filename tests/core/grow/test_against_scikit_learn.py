"""Where no splits tie, a tree is scikit-learn's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.samples import fit, training_data

LIMITS = [
    {"max_depth": 4},
    {"min_samples_split": 0.2},
    {"max_leaf_nodes": 11},
    {"min_weight_fraction_leaf": 0.06},
    {"min_impurity_decrease": 0.008},
    {"ccp_alpha": 0.008},
    {"max_depth": 5, "max_leaf_nodes": 14, "ccp_alpha": 0.004},
    {"max_depth": 3, "class_weight": "balanced"},
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_predictions_are_equal(criterion, limits, seed):
    random = np.random.default_rng(seed)
    # Eighths are exact in scikit-learn's float32, and uneven weights break ties.
    matrix, fresh = random.integers(0, 4000, (2, 900, 4)) / 8
    answers = np.sin(matrix[:, 0] / 80) + matrix[:, 1] / 300 + random.normal(0, 0.5, 900)
    weights = np.ones(900) if "class_weight" in limits else random.uniform(0.5, 2, 900)
    params = {"criterion": criterion, "min_samples_leaf": 15, **limits}
    if criterion == "squared_error":
        params.pop("class_weight", None)
        peer = DecisionTreeRegressor(**params).fit(matrix, answers, weights)
        expected = peer.predict(fresh)[:, None]
    else:
        answers = np.digitize(answers, [0.5, 1.3])
        peer = DecisionTreeClassifier(**params).fit(matrix, answers, weights)
        expected = peer.predict_proba(fresh)
    forest = fit(training_data(matrix, answers, weights=weights), **params)
    assert forest.trees.n_leaves == peer.get_n_leaves() > 2
    assert forest.predict(fresh) == pytest.approx(expected)
    assert forest.trees.importances() == pytest.approx(peer.feature_importances_)
