"""What other systems' clients send. .ci/steps/clients.sh runs the clients themselves."""

import json
import struct

import numpy as np
import pytest

from tests.support.orders import FEATURES, orders, post, records, tensors

INFER, INVOKE = "/v2/models/orders-churn/infer", "/v1/models/orders-churn/invocations"
JSON_LENGTH = "Inference-Header-Content-Length"
FRAME = orders(12, seed=3)[FEATURES]
FRAME.loc[1, "joined"] = None
pytestmark = pytest.mark.usefixtures("churn")


@pytest.fixture
def expected(service):
    return service.predict("orders-churn", records(FRAME))


def test_health_and_metadata(service):
    assert service.get("/v2/health/live") == {"live": True}
    assert service.get("/v2/health/ready") == {"ready": True}
    assert service.get("/v2")["name"] == "treefold"
    for path in ("/v2/models/orders-churn", "/v2/models/orders-churn/versions/1"):
        assert service.get(f"{path}/ready")["ready"]
        metadata = service.get(path)
        assert metadata["versions"] == ["1"]
        assert [each["name"] for each in metadata["inputs"]] == FEATURES
        assert metadata["outputs"][0] == {
            "name": "prediction",
            "datatype": "BYTES",
            "shape": [-1, 1],
        }
    absent = service.http.get("/v2/models/orders-churn/versions/9/ready")
    assert (absent.status_code, "orders-churn@9" in absent.json()["error"]) == (404, True)


def test_columns_of_one_with_no_content_type(service, churn, expected):
    inputs = [
        each | {"shape": [len(FRAME), 1], "data": [[value] for value in each["data"]]}
        for each in tensors(FRAME.assign(note="ignored"))
    ]
    answer = post(service, INFER, content=json.dumps({"id": "7", "inputs": inputs}))
    assert (answer["id"], answer["model_version"]) == ("7", "1")
    assert answer["parameters"] == {"model_id": churn, "threshold": "0.5"}
    assert answer["outputs"][0]["data"] == expected["predictions"]
    assert {tuple(each["shape"]) for each in answer["outputs"]} == {(len(FRAME), 1)}


def test_binary_tensors_both_ways(service, expected):
    inputs, packed = tensors(FRAME), b""
    for tensor in inputs:
        values = tensor.pop("data")
        if tensor["datatype"] == "BYTES":
            texts = [(value or "").encode() for value in values]
            raw = b"".join(struct.pack("<I", len(text)) + text for text in texts)
        else:
            raw = np.array(values, "<f8").tobytes()
        tensor["parameters"], packed = {"binary_data_size": len(raw)}, packed + raw
    outputs = [{"name": "probability_Yes", "parameters": {"binary_data": True}}]
    text = json.dumps({"inputs": inputs, "outputs": outputs}).encode()
    headers = {JSON_LENGTH: str(len(text))}
    response = service.http.post(INFER, content=text + packed, headers=headers)
    shares = np.frombuffer(response.content[int(response.headers[JSON_LENGTH]) :], "<f8")
    assert shares.tolist() == [each["Yes"] for each in expected["probabilities"]]
    for body in (text + packed[:-1], text + packed + b"x", text[:-1]):
        assert post(service, INFER, 422, content=body, headers=headers)["code"] == "invalid_tensor"


def test_warnings_reach_clients_that_keep_only_parameters(service):
    answer = post(service, INFER, json={"inputs": tensors(FRAME.assign(plan="platinum"))})
    assert answer["warnings"][0]["code"] == "unseen_category"
    assert "platinum" in answer["parameters"]["warnings"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": [6, 2]}, "[N] or [N, 1]"),
        ({"shape": [5]}, "has 12 values"),
        ({"name": "plan"}, "given twice"),
        ({"name": "Age"}, "lacks 'age'"),
        ({"datatype": "FP65"}, "FP64"),
        ({"data": None}, "has 0 values"),
        ({"data": ["old"] * 12}, "Row 0, column 'age'"),
        ({"parameters": {"binary_data_size": "8"}}, "binary_data_size"),
        ({"parameters": {"content_type": "pd_json"}}, "does not hold"),
    ],
)
def test_a_bad_tensor_is_named(service, change, words):
    first, *rest = tensors(FRAME)
    assert words in post(service, INFER, 422, json={"inputs": [first | change, *rest]})["error"]


def test_an_unknown_output_is_named(service):
    body = {"inputs": tensors(FRAME), "outputs": [{"name": "predict"}]}
    assert "Did you mean 'prediction'" in post(service, INFER, 422, json=body)["error"]


def test_a_compressed_body_is_refused_by_name(service):
    problem = post(service, INFER, 415, content=b"x", headers={"Content-Encoding": "gzip"})
    assert "uncompressed" in problem["error"]


def test_mlflow_sends_bare_nan_and_nat(service, expected):
    frame = FRAME.fillna({"joined": "NaT"})
    del expected["probabilities"]
    for shape in ("split", "records"):
        body = json.dumps({f"dataframe_{shape}": frame.to_dict(orient=shape)})
        assert "NaN" in body and "NaT" in body
        assert post(service, INVOKE, content=body) == expected
    one_row = post(service, INVOKE, json={"inputs": records(FRAME)[0]})
    assert one_row["predictions"] == expected["predictions"][:1]
    assert service.get("/v1/models/orders-churn/ping")["ready"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": [[1, 2]]}, "matched by name"),
        ({"dataframe_split": {"data": [[1]]}}, "columns"),
        ({"dataframe_split": {"columns": ["age", "plan"], "data": [[1]]}}, "Row 0 has 1 values"),
        ({"dataframe_split": {"columns": ["age", "age"], "data": [[1, 2]]}}, "twice"),
        ({"inputs": [], "instances": []}, "Give one of"),
        ({"inputs": [], "params": {"temperature": 1}}, "params"),
    ],
)
def test_a_bad_invocation_is_explained(service, body, words):
    assert words in post(service, INVOKE, 422, json=body)["detail"]
