"""The tutorials' workflows, over HTTP, from the untouched files."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split


def test_manual_folds_and_a_depth_grid_on_banknotes(service, data):
    dataset = service.upload(data / "seeds/data_banknote_authentication.csv")
    common = {"target": "column_5", "algorithm": "cart", "holdout": None, "cv": {"kind": "kfold"}}
    assert 0.975 < service.train(dataset, **common)["result"]["cv"]["mean"] < 0.99
    grid = {"max_depth": {"start": 1, "stop": 20}, "min_samples_split": {"start": 2, "stop": 20}}
    job = service.search(dataset, grid=grid, **common)
    candidates = service.get(f"/v1/jobs/{job['id']}/candidates", limit=1000)["items"]
    assert len(candidates) == 342
    assert job["result"]["n_rows"]["train"] == 1372
    assert job["result"]["cv"]["mean"] == candidates[0]["mean"] == pytest.approx(0.984, abs=0.007)
    tied = [tuple(each["params"].values()) for each in candidates if each["rank"] == 1]
    assert tuple(job["result"]["best_params"].values()) == min(tied)


@pytest.mark.parametrize(
    ("algorithm", "grid", "f1"),
    [
        ("cart", {"max_depth": [150, 155, 160]}, 0.87),
        ("random_forest", {"n_estimators": [5, 10, 20, 50], "max_depth": [50, 150, 250]}, 0.92),
    ],
)
def test_f1_grids_on_advertisements(service, data, algorithm, grid, f1):
    result = service.search(
        service.upload(data / "seeds/ad.data.gz"),
        target="column_1559",
        algorithm=algorithm,
        params={"criterion": "entropy"},
        grid=grid | {"min_samples_split": [1, 2, 3], "min_samples_leaf": [1, 2, 3]},
        holdout={"fraction": 0.25, "kind": "random"},
        scoring="f1",
    )["result"]
    assert result["positive_class"] == "ad."
    assert result["cv"]["mean"] == pytest.approx(f1, abs=0.025)
    assert result["holdout"]["f1"] == pytest.approx(f1, abs=0.04)
    assert result["holdout"]["accuracy"] > 0.95 > result["baseline"]["accuracy"]
    assert sum(map(sum, result["confusion_matrix"]["counts"])) == 820
    assert result["per_class"][0]["f1"] == result["holdout"]["f1"]


def test_a_multiway_tree_pruned_on_the_titanics_validation_rows(service, data):
    order = np.random.RandomState(0).permutation(999)
    rest = np.random.RandomState(1).permutation(order[:799])
    job = service.train(
        service.upload(data / "seeds/titanic_manifest.csv"),
        target="survived",
        features=["pclass", "sex", "sibsp", "parch", "embarked", "age", "fare"],
        categorical=["pclass", "sibsp", "parch"],
        algorithm="cart",
        params={"max_depth": 3, "categorical_split": "multiway", "pruning": "reduced_error"},
        holdout={"rows": {"validation": rest[599:].tolist(), "test": order[799:].tolist()}},
    )
    before, after = job["result"]["pruning"].values()
    assert (before["size"]["n_leaves"], after["size"]["n_leaves"]) == (13, 9)
    assert list(before["error"].values()) == pytest.approx([0.207, 0.135, 0.205], abs=5e-4)
    assert list(after["error"].values()) == pytest.approx([0.210, 0.135, 0.205], abs=5e-4)
    published = {
        ("female", 1, "S", 2): 1,
        ("female", 2, "S", 70): 1,
        ("female", 3, "C", 30): 1,
        ("female", 3, "Q", 30): 0,
        ("female", 3, "S", 30): 0,
        ("male", 1, "S", 30): 0,
        ("male", 2, "S", 5): 1,
        ("male", 2, "S", 14): 0,
        ("male", 3, "S", 5): 0,
    }
    names, others = ("sex", "pclass", "embarked", "age"), {"sibsp": 0, "parch": 0, "fare": 10}
    rows = [dict(zip(names, values, strict=True)) | others for values in published]
    assert service.predict(job["model_id"], rows)["predictions"] == list(published.values())


def test_a_forest_by_hand_on_moons(service):
    points, moon = make_moons(100_000, noise=0.3, random_state=42)
    dataset = service.upload(pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "moon": moon}))
    tuned = service.search(
        dataset, target="moon", algorithm="cart", grid={"max_leaf_nodes": [2, 17]}
    )
    assert tuned["result"]["best_params"] == {"max_leaf_nodes": 17}
    assert tuned["result"]["holdout"]["accuracy"] == pytest.approx(0.908, abs=0.008)
    result = service.train(
        dataset,
        target="moon",
        algorithm="voting_forest",
        params_from_job=tuned["id"],
        params={"n_estimators": 1000, "max_samples": 100},
    )["result"]
    assert result["params"]["max_leaf_nodes"] == 17
    assert result["members"]["accuracy"] == pytest.approx(0.852, abs=0.008)
    assert result["holdout"]["accuracy"] == pytest.approx(0.908, abs=0.008)


@pytest.mark.parametrize(
    ("depth", "train", "test"), [(2, 0.964, 0.895), (3, 0.982, 0.974), (4, 1, 0.974)]
)
def test_depth_against_overfitting_on_iris(service, data, depth, train, test):
    _, test_rows = train_test_split(range(150), test_size=0.25, random_state=0)
    result = service.train(
        service.upload(data / "seeds/iris.csv"),
        target="species",
        algorithm="cart",
        params={"max_depth": depth},
        holdout={"rows": {"test": test_rows}},
    )["result"]
    assert round(result["train"]["accuracy"], 3) == train
    assert round(result["holdout"]["accuracy"], 3) == test
