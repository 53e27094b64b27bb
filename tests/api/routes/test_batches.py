import csv
import io
import json

import pandas as pd
import pytest

from tests.support.orders import download, orders, post, records, run_batch

BATCHES = "/v1/models/orders-churn/batches"
pytestmark = pytest.mark.usefixtures("churn")


def drift_of(job):
    return {each["feature"]: each for each in job["result"]["drift"]}


def test_formulas_are_text_in_csv_and_exact_elsewhere(service):
    notes = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", 'a, "b"\nc', "-5", "plain"]
    frame = orders(len(notes)).assign(**{"=note": notes, "debt": -1.5, "zip": "08123"})
    kept = ["=note", "debt", "zip", "joined", "churn"]
    job = run_batch(service, "orders-churn", frame, keep_columns=kept, probabilities=False)
    assert job["result"]["columns"] == [*kept, "prediction"]
    header, *lines = csv.reader(io.StringIO(download(service, job, "csv").decode()))
    assert header == ["'=note", *kept[1:], "prediction"]
    assert [line[0] for line in lines] == ["'" + note for note in notes[:4]] + notes[4:]
    assert lines[0][1:3] == ["-1.5", "08123"]
    rows = [json.loads(line) for line in download(service, job, "jsonl").splitlines()]
    assert [{name: row[name] for name in kept} for row in rows] == records(frame[kept])
    assert pd.read_parquet(io.BytesIO(download(service, job, "parquet")))["=note"].tolist() == notes


def test_drift_names_what_moved(service):
    frame = orders(500, seed=7)
    frame["income"] += 30
    frame.loc[:249, "plan"] = "platinum"
    frame.loc[:249, "age"] = None
    job = run_batch(service, "orders-churn", frame)
    drift = drift_of(job)
    assert {name for name, each in drift.items() if each["drifted"]} == {"income", "plan", "age"}
    assert (drift["plan"]["unseen_share"], drift["plan"]["missing_share"]) == (0.5, 0)
    assert (drift["age"]["missing_share"], drift["age"]["training_missing_share"]) == (0.5, 0)
    assert [each["psi"] for each in drift.values()] == sorted(
        (each["psi"] for each in drift.values()), reverse=True
    )
    assert [each["code"] for each in job["warnings"]] == ["unseen_category", "drift"]


@pytest.mark.parametrize("n_rows", [2, 15, 300])
def test_chance_is_not_drift(service, n_rows):
    assert run_batch(service, "orders-churn", orders(n_rows, seed=8))["warnings"] == []


def test_many_pieces_keep_their_order_and_share_a_warning(service):
    few = orders(100, seed=9)
    few.loc[7, "plan"] = "platinum"
    frame = pd.concat([few] * 700).assign(place=range(70_000))
    job = run_batch(service, "orders-churn", frame, keep_columns=["place"])
    assert job["progress"]["done"] == job["result"]["n_rows"] == 70_000
    [warning] = [each for each in job["warnings"] if each["code"] == "unseen_category"]
    assert "later rows" in warning["message"]
    output = pd.read_csv(io.BytesIO(download(service, job, "csv")))
    assert output["place"].tolist() == list(range(70_000))
    expected = service.predict("orders-churn", records(few))["predictions"]
    assert output["prediction"].tolist() == expected * 700


def test_what_cannot_work_is_refused_before_it_is_queued(service):
    for frame, kept, code in [
        (orders(5).drop(columns="age"), [], "missing_feature"),
        (orders(5), ["id"], "unknown_column"),
        (orders(5).assign(prediction=1), ["prediction"], "column_clash"),
    ]:
        body = {"dataset_id": service.upload(frame)["id"], "keep_columns": kept}
        assert post(service, BATCHES, 422, json=body)["code"] == code


def test_text_among_numbers_fails_the_job_with_its_row(service):
    dataset = service.upload(orders(5).assign(age=[30, 31, "old", 33, 34]))
    job = post(service, BATCHES, 202, json={"dataset_id": dataset["id"]})
    job = service.get(f"/v1/jobs/{job['id']}", wait=100)
    assert job["error"]["detail"].startswith("Row 2, column 'age'")
    assert service.http.get(f"/v1/jobs/{job['id']}/download").status_code == 409
    training = service.get("/v1/models/orders-churn")["job_id"]
    assert service.http.get(f"/v1/jobs/{training}/download").json()["code"] == "no_download"
