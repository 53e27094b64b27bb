"""release_0.1.0.tar.gz holds a data directory that 0.1.0 made, and what it answered.

It has a model of each algorithm and task, a batch, a key, and one job still queued.
"""

import json
import tarfile
from pathlib import Path

import pytest

from tests.support.locked import bearer
from tests.support.service import Service


def kept_part(now, then):
    """What today's answer holds of the fields that the old one had."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: kept_part(now.get(name), value) for name, value in then.items()}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(kept_part, now, then))
    return now


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("release_0.1.0.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    then = json.loads((folder / "answers.json").read_text())
    with Service(folder / "data", database_url=None, workers=1) as service:
        service.http.headers.update(bearer(then["key"]))
        yield service, then


def test_it_finishes_its_job_and_opens_whole(released):
    service, then = released
    assert service.finish({"id": then["queued"]})["result"]["algorithm"] == "random_forest"
    answers = {path: service.http.get(path).json() for path in then["answers"]}
    models = answers["/v1/models"]
    assert models["items"].pop(0)["name"] == "late"
    models["total"] -= 1
    assert kept_part(answers, then["answers"]) == then["answers"]
    for listed in models["items"]:
        model = service.get(f"/v1/models/{listed['id']}")
        assert listed["holdout_score"] == (model["result"]["holdout"] or {}).get(listed["scoring"])
        assert listed["job_kind"] == service.get(f"/v1/jobs/{model['job_id']}")["kind"]
    assert service.http.get("/v1/models", headers=bearer("wrong")).status_code == 401


def test_its_models_predict_the_same(released):
    service, then = released
    assert len(then["predictions"]) == 10
    for ref, old in then["predictions"].items():
        assert kept_part(service.predict(ref, then["rows"]), old) == old


def test_its_batch_downloads_and_runs_again_the_same(released):
    service, then = released
    old = service.get(f"/v1/jobs/{then['batch']['id']}")
    again = service.http.post("/v1/models/tuned/batches", json={"dataset_id": old["dataset_id"]})
    for job in (old, service.finish(again.json())):
        assert service.http.get(f"/v1/jobs/{job['id']}/download").text == then["batch"]["csv"]
