"""A real Dask cluster of two worker processes, with the files on a real S3 server."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client, LocalCluster

from tests.support.jobs import add_dataset, add_search, claim, job_of, outcome_of, run_undisturbed
from tests.support.samples import customers
from tests.support.seaweed import s3_server
from tests.support.service import Service, open_context
from tests.support.waiting import eventually, free_port, is_listening
from treefold.operations.jobs import dask, run

pytestmark = pytest.mark.slow

SEARCH = {
    "target": "spend",
    "params": {"n_estimators": 60},
    "grid": {"max_samples": [0.4, 0.6, 0.8, 1.0], "max_features": [2, 4], "max_depth": [6, None]},
    "refit_on_all": True,
}
PRIVATE = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def dask_process(*arguments):
    with subprocess.Popen([sys.executable, "-m", "dask", *arguments, *PRIVATE]) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(folder, n_workers):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask_process("scheduler", f"--port={port}"))
        eventually(lambda: is_listening(port))
        options = [address, "--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
        workers = [stack.enter_context(dask_process("worker", *options)) for _ in range(n_workers)]
        yield address, scheduler, workers


def test_a_search_on_the_cluster_equals_the_local_one_even_if_a_worker_dies(context, tmp_path):
    table = customers(10_000)
    expected = run_undisturbed(context, add_dataset(context, table), **SEARCH)
    boosted = run_undisturbed(context, add_dataset(context, table), target="churn")
    with (
        s3_server(tmp_path) as bucket,
        dask_cluster(tmp_path, 2) as (address, _, workers),
        Client(address, set_as_default=False) as client,
        Service(tmp_path / "team", artifacts_url=bucket.url, dask_scheduler=address) as service,
        open_context(service.data_dir, artifacts_url=bucket.url) as team,
    ):
        client.wait_for_workers(2, timeout=60)
        dataset = service.upload(table)
        whole = service.search(dataset, **SEARCH)
        assert outcome_of(team, whole["id"]) == expected
        n_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(n_run) == 2 and min(n_run.values()) > 0 and sum(n_run.values()) > 40

        job = service.submit("searches", dataset, **SEARCH)
        eventually(lambda: job_of(team, job["id"]).progress.get("done", 0) >= 4)
        workers[0].kill()
        assert job_of(team, job["id"]).progress["done"] < 30
        assert service.finish(job)["attempt"] == 1
        assert outcome_of(team, job["id"]) == expected

        assert outcome_of(team, service.search(dataset, target="churn")["id"]) == boosted

        rows = table.dropna().head(3).to_dict("records")
        assert len(service.predict(whole["model_id"], rows)["predictions"]) == 3
        assert not (service.data_dir / "artifacts").exists()
        eventually(lambda: not team.artifacts.files("jobs"))


@pytest.mark.parametrize("trouble", ["has no workers", "cannot be reached", "was lost"])
def test_a_cluster_that_cannot_work_is_the_job_s_reason(context, tmp_path, monkeypatch, trouble):
    monkeypatch.setattr(run, "_PAUSES", ())
    job_id = add_search(context, add_dataset(context, customers(10_000)), **SEARCH)
    with dask_cluster(tmp_path, int(trouble == "was lost")) as (address, scheduler, _):
        context.settings.dask_scheduler = address
        if trouble == "was lost":
            monkeypatch.setattr(run.Attempt, "report", lambda _, now: now.done and scheduler.kill())
        else:
            monkeypatch.setattr(dask, "_SECONDS_TO_CONNECT", 2)
            monkeypatch.setattr(dask, "_SECONDS_WITHOUT_WORKERS", 2)
        if trouble == "cannot be reached":
            scheduler.kill()
            scheduler.wait()
        run.run_job(context, claim(context))
    error = job_of(context, job_id).error
    assert error["code"] == "cluster_unavailable" and trouble in error["detail"]


def test_an_adaptive_cluster_grows_from_nothing_for_a_job(context, tmp_path):
    dataset_id = add_dataset(context, customers(500))
    expected = run_undisturbed(context, dataset_id, **SEARCH)
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(
        n_workers=0, threads_per_worker=1, local_directory=tmp_path, **private
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1)
        context.settings.dask_scheduler = cluster.scheduler_address
        assert run_undisturbed(context, dataset_id, **SEARCH) == expected
