"""Folds, grids, selection, weights and thresholds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from tests.support.samples import customers

TREE = {"target": "churn", "algorithm": "cart"}
TEST_ROWS = list(range(0, 400, 4))


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def candidates(service, job):
    return service.get(f"/v1/jobs/{job['id']}/candidates", limit=1000)["items"]


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(customers())


@pytest.fixture(scope="module")
def snapshots(service):
    """Each customer six times, with a label that only remembering the customer can predict."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 3)).round(4), columns=list("abc"))
    table = table.assign(customer_id=range(300), churn=random.integers(0, 2, 300))
    return service.upload(pd.concat([table] * 6))


def test_a_stated_random_split_is_obeyed_and_gets_advice(service, snapshots):
    job = service.train(snapshots, holdout={"fraction": 0.2, "kind": "random"}, **TREE)
    [advice] = [each for each in job["warnings"] if each["code"] == "repeated_identifier"]
    assert "'group' with cv.column 'customer_id'" in advice["message"]
    assert job["plan"]["features"] == ["a", "b", "c"]
    assert job["result"]["holdout"]["accuracy"] > 0.95
    assert job["result"]["other_scores"] == []


@pytest.mark.parametrize("kind", ["group", "stratified_group"])
def test_grouped_folds_holdout_and_nested_folds_remember_nobody(service, snapshots, kind):
    cv = {"kind": kind, "column": "customer_id", "repeats": 2}
    grid = {"max_depth": [1, None], "n_estimators": [10]}
    job = service.search(snapshots, target="churn", cv=cv, grid=grid, nested=True)
    result = job["result"]
    assert max(result["cv"]["mean"], result["nested"]["mean"], result["holdout"]["accuracy"]) < 0.65
    # Inner folds that leaked would always prefer the deep trees.
    assert 1 in {params["max_depth"] for params in result["nested"]["best_params"]}
    assert (len(result["nested"]["fold_scores"]), result["out_of_bag"]) == (10, None)
    assert "repeated_identifier" not in codes(job)


def test_a_spelt_out_holdout_that_parts_groups_is_pointed_out(service, snapshots):
    cv, holdout = {"kind": "group", "column": "customer_id"}, {"rows": {"test": TEST_ROWS}}
    assert "holdout_overlaps" in codes(service.train(snapshots, cv=cv, holdout=holdout, **TREE))


@pytest.mark.parametrize("direction", [1, -1])
def test_rows_sorted_by_date_are_scored_on_later_dates_and_then_refitted(service, direction):
    days = np.repeat(np.arange(50), 7)[::direction]
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    dataset = service.upload(pd.DataFrame({"day": dates, "level": days * 1.5}))
    job = service.search(dataset, target="level", algorithm="cart", scoring="mae", nested=True)
    assert (job["plan"]["cv"]["kind"], job["plan"]["refit_on_all"]) == ("time", True)
    assert job["result"]["n_rows"]["test"] == 70
    # A tree can at best repeat the last level that it saw.
    assert job["result"]["holdout"]["mae"] >= 5.5 * 1.5
    assert min(job["result"]["nested"]["fold_scores"]) >= 3.5 * 1.5
    assert service.predict(job["model_id"], [{"day": "2024-02-19"}])["predictions"] == [73.5]
    shuffled = service.train(dataset, target="level", algorithm="cart", cv={"kind": "kfold"})
    assert shuffled["result"]["holdout"]["mae"] == 0
    assert "time_order_ignored" in codes(shuffled)


def test_time_without_a_column_is_file_order(service):
    dataset = service.upload(pd.DataFrame({"x": np.arange(100) / 7, "y": np.arange(100) + 0.5}))
    job = service.train(dataset, target="y", algorithm="cart", cv={"kind": "time"})
    assert job["result"]["holdout"]["mae"] == 10.5


def test_on_noise_held_out_and_nested_scores_stay_at_chance(service):
    grid = {"max_depth": {"start": 1, "stop": 13}, "min_samples_leaf": [1, 2, 4, 8]}
    grid |= {"max_features": [1, 3], "min_samples_split": [2, 10, 30]}
    scores = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(300, 5))).add_prefix("x")
        dataset = service.upload(table.assign(churn=random.permutation(300) % 2))
        request = {"grid": grid, "nested": True, "holdout": {"fraction": 0.5}}
        result = service.search(dataset, **request, **TREE)["result"]
        scores.append(
            [result["cv"]["mean"], result["nested"]["mean"], result["holdout"]["accuracy"]]
        )
    best_of_grid, nested, held_out = np.mean(scores, axis=0)
    assert best_of_grid > 0.56
    assert (nested, held_out) == pytest.approx((0.5, 0.5), abs=0.045)


