"""Gradient boosting and the automatic search, over HTTP."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit, softmax

from tests.support.samples import customers

BOOST = {"algorithm": "gradient_boosting"}


def shops(n_rows=600, seed=0):
    frame, random = customers(n_rows, seed), np.random.default_rng(seed)
    shop = random.integers(50, size=n_rows)
    return frame.assign(
        shop=[f"s{n}" for n in shop], spend=frame["spend"].abs() + 1 + 30 * (shop % 3)
    )


def rows_of(frame):
    return json.loads(frame.to_json(orient="records"))


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(shops())


@pytest.fixture(scope="module")
def automatic(service, dataset):
    return service.search(dataset, target="churn", exclude=["spend"], model_name="automatic")


def refusal(service, kind, dataset, **request):
    response = service.http.post(f"/v1/{kind}", json={"dataset_id": dataset["id"], **request})
    assert response.status_code == 422, response.text
    return response.json()["detail"]


def test_a_search_that_names_only_a_target_compares_boosters_and_a_forest(service, automatic):
    plan, result = automatic["plan"], automatic["result"]
    assert (plan["algorithm"], plan["ranked_by"], plan["scoring"]) == (
        "auto",
        "log_loss",
        "accuracy",
    )
    candidates = service.get(f"/v1/jobs/{automatic['id']}/candidates")["items"]
    assert {each["params"]["algorithm"] for each in candidates} == {
        "gradient_boosting",
        "random_forest",
    }
    dropped = [each for each in candidates if each["mean"] is None]
    assert dropped and all(each["fold_scores"].count(None) == 3 for each in dropped)
    assert result["best_params"] == candidates[0]["params"]
    assert result["params"]["n_estimators"] < result["best_params"]["n_estimators"]
    assert result["params"]["learning_rate"] == pytest.approx(
        result["best_params"]["learning_rate"] / 3, rel=0.01
    )
    assert result["cv"]["metric"] == "accuracy" and result["cv"]["mean"] > 0.8
    assert result["holdout"]["log_loss"] < result["baseline"]["log_loss"] * 0.6
    report = service.get("/v1/models/automatic/report")
    assert max(report["importances"], key=lambda each: each["permutation"])["feature"] == "age"


def test_a_training_from_the_winner_gives_the_same_model(service, dataset, automatic):
    again = service.train(
        dataset, target="churn", exclude=["spend"], params_from_job=automatic["id"]
    )
    assert again["result"]["holdout"] == automatic["result"]["holdout"]


def test_params_or_a_grid_keep_the_forest_and_scoring_ranks(service, dataset):
    few = {"target": "churn", "cv": {"folds": 2}}
    assert (
        service.search(dataset, params={"n_estimators": 2}, **few)["plan"]["algorithm"]
        == "random_forest"
    )
    plan = service.search(dataset, scoring="f1", **few)["plan"]
    assert (plan["algorithm"], plan["ranked_by"]) == ("auto", None)
    several = service.search(dataset, target=["churn", "plan"], cv={"folds": 2}, max_candidates=1)
    assert several["result"]["algorithm"] == "random_forest"


def test_changing_held_out_rows_changes_no_prediction(service):
    frame, changed = shops(), shops(seed=1)
    changed[:450] = frame[:450]
    request = {
        "target": "spend",
        "cv": {"kind": "kfold", "folds": 3},
        "holdout": {"rows": {"test": [*range(450, 600)]}},
    }
    jobs = [service.search(service.upload(each), **request) for each in (frame, changed)]
    first, second = (service.predict(job["model_id"], rows_of(changed)) for job in jobs)
    assert first["predictions"] == second["predictions"]


def test_auto_takes_a_loss_and_constraints(service, dataset):
    params = {"loss": "poisson", "monotonic_cst": {"income": -1}}
    job = service.search(
        dataset, target="spend", algorithm="auto", params=params, nested=True, cv={"folds": 2}
    )
    assert (
        params.items() <= job["result"]["params"].items()
        and job["result"]["nested"]["metric"] == "r2"
    )
    rows = [rows_of(shops())[0] | {"income": income} for income in range(0, 100, 5)]
    assert (np.diff(service.predict(job["model_id"], rows)["predictions"]) <= 0).all()


def test_every_number_of_rounds_scores_as_it_does_alone(service, dataset):
    request = {"target": "spend", "cv": {"folds": 2}, **BOOST}
    job = service.search(dataset, grid={"n_estimators": [3, 9]}, **request)
    for each in service.get(f"/v1/jobs/{job['id']}/candidates")["items"]:
        assert (
            service.train(dataset, params=each["params"], **request)["result"]["cv"]["mean"]
            == each["mean"]
        )


@pytest.mark.parametrize(
    ("target", "params", "scale", "link"),
    [
        ("churn", {}, "log_odds", expit),
        ("plan", {}, "logit", softmax),
        ("spend", {}, "value", lambda sums: sums),
        ("spend", {"loss": "gamma"}, "log", np.exp),
    ],
)
def test_contributions_add_up_and_onnx_agrees(service, dataset, target, params, scale, link):
    job = service.train(dataset, target=target, params={"n_estimators": 15, **params}, **BOOST)
    frame, path = shops(30, seed=2), f"/v1/models/{job['model_id']}"
    frame.loc[:1, "shop"] = ["new", None]
    answer = service.http.post(f"{path}/explain", json={"rows": rows_of(frame)}).json()

    def numbers(amounts):
        return np.array([*amounts.values()] if isinstance(amounts, dict) else [amounts])

    expected = np.array([*map(numbers, answer["probabilities"] or answer["predictions"])])
    sums = [
        numbers(answer["base_value"]) + sum(map(numbers, row.values()))
        for row in answer["contributions"]
    ]
    assert answer["scale"] == scale
    np.testing.assert_allclose([*map(link, sums)], expected, rtol=1e-6)

    session = onnxruntime.InferenceSession(service.http.get(f"{path}/download?format=onnx").content)
    feed = {
        each.name: frame[[each.name]].to_numpy(float)
        if "double" in each.type
        else frame[[each.name]].fillna("").to_numpy(object)
        for each in session.get_inputs()
    }
    np.testing.assert_allclose(session.run(None, feed)[-1].reshape(30, -1), expected, rtol=1e-12)


def test_a_drawing_speaks_of_the_users_categories(service, dataset):
    job = service.train(
        dataset, target="spend", features=["shop"], params={"n_estimators": 2}, **BOOST
    )
    path = f"/v1/models/{job['model_id']}/tree"
    view = service.get(path, max_depth=1)
    low, high = (set(node["condition"]["categories"]) for node in view["nodes"][1:])
    assert len(low | high) == 50 and not low & high and {"s0", "s3"} <= low and {"s2", "s5"} <= high
    assert (
        view["adds_to"] == "spend"
        and view["nodes"][1]["prediction"] < 0 < view["nodes"][2]["prediction"]
    )
    for text in ("rules", "dot", "svg"):
        assert "to spend" in service.http.get(path, params={"format": text}).text


@pytest.mark.parametrize(
    ("kind", "request_", "cause"),
    [
        ("trainings", {"algorithm": "auto"}, "/v1/searches"),
        ("searches", {"algorithm": "auto", "grid": {"max_depth": [1]}}, "without a grid"),
        ("trainings", BOOST | {"target": ["churn", "plan"]}, "takes one target"),
        ("trainings", BOOST | {"params": {"loss": "poisson"}}, "loss must be"),
        (
            "trainings",
            BOOST | {"target": "spend", "params": {"loss": "quantile"}},
            "quantile must be",
        ),
        ("trainings", BOOST | {"params": {"monotonic_cst": {"incme": 1}}}, "Did you mean 'income'"),
        ("trainings", BOOST | {"params": {"monotonic_cst": {"plan": 1}}}, "no order"),
        (
            "trainings",
            BOOST | {"target": "plan", "params": {"monotonic_cst": {"age": 1}}},
            "3 classes",
        ),
    ],
)
def test_what_cannot_work_is_refused(service, dataset, kind, request_, cause):
    assert cause in refusal(service, kind, dataset, **{"target": "churn"} | request_)


def test_a_refit_on_all_rows_learns_the_latest_ones(service):
    x = np.random.default_rng(0).normal(size=600)
    frame = pd.DataFrame(
        {"day": np.arange(600) * 1.5, "x": x, "y": x + 100 * (np.arange(600) >= 560)}
    )
    holdout, params = {"kind": "time", "by": "day", "fraction": 0.2}, {"early_stopping": True}
    job = service.train(
        service.upload(frame),
        target="y",
        features=["day", "x"],
        holdout=holdout,
        params=params,
        **BOOST,
    )
    assert service.predict(job["model_id"], [{"day": 890, "x": 0}])["predictions"][0] > 80


def test_a_forest_takes_no_parameters_from_a_booster(service, dataset, automatic):
    request = {"algorithm": "random_forest", "params_from_job": automatic["id"]}
    assert service.train(dataset, target="churn", **request)["plan"]["params"] == {}


def test_a_high_quantile_is_not_called_worse_than_the_mean(service, dataset):
    params = {"loss": "quantile", "quantile": 0.99, "n_estimators": 3}
    job = service.train(dataset, target="spend", params=params, **BOOST)
    assert job["result"]["holdout"]["r2"] < 0
    report = service.get(f"/v1/models/{job['model_id']}/report")
    assert "no_better_than_baseline" not in str([job["warnings"], report["warnings"]])
