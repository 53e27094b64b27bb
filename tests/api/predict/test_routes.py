import json

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.support.orders import FEATURES, orders, post, records
from tests.support.service import Service
from tests.support.waiting import eventually
from tests.support.workers import is_gone

PREDICT = "/v1/models/orders-churn/predict"
pytestmark = pytest.mark.usefixtures("churn")


def answer_to(service, row):
    return service.predict("orders-churn", [row])


def test_names_count_and_order_and_extra_keys_do_not(service, churn, row):
    answer = answer_to(service, row)
    assert answer["model_id"] == churn
    assert answer["warnings"] == []
    [shares] = answer["probabilities"]
    assert answer["predictions"] == [max(shares, key=shares.get)]
    assert answer_to(service, {"note": {"a": [1]}, **dict(reversed(row.items()))}) == answer


def test_spellings_of_a_category_are_one(service, row):
    answers = [answer_to(service, row | {"floor": floor}) for floor in (3, 3.0, "3")]
    assert answers[0] == answers[1] == answers[2]
    assert answers[0]["warnings"] == []


def test_every_feature_may_be_missing(service):
    answer = answer_to(service, dict.fromkeys(FEATURES))
    assert sum(answer["probabilities"][0].values()) == pytest.approx(1)
    assert answer["warnings"] == []


def test_an_unseen_category_goes_the_way_of_a_missing_value(service, row):
    unseen, missing = (answer_to(service, row | {"plan": plan}) for plan in ("platinum", None))
    assert unseen["probabilities"] == missing["probabilities"]
    assert [each["code"] for each in unseen["warnings"]] == ["unseen_category"]


def test_cents_sent_as_dollars_get_a_warning(service, row):
    [warning] = answer_to(service, row | {"income": 5000})["warnings"]
    assert warning["code"] == "out_of_range"
    assert "income" in warning["message"]


def test_the_threshold_is_compared_in_float64(service):
    close = pd.DataFrame({"x": [1e9, 1e9 + 2] * 5, "side": ["low", "high"] * 5})
    request = {"target": "side", "algorithm": "cart", "holdout": None, "features": ["x"]}
    ref = service.train(service.upload(close), model_name="close", **request)["model_id"]
    rows = [{"x": 1e9 + 1}, {"x": np.nextafter(1e9 + 1, np.inf)}]
    assert service.predict(ref, rows)["predictions"] == ["low", "high"]


def test_probabilities_can_be_left_out(service, row):
    for spelling in ("false", "0"):
        answer = post(service, f"{PREDICT}?probabilities={spelling}", json={"rows": [row]})
        assert list(answer) == ["model_id", "predictions", "threshold", "warnings"]
    problem = post(service, f"{PREDICT}?probabilites=false", 422, json={"rows": [row]})
    assert "Did you mean 'probabilities'" in problem["detail"]


def test_no_rows_give_no_predictions(service):
    for body in ({"rows": []}, {"columns": {name: [] for name in FEATURES}}):
        assert post(service, PREDICT, json=body)["predictions"] == []


@pytest.mark.parametrize(
    ("make", "code", "words"),
    [
        (lambda row: {"rows": [row, {"Age": 3}]}, "missing_feature", "Row 1 lacks 'age'"),
        (lambda row: {"rows": [row, row | {"age": "old"}]}, "invalid_value", "Row 1, column 'age'"),
        (lambda row: {"rows": [row | {"plan": ["pro"]}]}, "invalid_value", "'plan'"),
        (lambda row: {"rows": [row | {"age": 10**400}]}, "invalid_value", "'age'"),
        (lambda row: {"rows": [row | {"age": float("inf")}]}, "invalid_value", "infinite"),
        (lambda row: {"rows": [row | {"plan": "\ud800"}]}, "invalid_json", "not valid JSON"),
        (lambda row: {"rows": [[1, 2]]}, "invalid_request", "rows.0"),
        (lambda row: {"rows": row}, "invalid_request", "rows"),
        (lambda row: {"row": [row]}, "unknown_field", "Did you mean 'rows'"),
        (lambda row: {"rows": [row], "columns": {}}, "invalid_request", "either"),
        (lambda row: {}, "invalid_request", "either"),
        (lambda row: 3, "invalid_request", "JSON object"),
        (lambda row: {"columns": {"age": [1]}}, "missing_feature", "'plan'"),
        (
            lambda row: {"columns": {name: [row[name]] for name in row} | {"age": [1, 2]}},
            "uneven_columns",
            "'age' has 2",
        ),
    ],
)
def test_the_shortcut_and_the_route_refuse_alike(service, row, make, code, words):
    body = json.dumps(make(row))
    problem = post(service, PREDICT, 422, content=body)
    assert (problem["code"], words in problem["detail"]) == (code, True), problem
    assert post(service, f"{PREDICT}?probabilities=1", 422, content=body) == problem


def test_an_unknown_model_is_named(service, row):
    problem = post(service, "/v1/models/orders-chrun/predict", 404, json={"rows": [row]})
    assert "Did you mean 'orders-churn'" in problem["detail"]


def test_a_file_that_lost_its_line_ends_or_is_called_json_is_told_so(service):
    text = orders(3).to_csv(index=False)
    for body, kind in ((text.replace("\n", ""), "text/plain"), (text, "application/json")):
        problem = post(service, PREDICT, 422, content=body, headers={"content-type": kind})
        assert "--data-binary" in problem["detail"] and "text/csv" in problem["detail"]


def test_a_request_of_any_size_gives_the_same_answers(service):
    """These sizes are read on the loop, on a thread and in a child process."""
    rows = records(orders(100, seed=2)[FEATURES])
    rows[0]["plan"] = "platinum"
    small = service.predict("orders-churn", rows)
    for times in (10, 100):
        large = service.predict("orders-churn", rows * times)
        assert large["predictions"] == small["predictions"] * times
        assert large["probabilities"] == small["probabilities"] * times
        assert [each["code"] for each in large["warnings"]] == ["unseen_category"]
    problem = post(service, PREDICT, 422, json={"rows": [*rows * 100, rows[0] | {"age": "old"}]})
    assert problem["detail"].startswith("Row 10000, column 'age'")


def test_a_dead_reader_of_large_bodies_is_replaced(service, row):
    def children():
        return set(psutil.Process(service.process.pid).children())

    with Service(service.data_dir, workers=0) as service:
        before, rows = children(), [row] * 10_000
        answer = service.predict("orders-churn", rows)
        [reader] = [each for each in children() - before if each.name() == "treefold-body"]
        reader.kill()
        assert service.predict("orders-churn", rows) == answer
        left = children() - before
    eventually(lambda: all(map(is_gone, left)))


def test_the_route_is_documented(service):
    route = service.get("/openapi.json")["paths"]["/v1/models/{ref}/predict"]["post"]
    content = route["requestBody"]["content"]
    assert set(content["application/json"]["schema"]["properties"]) == {"rows", "columns", "ids"}
    assert "text/csv" in content
    assert "Predictions" in json.dumps(route["responses"]["200"])