def test_algorithms_are_compared_on_the_same_folds_and_the_winner_carries_over(service, dataset):
    request = {"target": "churn", "grid": {"max_depth": [1, 6], "n_estimators": [20]}}
    job = service.search(
        dataset,
        algorithm=["id3", "cart", "random_forest"],
        params={"criterion": "entropy"},
        **request,
    )
    found = candidates(service, job)
    assert len(found) == job["plan"]["n_candidates"] == 6
    assert job["result"]["algorithm"] == found[0]["params"]["algorithm"] != "id3"
    [stump] = [each for each in found if each["params"] == {"algorithm": "id3", "max_depth": 1}]
    alone = service.search(dataset, target="churn", algorithm="id3", grid={"max_depth": [1]})
    assert stump["fold_scores"] == candidates(service, alone)[0]["fold_scores"]
    again = service.train(dataset, target="churn", params_from_job=job["id"])["result"]
    assert (again["params"], again["holdout"]) == (
        job["result"]["params"],
        job["result"]["holdout"],
    )


def test_a_list_of_grids_may_name_algorithms(service, dataset):
    grid = [{"algorithm": ["c45"], "confidence": [0.1, 0.3]}, {"max_depth": [2]}]
    found = candidates(service, service.search(dataset, grid=grid, **TREE))
    assert sorted(each["params"]["algorithm"] for each in found) == ["c45", "c45", "cart"]


def test_every_algorithm_has_a_default_grid(service):
    names = ["cart", "id3", "c45", "random_forest", "extra_trees", "voting_forest"]
    request = {"target": "churn", "algorithm": names, "params": {"n_estimators": 3}}
    job = service.search(service.upload(customers(100)), **request)
    assert {each["params"]["algorithm"] for each in candidates(service, job)} == set(names)
    assert job["plan"]["grid"][3].keys() > {"min_samples_leaf", "max_features", "max_depth"}


def test_a_random_search_samples_a_huge_grid_by_its_seed(service, dataset):
    names = ("max_depth", "min_samples_split", "max_leaf_nodes")
    grid = {name: {"start": 2, "stop": 9000} for name in names}
    first, second, third = (
        candidates(service, service.search(dataset, grid=grid, max_candidates=7, seed=seed, **TREE))
        for seed in (0, 0, 1)
    )
    assert len(first) == 7
    assert first == second
    assert all(each["params"] not in [other["params"] for other in third] for each in first)


def test_one_standard_error_takes_a_smaller_model_near_the_best(service, dataset):
    request = TREE | {"target": "spend"}
    request["grid"] = {"max_leaf_nodes": list(range(40, 1, -1))}
    best, simple = (
        service.search(dataset, select=way, **request) for way in ("best", "one_standard_error")
    )
    found = candidates(service, simple)
    floor = found[0]["mean"] - np.std(found[0]["fold_scores"], ddof=1) / np.sqrt(5)
    fewest = min(each["params"]["max_leaf_nodes"] for each in found if each["mean"] >= floor)
    assert simple["result"]["size"]["n_leaves"] == fewest < best["result"]["size"]["n_leaves"]


def test_weights_fit_and_score_like_repeated_rows(service):
    table = customers().assign(count=np.arange(400) % 3)
    request = TREE | {"params": {"max_depth": 3}, "holdout": None}
    weighted = service.train(service.upload(table), weight="count", **request)
    repeated = table.loc[table.index.repeat(table.pop("count"))]
    assert weighted["result"]["train"] == pytest.approx(
        service.train(service.upload(repeated), **request)["result"]["train"]
    )
    assert "rows_without_weight" in codes(weighted)


def test_a_tuned_threshold_decides_predictions_and_scores(service):
    table = customers()
    request = {"target": "churn", "holdout": {"rows": {"test": TEST_ROWS}}, "scoring": "f1"}
    request["params"] = {"n_estimators": 20, "class_weight": {"Yes": 0.02}, "max_depth": 3}
    dataset = service.upload(table)
    plain, tuned = (service.train(dataset, tune_threshold=on, **request) for on in (False, True))
    result, held_out = tuned["result"], table.iloc[TEST_ROWS]
    answer = service.predict(tuned["model_id"], held_out.replace({np.nan: None}).to_dict("records"))
    flagged = [shares["Yes"] >= result["threshold"] for shares in answer["probabilities"]]
    assert flagged == [label == "Yes" for label in answer["predictions"]]
    assert result["holdout"]["f1"] == pytest.approx(f1_score(held_out["churn"] == "Yes", flagged))
    assert result["per_class"][1]["f1"] == result["holdout"]["f1"]
    for scores in (result["holdout"]["f1"], result["out_of_bag"]["f1"], result["cv"]["mean"]):
        assert scores > plain["result"]["holdout"]["f1"] + 0.1
    table.loc[TEST_ROWS, "churn"] = "No"
    relabelled = service.search(
        service.upload(table), tune_threshold=True, nested=True, grid={}, **request
    )["result"]
    assert relabelled["threshold"] == result["threshold"]
    assert relabelled["nested"]["mean"] == pytest.approx(result["cv"]["mean"], abs=0.1)
