"""A NUL or a lone surrogate, wherever text reaches the database."""

import json

import pytest

from tests.support.samples import customers


@pytest.mark.parametrize(
    "path", ["datasets/a%00", "jobs/a%00", "jobs/a%00?wait=1", "models/a%00", "models/a@b%00"]
)
def test_a_path_that_holds_it_is_refused(service, path):
    assert service.http.get(f"/v1/{path}").status_code in (404, 422)


@pytest.mark.parametrize("text", ["a\0b", "a\ud800b"])
@pytest.mark.parametrize("field", ["dataset_id", "params_from_job", "target", "positive_class"])
def test_a_request_that_holds_it_is_refused(service, field, text):
    body = {"dataset_id": service.upload(customers(40))["id"], "target": "churn", field: text}
    headers = {"Content-Type": "application/json"}
    response = service.http.post("/v1/trainings", content=json.dumps(body), headers=headers)
    assert response.status_code in (404, 422), response.text


def test_a_table_that_holds_it_trains_and_predicts(service):
    table = customers(100).replace({"Yes": "Y\0es"})
    dataset = service.upload(table.to_parquet())
    job = service.search(dataset, target="churn", algorithm="cart", model_name="awkward")
    rows = table.dropna().to_dict("records")
    assert set(service.predict(job["model_id"], rows)["predictions"]) == set(table["churn"])
    assert service.get("/v1/jobs", dataset_id=dataset["id"])["total"] == 1
