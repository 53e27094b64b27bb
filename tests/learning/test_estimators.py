import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.samples import customers
from treefold import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor


def expected_of_scikit_learns_forests_too(estimator):
    if "Forest" not in type(estimator).__name__:
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "A bootstrap draws other rows."}


@parametrize_with_checks(
    [TreeClassifier(), TreeRegressor(), ForestClassifier(10), ForestRegressor(10)],
    expected_failed_checks=expected_of_scikit_learns_forests_too,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [ForestClassifier(oob_score=True), TreeClassifier(algorithm="c45")], ids=repr
)
def test_frames_with_text_gaps_and_dates_are_matched_by_name(estimator):
    train, test = (
        customers(800, seed).assign(joined=pd.date_range("2024-01-01", periods=800, tz="CET"))
        for seed in (0, 1)
    )
    features = train.drop(columns="churn").astype({"plan": "category"})
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(features, train["churn"])))
    assert fitted.score(test[test.columns[::-1]], test["churn"]) > 0.85
    assert fitted.feature_names_in_[fitted.feature_importances_.argmax()] == "age"
    assert getattr(fitted, "oob_score_", 1) > 0.85
    with pytest.raises(ValueError, match="lacks 'plan'"):
        fitted.predict(test.drop(columns="plan"))


def test_text_that_differs_only_in_spelling_stays_apart():
    frame = pd.DataFrame({"code": ["a", "A", "NA", "1", "1.0", None] * 3})
    answers = np.tile(np.arange(6.0), 3)
    assert TreeRegressor().fit(frame, answers).predict(frame).tolist() == answers.tolist()


def test_numbers_can_be_declared_categories_and_grids_take_numpy_values():
    frame = pd.DataFrame({"zone": np.arange(300) % 3})
    search = GridSearchCV(TreeClassifier(categorical=["zone"]), {"max_depth": np.arange(1, 3)})
    search.fit(frame, frame["zone"] == 1)
    assert (search.best_params_, search.best_score_) == ({"max_depth": 1}, 1)


def test_a_parameter_of_another_algorithm_is_refused():
    with pytest.raises(ValueError, match="It belongs to c45"):
        TreeClassifier(confidence=0.1).fit([[0], [1]], [0, 1])
