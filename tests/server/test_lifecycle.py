import subprocess
import sys

from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually

LONG = {"target": "spend", "params": {"n_estimators": 300}, "grid": {"max_samples": [0.9, 1.0]}}


def wait_until_running(service, job):
    eventually(lambda: service.get(f"/v1/jobs/{job['id']}")["state"] == "running")


def test_models_and_killed_jobs_survive_a_restart(tmp_path):
    rows = customers(5).dropna().to_dict("records")
    with Service(tmp_path, lease_seconds=2, workers=1) as service:
        dataset = service.upload(customers(3000))
        service.train(dataset, target="churn", model_name="kept")
        before = service.predict("kept", rows)
        job = service.submit("searches", dataset, **LONG)
        wait_until_running(service, job)
        service.process.kill()
        service.process.wait()
        service.start()
        assert service.predict("kept@1", rows) == before
        assert service.finish(job)["attempt"] == 2


def test_a_cancelled_job_leaves_no_model(service):
    job = service.submit("searches", service.upload(customers(20_000)), **LONG)
    wait_until_running(service, job)
    assert service.http.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    ended = service.get(f"/v1/jobs/{job['id']}", wait=5)
    assert (ended["state"], ended["model_id"]) == ("cancelled", None)


def test_serve_refuses_other_addresses_without_keys(tmp_path):
    command = [
        sys.executable,
        "-m",
        "treefold",
        "serve",
        "--host",
        "0.0.0.0",
        "--data-dir",
        tmp_path,
    ]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert "loopback" in ended.stderr
