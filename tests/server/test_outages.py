"""A real service whose database or disk fails under it."""

from pathlib import Path

import psutil
import psycopg
import pytest

from tests.support.postgres import Postgres
from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def problem(response):
    return response.status_code, response.json()["code"]


def test_a_database_outage_costs_a_running_job_nothing(tmp_path):
    request = {"target": "spend", "grid": {"max_samples": [0.6, 0.7, 0.8, 0.9, 1.0]}}
    with (
        Postgres() as postgres,
        Service(tmp_path, database_url=postgres.new_database(), lease_seconds=2) as service,
    ):
        dataset = service.upload(customers(10_000))
        expected = service.search(dataset, **request)["result"]
        job = service.submit("searches", dataset, **request)
        eventually(lambda: service.get(f"/v1/jobs/{job['id']}")["progress"]["done"])
        postgres.stop()
        for response in (
            service.http.get("/health/ready"),
            service.http.get("/v1/jobs"),
            service.http.post("/v1/datasets", content=b"a,b\n1,2\n3,4\n"),
            service.http.post("/v1/searches", json={"dataset_id": dataset["id"], **request}),
        ):
            assert problem(response) == (503, "database_unavailable")
        assert service.http.get("/health/live").is_success
        eventually(lambda: len(list(tmp_path.glob("artifacts/models/*/model.joblib"))) == 2, 300)
        postgres.start()
        eventually(lambda: service.http.get("/health/ready").is_success)
        job = service.finish(job)
        assert (job["attempt"], job["result"]) == (1, expected)
        assert service.get("/v1/datasets")["total"] == 1


def limit_file_size(service, n_bytes):
    """A write past the limit fails part of the way through, as on a full disk."""
    parent = psutil.Process(service.process.pid)
    for process in (parent, *parent.children(recursive=True)):
        process.rlimit(psutil.RLIMIT_FSIZE, (n_bytes, psutil.RLIM_INFINITY))


def test_a_full_disk_leaves_nothing_half_written(tmp_path):
    with Service(tmp_path, workers=1, sweep_seconds=5) as service:
        dataset = service.upload(customers(5000))
        service.train(dataset, target="spend", algorithm="cart")
        limit_file_size(service, 4_000_000)
        job = service.submit("trainings", dataset, target="spend")
        job = service.get(f"/v1/jobs/{job['id']}", wait=300)
        assert (job["state"], job["error"]["code"]) == ("failed", "disk_full")
        upload = service.http.post("/v1/datasets", content=b"a,b\n" + b"1,2\n" * 1_100_000)
        assert problem(upload) == (503, "disk_full")
        for kind in ("datasets", "models"):
            assert service.get(f"/v1/{kind}")["total"] == 1
            eventually(lambda kind=kind: len(list(tmp_path.glob(f"artifacts/{kind}/*"))) == 1)
        limit_file_size(service, psutil.RLIM_INFINITY)
        service.train(dataset, target="spend")


def test_a_read_only_database_is_an_outage(tmp_path):
    with Postgres() as postgres:
        url = postgres.new_database()
        with (
            Service(tmp_path, database_url=url, workers=0) as service,
            psycopg.connect(url, autocommit=True) as admin,
        ):

            def upload():
                return service.http.post("/v1/datasets", content=b"a,b\n1,2\n3,4\n")

            def set_read_only(value):
                admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                admin.execute("SELECT pg_reload_conf()")

            admin.execute("SET default_transaction_read_only = off")
            set_read_only("on")
            eventually(lambda: not upload().is_success)
            assert problem(refused := upload()) == (503, "database_unavailable")
            assert "read-only" in refused.json()["detail"]
            assert service.http.get("/v1/datasets").is_success
            set_read_only("off")
            eventually(lambda: upload().is_success)


def fill_disk(service):
    filler = Path(f"/proc/{service.process.pid}/root{service.data_dir}/filler")
    with pytest.raises(OSError, match="No space"), filler.open("ab") as file:
        file.write(bytes(48 << 20))


def test_on_a_full_disk_deleting_works_and_makes_room(tmp_path, can_mount):
    service = Service(tmp_path, database_url=None, workers=1)
    service.mount_first("-t", "tmpfs", "-o", "size=48m", "tmpfs", tmp_path)
    with service:
        datasets = [service.upload(customers(2000)) for _ in range(2)]
        service.train(datasets[0], target="spend", algorithm="random_forest", model_name="large")
        fill_disk(service)
        assert problem(service.http.get("/v1/models/large/download?format=onnx")) == (
            503,
            "disk_full",
        )
        assert service.http.get("/v1/models/large/download").is_success
        doomed = [f"datasets/{each['id']}" for each in datasets]
        for path in (*doomed, "models/large/aliases/current", "models/large@1"):
            fill_disk(service)
            assert service.http.delete(f"/v1/{path}").status_code == 204
        service.upload(customers(2000))
