"""Reports on held-out rows, and evaluations on other datasets."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

from tests.support.samples import customers

TEST_ROWS = list(range(0, 400, 4))
FOREST = {
    "target": "churn",
    "params": {"n_estimators": 20},
    "holdout": {"rows": {"test": TEST_ROWS}},
}


def report_of(service, job):
    return service.get(f"/v1/models/{job['model_id']}/report")


def post_evaluation(service, job, table, **request):
    body = {"dataset_id": service.upload(table)["id"], **request}
    return service.http.post(f"/v1/models/{job['model_id']}/evaluations", json=body)


def evaluate(service, job, table, **request):
    response = post_evaluation(service, job, table, **request)
    assert response.status_code == 202, response.text
    return service.finish(response.json())


def answers(service, job, table):
    return service.predict(job["model_id"], table.replace({np.nan: None}).to_dict("records"))


def codes(body):
    return {warning["code"] for warning in body["warnings"]}


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(customers())


@pytest.fixture(scope="module")
def forest(service, dataset):
    return service.train(dataset, **FOREST)


def test_a_report_outlives_its_dataset_and_agrees_with_the_predictions(service):
    dataset = service.upload(customers())
    job = service.search(dataset, grid={"max_depth": [None, 1, 4], "bootstrap": [True]}, **FOREST)
    assert service.http.delete(f"/v1/datasets/{dataset['id']}").is_success
    report, held_out = report_of(service, job), customers().iloc[TEST_ROWS]
    assert report == report_of(service, job)
    assert (report["scored_on"], report["n_rows"]) == ("holdout", 100)
    for name, found in report["metrics"].items():
        assert found["low"] < found["value"] == job["result"]["holdout"][name] < found["high"]
        assert found["baseline"] == job["result"]["baseline"][name]
    shares = [each["Yes"] for each in answers(service, job, held_out)["probabilities"]]
    expected = peer.roc_curve(held_out["churn"] == "Yes", shares, drop_intermediate=False)
    [roc], [calibration] = report["roc"], report["calibration"]
    assert roc["false_positive_rate"] == pytest.approx(expected[0])
    assert roc["true_positive_rate"] == pytest.approx(expected[1])
    assert report["precision_recall"][0]["recall"] == roc["true_positive_rate"][1:]
    assert np.dot(calibration["observed"], calibration["n_rows"]) == pytest.approx(
        (held_out["churn"] == "Yes").sum()
    )
    drops = {each["feature"]: each["permutation"] for each in report["importances"]}
    assert drops["age"] > 0.1 > abs(drops["region"])
    [curve] = report["validation_curves"]
    assert [point["value"] for point in curve["points"]] == [1, 4, None]
    assert max(point["validation"] for point in curve["points"]) == job["result"]["cv"]["mean"]


def test_regression_gets_residuals_and_a_date_is_one_feature(service):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 37 % 300, "D")
    table = customers().assign(day=days, visits=days.day_of_week * 10.5)
    job = service.train(service.upload(table), target=["visits", "spend"], algorithm="cart")
    report = report_of(service, job)
    residuals, scores = (report["per_target"]["spend"][part] for part in ("residuals", "metrics"))
    assert np.hypot(residuals["mean"], residuals["std"]) == pytest.approx(scores["rmse"])
    assert sum(residuals["histogram"]["counts"]) == 80
    [day] = [each for each in report["importances"] if each["feature"] == "day"]
    assert day["permutation"] > 0.5
    assert sum(each["impurity"] for each in report["importances"]) == pytest.approx(1)


def test_without_a_holdout_the_report_says_so(service, dataset):
    report = report_of(service, service.train(dataset, **FOREST | {"holdout": None}))
    assert (report["scored_on"], report["metrics"], report["roc"]) == (None, {}, None)
    assert {each["permutation"] for each in report["importances"]} == {None}
    assert "no_holdout" in codes(report)


def test_a_refitted_model_reports_on_the_one_that_was_held_out_against(service, dataset, forest):
    refitted = service.train(dataset, refit_on_all=True, **FOREST)
    reports = [report_of(service, job) for job in (refitted, forest)]
    drops = [{each["feature"]: each["permutation"] for each in r["importances"]} for r in reports]
    assert (reports[0]["metrics"], drops[0]) == (reports[1]["metrics"], drops[1])
    failed = post_evaluation(service, refitted, customers()).json()
    assert service.get(f"/v1/jobs/{failed['id']}", wait=60)["error"]["code"] == "all_rows_seen"


def test_seen_rows_are_left_out_whatever_the_order_format_and_extra_columns(service, forest):
    new = pd.concat([customers().iloc[TEST_ROWS], customers(200, seed=1)])
    mixed = pd.concat([customers(), customers(200, seed=1)]).sample(frac=1, random_state=0)
    mixed.iloc[:, ::-1].assign(note="x").to_parquet(file := io.BytesIO(), index=False)
    job = evaluate(service, forest, file.getvalue())
    result = job["result"]
    assert (job["kind"], result["n_seen"], result["n_rows"]) == ("evaluation", 300, 300)
    expected = peer.accuracy_score(new["churn"], answers(service, forest, new)["predictions"])
    assert result["metrics"]["accuracy"]["value"] == pytest.approx(expected)


def test_an_identifier_settles_which_of_many_equal_rows_were_seen(service):
    table = customers(700)[["plan", "churn"]].assign(id=np.arange(700) + 1)
    job = service.train(service.upload(table[:400]), **FOREST)
    assert evaluate(service, job, table[300:])["result"]["n_seen"] == 75


def test_two_models_are_compared_on_the_rows_that_neither_has_seen(service, forest):
    table = pd.concat([customers(), customers(200, seed=1), customers(500, seed=2)])
    request = FOREST | {"features": ["spend", "income"], "holdout": None, "positive_class": "No"}
    weak = service.train(service.upload(customers(200, seed=1)), **request)
    result = evaluate(service, forest, table, compare_to=weak["model_id"])["result"]
    comparison = result["comparison"]
    assert (result["n_seen"], comparison["better"]) == (500, forest["model_id"])
    gap = comparison["difference"]["recall"]
    assert (
        gap["value"]
        == result["metrics"]["recall"]["value"] - comparison["metrics"]["recall"]["value"]
    )
    assert 0 < gap["low"] < gap["value"] < gap["high"]
    itself = evaluate(service, forest, table, compare_to=forest["model_id"])["result"]["comparison"]
    assert (itself["better"], set(itself["difference"]["f1"].values())) == (None, {0})


def test_labels_spelt_otherwise_are_refused_but_a_new_class_is_scored(service, forest):
    table = customers(seed=1)
    refused = post_evaluation(service, forest, table.assign(churn=table["churn"] + "."))
    assert refused.status_code == 422
    assert all(label in refused.json()["detail"] for label in ("'Yes.'", "'Yes'"))
    table.loc[:4, "churn"] = "Paused"
    job = evaluate(service, forest, table)
    matrix = job["result"]["confusion_matrix"]
    assert (matrix["labels"], sum(matrix["counts"][2][:2])) == (["No", "Yes", "Paused"], 5)
    assert "new_class" in codes(job)


def test_an_evaluation_that_cannot_work_is_refused(service, dataset, forest):
    for absent in ("age", "churn"):
        refused = post_evaluation(service, forest, customers().drop(columns=absent))
        assert f"lacks {absent!r}" in refused.json()["detail"]
    other = service.train(dataset, target="spend", algorithm="cart")["model_id"]
    for request, code in [
        ({"compare_to": other}, "not_comparable"),
        ({"compare_to": "nobody"}, "model_not_found"),
        ({"scoring": "r2"}, "invalid_metric"),
        ({"weight": "absent"}, "unknown_column"),
    ]:
        assert post_evaluation(service, forest, customers(), **request).json()["code"] == code


@pytest.mark.parametrize("target", [[0.5, 1.5, 2.5] * 2, ["a", "b"] * 3, [True, False] * 3])
def test_a_tiny_table_still_gets_a_report_and_an_evaluation(service, target):
    table = pd.DataFrame({"kind": ["x", "y"] * 3, "answer": target})
    job = service.train(service.upload(table), target="answer", algorithm="cart")
    assert report_of(service, job) == report_of(service, job)
    assert evaluate(service, job, table)["result"]["n_rows"] == 1


def test_the_adult_test_files_trailing_dots_are_refused(service, data):
    dataset = service.upload(data / "real/adult.data")
    job = service.train(dataset, target="column_15", algorithm="cart", params={"max_depth": 2})
    detail = post_evaluation(service, job, data / "real/adult.test").json()["detail"]
    assert "has '<=50K.', '>50K.', and the model has '<=50K', '>50K'" in detail
