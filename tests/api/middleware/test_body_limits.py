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
def test_a_body_of_millions_of_values_is_refused_unparsed(service, path):
    response = service.http.post(path, content=b'{"rows": [' + b"[]," * 1_000_001)
    assert refusal(response) == (413, "request_too_large")
