import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.orders import train
from tests.support.service import open_context
from treefold.api.predict import dispatch
from treefold.api.predict.native_bodies import read_json
from treefold.errors import Conflict, NotFound, TooLarge, Unavailable
from treefold.operations.models import aliases, predict, registry
from treefold.operations.models.cache import ModelCache
from treefold.schemas.common import PredictionOptions
from treefold.store.model_refs import Version
from treefold.store.rows.main import JobRow


class Registry:
    """Stands in for the database and the files. A model's id is also its size."""

    def __init__(self, budget):
        self.refs, self.reads, self.n_look_ups = {}, [], 0
        self.while_looking_up = self.while_reading = lambda: None
        self.cache = ModelCache(budget, self.look_up, self.refs_to, self.read)

    def look_up(self, ref):
        self.n_look_ups += 1
        version = Version(self.refs.get(ref, ref), "name", 1)
        self.while_looking_up()
        return version

    def refs_to(self, ids):
        return {each: each for each in ids} | self.refs

    def read(self, model_id):
        self.reads.append(model_id)
        self.while_reading()
        return SimpleNamespace(n_bytes=int(model_id))


def test_the_models_used_last_stay_within_the_budget():
    registry = Registry(budget=100)
    with registry.cache.remembering_refs():
        for ref in ("40", "50", "40", "30", "101", "101"):
            assert registry.cache.open(ref).model.n_bytes == int(ref)
            assert registry.cache.n_bytes <= 100
        assert [ref for ref in ("40", "50", "30", "101") if registry.cache.peek(ref)] == [
            "40",
            "30",
        ]
    assert registry.reads == ["40", "50", "30", "101", "101"]
    assert registry.n_look_ups == 4


def test_requests_share_one_reading():
    registry, together = Registry(budget=100), threading.Barrier(4)
    registry.while_looking_up = together.wait
    with ThreadPoolExecutor(4) as pool:
        assert len({id(each.model) for each in pool.map(registry.cache.open, ["9"] * 4)}) == 1
    assert registry.reads == ["9"]


def test_a_look_up_that_a_promotion_overtakes_is_not_remembered():
    registry = Registry(budget=100)
    registry.refs["name"] = "1"
    registry.while_looking_up = partial(registry.cache.forget, "name")
    with registry.cache.remembering_refs():
        assert registry.cache.open("name").version.id == "1"
        assert registry.cache.peek("name") is None


def test_a_process_that_follows_no_changes_asks_afresh():
    registry = Registry(budget=100)
    for model_id in ("1", "2"):
        registry.refs["name"] = model_id
        assert registry.cache.open("name").version.id == model_id


def test_a_model_deleted_elsewhere_gives_way_to_its_successor():
    registry = Registry(budget=100)

    def move_and_delete():
        registry.refs["name"], registry.while_reading = "2", lambda: None
        raise FileNotFoundError

    registry.refs["name"], registry.while_reading = "1", move_and_delete
    assert registry.cache.open("name").version.id == "2"


@pytest.mark.parametrize("stalled", ["_look_up", "_read"])
def test_a_silent_database_or_a_cold_model_delays_no_loaded_model(
    service, churn, row, monkeypatch, stalled
):
    has_stalled, may_go_on = threading.Event(), threading.Event()

    def stall(real, ref):
        if ref not in (churn, "orders-churn"):
            has_stalled.set()
            assert may_go_on.wait(60)
        return real(ref)

    cold = train(service, "cold")["model_id"]

    async def ask(context):
        cache = context.model_cache
        monkeypatch.setattr(cache, stalled, partial(stall, getattr(cache, stalled)))
        write = partial(dispatch.write_predictions, PredictionOptions())
        answer = partial(
            dispatch.PredictionService(context).answer,
            body=json.dumps({"rows": [row]}).encode(),
            read=read_json,
            write=write,
        )
        before = await answer("orders-churn")
        if stalled == "_look_up":
            monkeypatch.setattr(dispatch, "_LOOKUP_SECONDS", 0.2)
        waiting = asyncio.create_task(answer(cold))
        await asyncio.to_thread(has_stalled.wait)
        assert (await answer("orders-churn")).body == before.body
        if stalled == "_look_up":
            with pytest.raises(Unavailable, match="database"):
                await waiting
        may_go_on.set()
        assert json.loads((await answer(cold)).body)["model_id"] == cold

    with open_context(service.data_dir) as context:
        asyncio.run(ask(context))


def test_an_answer_too_long_to_hold_is_refused(service, churn, row):
    with open_context(service.data_dir) as context:
        _, model = registry.open_model(context, churn)
    rows = np.broadcast_to(0.0, (predict.MOST_VALUES, len(model.encoder.columns)))
    with pytest.raises(TooLarge, match="batches"):
        predict.predict_within_limit(model, rows)


def test_a_model_that_a_live_job_needs_cannot_be_deleted(service):
    job = train(service, "needed")
    with open_context(service.data_dir) as context:
        aliases.delete_alias(context, "needed", "current")
        with context.database.begin() as db:
            row = db.get(JobRow, job["id"])
            # A lease that never ends keeps workers off it.
            row.state, row.lease_ends, row.plan = "running", 1e18, {"model_id": job["model_id"]}
        with pytest.raises(Conflict, match=job["id"]):
            registry.delete_model(context, "needed@1")
        service.http.post(f"/v1/jobs/{job['id']}/cancel")
        registry.delete_model(context, "needed@1")
        with pytest.raises(NotFound):
            registry.open_model(context, "needed@1")
