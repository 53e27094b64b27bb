import json

import pytest
from pydantic import ValidationError

from tests.support.locked import refusal
from treefold.schemas.explanations import ExplanationRequest
from treefold.schemas.keys import KeyRequest
from treefold.schemas.training import SearchRequest

SEARCH = {"dataset_id": "ds", "target": "y"}


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        (ExplanationRequest, {"rows": [1] * 1000}),
        (KeyRequest, {"scopes": ["none"] * 1000}),
        (SearchRequest, SEARCH | {"holdout": {"rows": ["a"] * 1000}}),
        (SearchRequest, SEARCH | {"features": [1] * 1000}),
        (SearchRequest, SEARCH | {"grid": {str(number): 1 for number in range(1000)}}),
    ],
)
def test_many_bad_items_cost_no_more_than_one(shape, body):
    with pytest.raises(ValidationError) as raised:
        shape.model_validate(body)
    assert raised.value.error_count() < 10


@pytest.mark.parametrize("path", ["/v1/searches", "/v1/models/any/explain"])
@pytest.mark.parametrize(("item", "count"), [(b"1,", 2_500_000), (b"[],", 200_000)])
def test_a_body_of_too_many_values_is_refused_unparsed(service, path, item, count):
    response = service.http.post(path, content=b'{"rows": [' + item * count)
    assert refusal(response) == (413, "request_too_large")


@pytest.mark.parametrize(
    "spoil", [lambda text: text, lambda text: text[:-1]], ids=["shape", "syntax"]
)
def test_a_large_faulty_body_is_refused_as_a_small_one_is(service, spoil):
    def problem(n_items):
        body = spoil(json.dumps(SEARCH | {"holdout": {"rows": ["a"] * n_items}}))
        answer = service.http.post("/v1/searches", content=body).json()
        return answer["status"], answer["code"], answer["detail"][:40]

    assert problem(300_000) == problem(1)


def test_a_large_body_without_fault_reaches_its_route(service, churn, row):
    rows = [row | {"note": "x" * 1000}] * 200
    response = service.http.post(f"/v1/models/{churn}/explain", json={"rows": rows})
    assert len(response.json()["contributions"]) == 200
