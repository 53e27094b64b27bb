import numpy as np
import pytest

from tests.support.samples import customers

ROW = {"age": 22, "plan": "basic", "income": None, "region": "north", "spend": 40.5}


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(customers().assign(fold=np.arange(400) % 3))


def test_a_search_with_only_a_target_gives_a_model_that_predicts(service):
    job = service.search(service.upload(customers(), name="only target.csv"), target="churn")
    result = job["result"]
    assert job["progress"]["done"] == job["progress"]["total"]
    assert result["positive_class"] == "Yes"
    assert result["holdout"]["accuracy"] > result["baseline"]["accuracy"] + 0.1
    assert result["holdout"]["accuracy"] == pytest.approx(result["cv"]["mean"], abs=0.08)
    answer = service.predict("only-target", [ROW])
    assert (answer["model_id"], answer["predictions"]) == (job["model_id"], ["Yes"])
    assert answer["probabilities"][0]["Yes"] > 0.5


@pytest.mark.parametrize("algorithm", ["cart", "random_forest", "extra_trees", "voting_forest"])
def test_regression_beats_its_baseline(service, dataset, algorithm):
    result = service.train(dataset, target="spend", algorithm=algorithm)["result"]
    assert (result["task"], result["cv"]) == ("regression", None)
    assert result["holdout"]["r2"] > 0.7 > 0 >= result["baseline"]["r2"]


def test_several_targets_are_answered_by_name(service, dataset):
    job = service.train(dataset, target=["churn", "plan"], exclude=["fold"])
    assert job["result"]["per_target"]["plan"]["metrics"]["accuracy"] > 0.5
    assert service.predict(job["model_id"], [ROW])["predictions"][0].keys() == {"churn", "plan"}


def test_folds_come_from_a_column_and_lower_losses_rank_first(service, dataset):
    cv = {"kind": "column", "column": "fold"}
    job = service.search(
        dataset, target="spend", algorithm="cart", grid={"max_depth": [1, 4]}, cv=cv, scoring="rmse"
    )
    best, worst = service.get(f"/v1/jobs/{job['id']}/candidates")["items"]
    assert "fold" not in job["plan"]["features"]
    assert (best["params"], len(best["fold_scores"])) == ({"max_depth": 4}, 3)
    assert best["train_mean"] < best["mean"] < worst["mean"]


def test_class_weights_shift_predictions(service, dataset):
    def recall(weight):
        params = {"max_depth": 1, "class_weight": {"Yes": weight}}
        return service.train(dataset, target="churn", algorithm="cart", params=params)["result"][
            "train"
        ]["recall"]

    assert recall(0.001) < 0.1
    assert recall(1000) == 1


@pytest.mark.parametrize("algorithm", ["cart", "random_forest", "extra_trees"])
def test_held_out_features_change_no_prediction(service, algorithm):
    table, test_rows = customers(), list(range(0, 400, 4))
    changed = table.copy()
    changed.loc[test_rows, ["age", "income", "plan"]] = [31, -1e6, "aaa-new"]
    probes = customers(100, seed=1).assign(plan=["aaa-new", "pro"] * 50).replace({np.nan: None})
    answers = []
    for version in (table, changed):
        job = service.search(
            service.upload(version),
            target="churn",
            algorithm=algorithm,
            grid={"max_depth": [2, None]},
            holdout={"rows": {"test": test_rows}},
        )
        shares = service.predict(job["model_id"], probes.to_dict("records"))["probabilities"]
        answers.append((job["result"]["cv"], shares))
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"target": "chrun"}, "Did you mean 'churn'?"),
        ({"exclude": ["Age"]}, "Did you mean 'age'?"),
        ({"params": {"max_dept": 3}}, "Did you mean 'max_depth'?"),
        ({"grid": {"max_depth": [3, 0]}}, "max_depth must be a whole number from 1"),
        ({"grid": {"max_depth": []}}, "no value for 'max_depth'"),
        ({"grid": {"max_depth": {"start": 1, "stop": 10**12}}}, "TREEFOLD_MAX_CANDIDATES"),
        ({"params": {"max_features": 99}}, "max_features is 99"),
        ({"params": {"criterion": "squared_error"}}, "'gini' or 'entropy' for classes"),
        ({"params": {"class_weight": {"Yess": 2}}}, "Did you mean 'Yes'?"),
        (
            {"algorithm": "cart", "params": {"n_estimators": 5}},
            "belongs to gradient_boosting, random",
        ),
        ({"algorithm": "randomforest"}, "Did you mean 'random_forest'?"),
        ({"scoring": "r2"}, "does not fit classification"),
        ({"target": "plan", "scoring": "f1"}, "two classes"),
        ({"target": "plan", "task": "regression"}, "regression takes numbers"),
        ({"cv": {"folds": 500}}, "500 folds are more than the 320"),
        ({"cv": {"folds": 1}}, "cv.folds"),
        ({"holdout": {"rows": {"test": [400]}}}, "no row 400"),
        ({"features": ["age", "churn"]}, "'churn' cannot be a feature"),
        ({"cv": None}, "cv cannot be null"),
        ({"cv": {"kind": "group"}}, "needs cv.column"),
        ({"cv": {"kind": "group", "column": "plan", "folds": 5}}, "values of 'plan'"),
        ({"cv": {"kind": "group", "column": "region"}}, "'region' is empty in row"),
        ({"cv": {"kind": "time", "column": "plan"}}, "no order in time"),
        ({"cv": {"kind": "time", "repeats": 2}}, "the same each time"),
        ({"target": "spend", "cv": {"folds": 320}}, "r2 is undefined"),
        ({"target": ["churn", "plan"], "algorithm": "c45"}, "c45 takes one target"),
        ({"target": "spend", "algorithm": ["cart", "id3"]}, "id3 predicts classes"),
        ({"grid": {"algorithm": ["kart"]}}, "Did you mean 'cart'?"),
        ({"algorithm": ["id3", "cart"], "grid": {"confidence": [0.1]}}, "belongs to c45"),
        ({"target": "plan", "tune_threshold": True}, "two classes"),
        ({"weight": "plan"}, "Weights are numbers"),
        ({"scorring": "f1"}, "Did you mean 'scoring'?"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_queued(service, dataset, changes, words):
    n_jobs = service.get("/v1/jobs")["total"]
    body = {"dataset_id": dataset["id"], "target": "churn"} | changes
    response = service.http.post("/v1/searches", json=body)
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert words in response.json()["detail"]
    assert service.get("/v1/jobs")["total"] == n_jobs


def test_a_forests_out_of_bag_score_is_near_that_of_its_folds(service, dataset):
    request = {"target": "churn", "exclude": ["fold"], "algorithm": "random_forest"}
    result = service.search(dataset, **request)["result"]
    assert result["out_of_bag"]["accuracy"] == pytest.approx(result["cv"]["mean"], abs=0.06)
