"""Thresholds that are given or follow from costs, on every way of predicting."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.support.orders import records
from treefold import load_model
from treefold.cli import app

COSTS = {"false_negative": 5, "false_positive": 1}
BOOSTER = {"algorithm": "gradient_boosting", "target": "late"}
PARAMS = {"n_estimators": 60, "max_leaf_nodes": 3, "min_samples_leaf": 100}


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    debt = random.normal(size=n_rows).round(2)
    is_late = random.random(n_rows) < 1 / (1 + np.exp(1.3 - 1.5 * debt))
    return pd.DataFrame({"debt": debt, "late": np.where(is_late, "late", "paid")})


def cost_of(is_flagged, frame):
    is_late = frame["late"] == "late"
    return 5 * (is_late & ~is_flagged).sum() + (~is_late & is_flagged).sum()


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(loans(3_000))


@pytest.fixture(scope="module")
def costly(service, dataset):
    return service.train(dataset, **BOOSTER, params=PARAMS, costs=COSTS)


@pytest.mark.parametrize("class_weight", [None, {"late": 8, "paid": 1}])
def test_costs_give_a_threshold_near_the_best(service, client, dataset, class_weight):
    params = PARAMS | {"class_weight": class_weight}
    job, new = service.train(dataset, **BOOSTER, params=params, costs=COSTS), loans(20_000, 1)
    answers = client.predict(job["model_id"], new)
    best = min(cost_of(answers["probability_late"] >= cut / 100, new) for cut in range(100))
    assert cost_of(answers["prediction"] == "late", new) <= 1.05 * best
    assert answers.attrs["threshold"] == job["result"]["threshold"]
    told = [each["message"] for each in job["warnings"] if "class_weight" in each["code"]]
    assert ["`costs`" in each for each in told] == ([True] if class_weight else [])


def test_the_report_gives_the_cost_at_each_threshold(service, costly):
    report = service.get(f"/v1/models/{costly['model_id']}/report")
    points = {each["threshold"]: each for each in report["thresholds"]}
    (hits, misses), (alarms, passed) = report["confusion_matrix"]["counts"]
    own = points[report["threshold"]]
    assert report["costs"] == COSTS and own["cost"] == 5 * misses + alarms
    for name in ("precision", "recall"):
        assert own[name] == pytest.approx(report["metrics"][name]["value"])
    assert (points[0]["cost"], points[1]["cost"]) == (alarms + passed, 5 * (hits + misses))
    assert report["metrics"]["brier"]["value"] < report["metrics"]["brier"]["baseline"]
    page = service.http.get(f"/ui/models/{costly['model_id']}/report").text
    assert 'type="range"' in page and f">{own['cost']:.0f}</td>" in page


@pytest.mark.parametrize("is_own", [True, False])
def test_every_way_decides_alike(service, client, dataset, tmp_path, is_own):
    model = service.train(dataset, **BOOSTER, params=PARAMS, threshold=0.3)["model_id"]
    frame, path, file = loans(60, 2), f"/v1/models/{model}", tmp_path / "model.joblib"
    shares = client.predict(model, frame)["probability_late"]
    # A row's own probability, so that the edge is tested.
    threshold = 0.3 if is_own else float(shares.sort_values().iloc[15])
    asked, rows = {} if is_own else {"threshold": threshold}, records(frame)
    expected = np.where(shares >= threshold, "late", "paid").tolist()

    for answer in (
        service.http.post(f"{path}/predict", params=asked, json={"rows": rows}).json(),
        service.http.post(f"{path}/invocations", params=asked, json={"inputs": rows}).json(),
        service.http.post(f"{path}/explain", json={"rows": rows, **asked}).json(),
        client.predict_rows(model, rows, **asked).model_dump(),
    ):
        assert (answer["predictions"], answer["threshold"]) == (expected, threshold)
    tensor = {"name": "debt", "shape": [60], "datatype": "FP64", "data": frame["debt"].tolist()}
    body = {"inputs": [tensor], "parameters": asked}
    answer = service.http.post(f"/v2/models/{model}/infer", json=body).json()
    assert answer["outputs"][0]["data"] == expected
    assert float(answer["parameters"]["threshold"]) == threshold

    batch = client.wait(client.batch(model, client.upload(frame), **asked))
    downloaded = pd.read_csv(io.BytesIO(service.http.get(f"/v1/jobs/{batch.id}/download").content))
    assert (downloaded["prediction"].tolist(), batch.result["threshold"]) == (expected, threshold)

    client.download_model(model, file)
    assert load_model(file).predict(frame, **asked).tolist() == expected
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    option = [] if is_own else ["--threshold", repr(threshold)]
    for source in (model, str(file)):
        words = ["predict", source, str(table), *option]
        printed = CliRunner().invoke(app, words, env={"TREEFOLD_URL": service.url}).stdout
        assert pd.read_csv(io.StringIO(printed))["prediction"].tolist() == expected


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"threshold": 0.2, "costs": COSTS}, "only one"),
        ({"threshold": 0, "tune_threshold": True}, "only one"),
        ({"threshold": 1.5}, "threshold"),
        ({"costs": {"false_negative": 0}}, "false_negative"),
        ({"costs": COSTS, "cv": None}, "cv cannot be null"),
        ({"costs": COSTS, "target": "debt"}, "two classes"),
    ],
)
def test_a_job_refuses_what_cannot_work(service, dataset, fields, words):
    body = {"dataset_id": dataset["id"], "target": "late", **fields}
    response = service.http.post("/v1/trainings", json=body)
    assert response.status_code == 422 and words in response.json()["detail"]


def test_a_prediction_refuses_a_threshold_that_cannot_work(service, dataset, costly):
    number = service.train(dataset, target="debt", algorithm="cart")["model_id"]
    rows = {"rows": records(loans(1))}
    assert "threshold" not in service.predict(number, rows["rows"])
    for model, threshold in ((number, 0.5), (costly["model_id"], 2), (costly["model_id"], "nan")):
        asked, path = {"threshold": threshold}, f"/v1/models/{model}"
        for response in (
            service.http.post(f"{path}/predict", params=asked, json=rows),
            service.http.post(f"{path}/batches", json={"dataset_id": dataset["id"], **asked}),
        ):
            assert response.status_code == 422 and "threshold" in response.json()["detail"]
