import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.orders import FEATURES, orders, post, train
from tests.support.service import Service
from tests.support.waiting import eventually


def promote(service, name, version, alias="current", status=200):
    response = service.http.put(f"/v1/models/{name}/aliases/{alias}", json={"version": version})
    assert response.status_code == status, response.text
    return response.json()


def retrain(service, ref, table, status=202):
    body = {"dataset_id": service.upload(table)["id"]}
    return post(service, f"/v1/models/{ref}/retrain", status, json=body)


@pytest.fixture(scope="module")
def other_process(service):
    with Service(service.data_dir, workers=0) as running:
        yield running


def test_the_life_of_a_name(service, row):
    first, second = (train(service, "life") for _ in range(2))

    def answering(ref):
        return service.predict(ref, [row])["model_id"]

    assert answering("life") == answering("life@1") == first["model_id"]
    assert promote(service, "life", 2)["aliases"] == ["current"]
    assert promote(service, "life", 1, "old")["aliases"] == ["old"]
    assert (answering("life"), answering("life@old")) == (second["model_id"], first["model_id"])
    assert promote(service, "life", 3, status=404)["code"] == "model_not_found"
    assert promote(service, "life", 1, alias="2", status=422)["code"] == "invalid_alias"

    assert service.get("/v1/models", name="life")["total"] == 2
    for wanted in ({"name": "life", "alias": "old"}, {"dataset_id": first["dataset_id"]}):
        assert [each["version"] for each in service.get("/v1/models", **wanted)["items"]] == [1]
    assert service.get("/v1/models", name="life", task="regression")["total"] == 0

    assert service.http.delete(f"/v1/datasets/{first['dataset_id']}").status_code == 204
    assert service.get("/v1/models/life@1")["request"]["dataset_id"] == first["dataset_id"]
    assert answering("life@1") == first["model_id"]
    for version, alias in ((1, "old"), (2, "current")):
        assert service.http.delete(f"/v1/models/life@{version}").status_code == 409
        assert service.http.delete(f"/v1/models/life/aliases/{alias}").status_code == 204
        assert service.http.delete(f"/v1/models/life/aliases/{alias}").status_code == 404
        assert service.http.delete(f"/v1/models/life@{version}").status_code == 204
    for ref in ("life", "life@1", "life@old", first["model_id"]):
        post(service, f"/v1/models/{ref}/predict", 404, json={"rows": [row]})

    third = train(service, "life")["model_id"]
    assert answering("life") == answering("life@3") == third


def test_a_hundred_switches_under_a_stream_of_predictions(service, other_process, row):
    ids = [train(service, "switched", "spend", seed=seed)["model_id"] for seed in (1, 2)]
    expected = {each: service.predict(each, [row])["predictions"] for each in ids}
    assert expected[ids[0]] != expected[ids[1]]
    is_done = threading.Event()

    def stream(server):
        answers = []
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http:
            while not is_done.is_set():
                response = http.post("/v1/models/switched/predict", json={"rows": [row]})
                answers.append(response.raise_for_status().json())
        return answers

    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(stream, server) for server in (service, service, other_process)]
        try:
            for switch in range(100):
                promote(service, "switched", 1 + switch % 2)
                assert service.predict("switched", [row])["model_id"] == ids[switch % 2]
            eventually(lambda: other_process.predict("switched", [row])["model_id"] == ids[1])
        finally:
            is_done.set()
    answers = [answer for each in streams for answer in each.result()]
    assert {answer["model_id"] for answer in answers} == set(ids)
    assert all(answer["predictions"] == expected[answer["model_id"]] for answer in answers)


def test_a_deletion_reaches_another_process(service, other_process, row):
    path = f"/v1/models/{train(service, 'doomed')['model_id']}"
    post(other_process, f"{path}/predict", json={"rows": [row]})
    service.http.delete("/v1/models/doomed/aliases/current")
    assert service.http.delete(path).status_code == 204
    eventually(
        lambda: other_process.http.post(f"{path}/predict", json={"rows": [row]}).status_code == 404
    )


def test_retraining_keeps_types_features_and_the_positive_class(service):
    old, new = orders().assign(rooms=["1", "2", "3+", "2"] * 100), orders(seed=4)
    request = {"target": "churn", "algorithm": "cart", "exclude": ["spend"], "model_name": "again"}
    first = service.search(service.upload(old), grid={"max_depth": [2, 4]}, **request)
    new = new.drop(columns="spend").assign(rooms=[1, 2] * 200, extra=0.5)
    new["churn"] = new["churn"].map({"Yes": "No", "No": "Yes"})  # The other class is now the rarer.
    accepted = retrain(service, "again", new)
    second = service.finish(accepted)
    assert (second["kind"], second["plan"]["grid"]) == ("search", first["plan"]["grid"])
    assert second["result"]["positive_class"] == first["result"]["positive_class"]
    before, after = (service.get(f"/v1/models/again@{version}") for version in (1, 2))
    assert [(each["name"], each["type"]) for each in after["features"]] == [
        (each["name"], each["type"]) for each in before["features"]
    ]
    assert (before["aliases"], after["aliases"]) == (["current"], [])
    assert after["data_sha256"] != before["data_sha256"]


def test_retraining_keeps_the_spelling_of_labels(service):
    rooms = {"basic": "1", "plus": "2", "pro": "3+"}
    old = orders().assign(rooms=lambda frame: frame["plan"].map(rooms))
    train(service, "rooms", "rooms", old)
    body = {"dataset_id": service.upload(old[old["rooms"] != "3+"])["id"]}
    request = {"json": body, "headers": {"Idempotency-Key": "rooms"}}
    job, again = (post(service, "/v1/models/rooms/retrain", 202, **request) for _ in range(2))
    assert again["id"] == job["id"]
    job = service.finish(job)
    assert service.get(f"/v1/models/{job['model_id']}")["targets"][0]["categories"] == ["1", "2"]


def test_retraining_keeps_a_number_that_marks_a_missing_value(service):
    frame = orders().fillna({"income": -999})
    request = {
        "target": "churn",
        "algorithm": "cart",
        "features": ["income"],
        "model_name": "marks",
    }
    service.train(service.upload(frame, missing="-999"), **request)
    job = service.finish(retrain(service, "marks", frame))
    assert service.get(f"/v1/models/{job['model_id']}")["features"][0]["low"] > -999


@pytest.mark.parametrize(
    ("option", "regions"), [("extra_missing", ["-", "north"]), ("missing", ["-", "?", "north"])]
)
def test_retraining_adds_or_replaces_marks_as_the_first_upload_did(service, option, regions):
    frame = orders().fillna({"income": -999}).assign(region=["north", "?", "-", "unknown"] * 100)
    if option == "extra_missing":
        frame["age"] = ["-", *frame["age"][1:]]  # A mark among numbers only.
    request = {"target": "churn", "algorithm": "cart", "features": ["age", "income", "region"]}
    service.train(service.upload(frame, **{option: "-999,unknown"}), model_name=option, **request)
    job = service.finish(retrain(service, option, frame))
    _, income, region = service.get(f"/v1/models/{job['model_id']}")["features"]
    assert income["low"] > -999 and region["categories"] == regions
    assert option in service.get(f"/v1/datasets/{job['dataset_id']}")["parsing"]["options"]


def test_retraining_refuses_a_dataset_that_does_not_fit(service, churn):
    assert "'age'" in retrain(service, churn, orders().drop(columns="age"), 422)["detail"]
    frame = orders()[[*FEATURES, "churn"]].assign(age=["old", "young"] * 200)
    assert "'age'" in retrain(service, churn, frame, 422)["detail"]
