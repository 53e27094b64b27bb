"""A refusal names the request's field to change."""

import pytest

from tests.support.samples import customers
from treefold.client import Client
from treefold.errors import InvalidInput

CART = {"algorithm": "cart"}


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(customers())


@pytest.mark.parametrize(
    ("field", "asked"),
    [
        ("seed", {"seed": -1}),
        ("cv.folds", {"cv": {"folds": 1}}),
        ("cv.fold", {"cv": {"fold": 3}}),
        ("positive_class", {"positive_class": []}),
        ("positive_class", {"positive_class": "Maybe"}),
        ("target", {"target": "absent"}),
        ("exclude", {"exclude": ["absent"]}),
        ("weight", {"weight": "income"}),
        ("scoring", {"scoring": "rmse"}),
        ("task", {"task": "regression"}),
        ("costs", {"target": "spend", "costs": {"false_negative": 5}}),
        ("cv.column", {"cv": {"kind": "group"}}),
        ("cv.column", {"cv": {"column": "region"}}),
        ("holdout.by", {"holdout": {"fraction": 0.2, "kind": "group", "by": "region"}}),
        ("cv.folds", {"cv": {"column": "plan", "folds": 4}}),
        ("params.max_depth", CART | {"params": {"max_depth": 0}}),
        ("grid.max_depth", CART | {"grid": {"max_depth": [1, 0]}}),
        ("grid", CART | {"grid": [{"max_depth": [1]}, {"max_depth": [0]}]}),
        ("params.monotonic_cst", {"algorithm": "auto", "params": {"monotonic_cst": {"plan": 1}}}),
        ("max_candidates", CART | {"grid": {"max_depth": {"start": 1, "stop": 10**7}}}),
        ("params_from_job", {"params_from_job": "job_absent"}),
    ],
)
def test_a_refused_search_names_its_field(service, dataset, field, asked):
    body = {"dataset_id": dataset["id"], "target": "churn"} | asked
    assert service.http.post("/v1/searches", json=body).json()["field"] == field


def test_a_refused_value_is_named_by_row_and_column(service, dataset):
    job = service.train(dataset, target="churn", features=["age"], **CART)
    rows = [{"age": 30}, {"age": "old"}]
    for key in ("rows", "dataframe_records", "instances", "inputs"):
        route = "predict" if key == "rows" else "invocations"
        refusal = service.http.post(f"/v1/models/{job['model_id']}/{route}", json={key: rows})
        assert refusal.json()["field"] == f"{key}.1.age"


def test_the_client_raises_the_field(service, dataset):
    with Client(service.url) as client, pytest.raises(InvalidInput) as refusal:
        client.train(dataset["id"], target="churn", scoring="rmse")
    assert refusal.value.field == "scoring"


def test_an_error_about_no_field_has_none(service):
    assert "field" not in service.http.get("/v1/jobs/job_absent").json()


def test_a_users_backticks_name_no_field():
    assert InvalidInput("bad", "The file's column '`a`' is odd. Set `types`.").field == "types"


def test_a_refused_file_names_the_option_that_settles_it(service):
    assert service.http.post("/v1/datasets", content=b"age,plan\n").json()["field"] == "header"
