import inspect
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import update

from tests.support.locked import bearer, refusal
from tests.support.samples import customers
from treefold.api.app import ROUTERS
from treefold.api.dependencies import Once
from treefold.operations.access.keys import create_key, list_keys
from treefold.schemas.common import Paging
from treefold.schemas.keys import KeyRequest
from treefold.store.idempotency import AlreadyCreated, IdempotencyKey
from treefold.store.rows.access import IdempotencyRow
from treefold.store.rows.main import now

TABLE = customers(60).to_csv(index=False).encode()


@pytest.fixture
def once():
    return {"Idempotency-Key": str(uuid4())}


@pytest.fixture
def training(locked):
    return {"dataset_id": locked.upload(TABLE)["id"], "target": "churn"}


def test_concurrent_retries_make_one_job(locked, once, training):
    with (
        locked.stranger(headers=once | bearer(locked.key)) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        answers = list(pool.map(lambda _: client.post("/v1/trainings", json=training), range(8)))
    (job,) = locked.get("/v1/jobs", dataset_id=training["dataset_id"])["items"]
    assert {
        (each.status_code, each.json()["id"], each.headers["location"]) for each in answers
    } == {(202, job["id"], f"/v1/jobs/{job['id']}")}
    assert sum("idempotent-replayed" in each.headers for each in answers) == 7


def test_every_kind_of_job_is_made_once(service):
    dataset = service.upload(TABLE)
    model_id = service.train(dataset, target="churn", algorithm="cart")["model_id"]
    for route in ("batches", "evaluations", "retrain"):
        url, headers = f"/v1/models/{model_id}/{route}", {"Idempotency-Key": str(uuid4())}
        first, again = (
            service.http.post(url, json={"dataset_id": dataset["id"]}, headers=headers)
            for _ in range(2)
        )
        assert (again.status_code, again.json()["id"]) == (202, first.json()["id"])


def test_the_loser_of_a_race_commits_nothing(locked):
    once = IdempotencyKey("", str(uuid4()), lambda: "same")
    first = create_key(locked.context, KeyRequest(scopes=["read"]), once)
    with pytest.raises(AlreadyCreated):
        create_key(locked.context, KeyRequest(scopes=["read"]), once)
    assert list_keys(locked.context, Paging()).items[0].id == first.id


def test_another_request_may_not_use_the_key(locked, once, training):
    assert locked.http.post("/v1/trainings", json=training, headers=once).status_code == 202
    for path, body in (("/v1/trainings", training | {"seed": 1}), ("/v1/searches", training)):
        response = locked.http.post(path, json=body, headers=once)
        assert refusal(response) == (422, "idempotency_key_reused")


def test_a_refused_request_does_not_use_the_key_up(locked, once, training):
    assert locked.http.post("/v1/trainings", json={}, headers=once).status_code == 422
    assert locked.http.post("/v1/trainings", json=training, headers=once).status_code == 202


def test_keys_belong_to_one_caller_and_expire(locked, once, training):
    def submit(headers):
        return locked.http.post("/v1/trainings", json=training, headers=headers).json()["id"]

    first = submit(once)
    assert submit(once | bearer(locked.make_key("write").key)) != first
    with locked.context.database.begin() as db:
        db.execute(update(IdempotencyRow).values(expires_at=now() - timedelta(seconds=1)))
    assert first != submit(once) == submit(once)


def test_an_upload_is_known_whatever_its_boundary(locked, once):
    def upload(table, **options):
        files = {"file": ("a.csv", table)}
        return locked.http.post("/v1/datasets", files=files, params=options, headers=once)

    large = customers(20_000).to_csv(index=False).encode()
    first, again = upload(large), upload(large)
    assert first.request.headers["content-type"] != again.request.headers["content-type"]
    assert (again.status_code, again.json()) == (201, first.json())
    assert refusal(upload(large + b"1,a,1,a,1,No\n")) == (422, "idempotency_key_reused")
    assert refusal(upload(large, name="other")) == (422, "idempotency_key_reused")
    assert locked.upload(large)["id"] != first.json()["id"]
    locked.http.delete(f"/v1/datasets/{first.json()['id']}")
    assert refusal(upload(large)) == (409, "created_and_deleted")


def test_a_secret_is_not_replayed(locked, once):
    assert locked.http.post("/v1/keys", json={"scopes": ["read"]}, headers=once).status_code == 201
    again = locked.http.post("/v1/keys", json={"scopes": ["read"]}, headers=once)
    assert refusal(again) == (409, "key_already_created")


def test_bad_input_is_refused(locked, once):
    too_long = locked.http.post(
        "/v1/datasets", content=TABLE, headers={"Idempotency-Key": "k" * 256}
    )
    assert refusal(too_long) == (422, "invalid_idempotency_key")
    form = once | {"Content-Type": "multipart/form-data; boundary=b"}
    assert locked.http.post("/v1/datasets", content=TABLE, headers=form).is_client_error


def test_every_route_that_creates_something_takes_the_key():
    routes = [route for router in ROUTERS for route in router.routes]
    creating = [route for route in routes if route.status_code in (201, 202)]
    assert len(creating) >= 8
    for route in creating:
        assert inspect.signature(route.endpoint).parameters["once"].annotation is Once, route.path
