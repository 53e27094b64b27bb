import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import treefold
from tests.support.samples import customers
from treefold import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)


def inexact_weights(estimator):
    if isinstance(estimator, BoostingClassifier):
        reason = "Gradients are rounded before they are summed, which moves the seventh digit."
    elif isinstance(estimator, ForestClassifier | ForestRegressor):
        reason = "A bootstrap draws other rows, as in scikit-learn's forests."
    else:
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [
        TreeClassifier(),
        TreeRegressor(),
        ForestClassifier(10),
        ForestRegressor(10),
        BoostingClassifier(),
        BoostingRegressor(),
    ],
    expected_failed_checks=inexact_weights,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [ForestClassifier(oob_score=True), TreeClassifier(algorithm="c45")], ids=repr
)
def test_frames_with_text_missing_values_and_dates_are_matched_by_name(estimator):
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


@pytest.mark.parametrize("labels", [["a", "b"], [5, 7]])
def test_columns_of_numbers_are_matched_by_name(labels):
    frame = pd.DataFrame([[0, 9], [1, 9]], columns=labels)
    assert TreeClassifier().fit(frame, [0, 1]).predict(frame[labels[::-1]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "column",
    [
        pd.cut([1, 5, np.nan], 2),
        pd.to_timedelta([1, 5, None], unit="D"),
        pd.PeriodIndex(["2024-01", "2024-05", None], freq="M"),
        [time(1), time(5, 30), None],
        [b"a", b"b", None],
    ],
    ids=["intervals", "durations", "periods", "times", "bytes"],
)
def test_rarer_kinds_of_column_are_learned(column):
    frame = pd.DataFrame({"cell": column})
    fitted = TreeClassifier().fit(frame, [0, 1, 2])
    assert fitted.predict(frame).tolist() == [0, 1, 2]
    assert [fitted.predict(frame[row : row + 1])[0] for row in range(3)] == [0, 1, 2]


def test_categorical_takes_any_label_of_a_frame():
    frame = pd.DataFrame({4: np.arange(30) % 3})
    stump = TreeClassifier(categorical=[4], max_depth=1)
    assert stump.fit(frame, frame[4] == 1).score(frame, frame[4] == 1) == 1
    with pytest.raises(ValueError, match="pandas DataFrame"):
        stump.fit(frame.to_numpy(), frame[4] == 1)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-200, 2.0**900])
@pytest.mark.parametrize("pruning", [None, "reduced_error"])
def test_the_unit_of_weights_changes_nothing(scale, pruning):
    random = np.random.default_rng(0)
    matrix, weights = random.normal(size=(300, 3)), random.uniform(1, 2, 300)
    classes = (matrix[:, 0] > 0) * 1 + (matrix[:, 1] > 0)
    tree = TreeClassifier(min_samples_leaf=2, pruning=pruning)
    usual, scaled = (
        tree.fit(matrix, classes, weights * unit).predict_proba(matrix) for unit in (1, scale)
    )
    np.testing.assert_allclose(scaled, usual)


def test_c45_splits_on_weights_that_sum_to_one():
    matrix, classes = np.arange(40)[:, None], np.arange(40) > 19
    fitted = TreeClassifier(algorithm="c45").fit(matrix, classes, np.full(40, 1 / 40))
    assert fitted.score(matrix, classes) == 1


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_targets_whose_squares_cannot_be_held_are_refused(size):
    with pytest.raises(ValueError, match="another unit"):
        TreeRegressor().fit([[0], [1]], [0, size])


@pytest.mark.parametrize(
    "limits", [{"min_samples_leaf": 9}, {"min_weight_fraction_leaf": 0.03}, {"max_leaf_nodes": 12}]
)
def test_many_numeric_targets_give_scikit_learns_tree(limits):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(600, 4)).astype(np.float32)
    matrix[:, 0] = matrix[:, 0].round()
    answers = matrix @ random.normal(size=(4, 20)) + random.normal(size=(600, 20))
    weights = random.uniform(0.5, 2, 600)
    ours, theirs = (
        kind(**limits).fit(matrix, answers, weights).predict(matrix)
        for kind in (TreeRegressor, DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours, theirs)


def test_threads_that_fit_at_once_get_the_same_forest():
    table = customers(400, 0)
    features = table.drop(columns="churn")

    def shares(n_jobs):
        forest = ForestClassifier(20, n_jobs=n_jobs).fit(features, table["churn"])
        return forest.predict_proba(features)

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(shares, [1, 2, 2, 2])
    assert all(np.array_equal(first, other) for other in others)


def test_a_pickle_names_no_class_of_ours_but_the_public_one():
    frame = customers(60)
    estimator = treefold.ForestClassifier(3).fit(frame.drop(columns="churn"), frame["churn"])
    named = []

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.append(f"{module}.{name}")
            return super().find_class(module, name)

    loaded = Noting(io.BytesIO(pickle.dumps(estimator))).load()
    assert [name for name in named if not name.startswith("numpy")] == ["treefold.ForestClassifier"]
    assert (loaded.predict_proba(frame) == estimator.predict_proba(frame)).all()
