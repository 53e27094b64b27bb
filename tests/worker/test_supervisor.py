"""Real workers and processes, and real signals."""

import os
import signal
import time

import pytest

from tests.support.jobs import add_dataset, add_search, job_of, outcome_of, run_undisturbed
from tests.support.samples import customers
from tests.support.waiting import eventually
from tests.support.workers import Worker, is_gone
from treefold.operations.jobs.checkpoints import checkpoint_folder
from treefold.operations.jobs.jobs import cancel_job
from treefold.worker.pool import JobPool

SHORT = {"target": "churn", "algorithm": "cart", "grid": {"max_depth": [2]}}
SECONDS_LONG = {
    "target": "spend",
    "params": {"n_estimators": 80},
    "grid": {"min_samples_leaf": list(range(1, 13))},
}
BOOSTED = {
    "target": "spend",
    "algorithm": "gradient_boosting",
    "params": {"n_estimators": 700, "early_stopping": False, "subsample": 0.8},
    "grid": {"min_samples_leaf": list(range(1, 7))},
}
# Each task outlasts the test, so only killing its process can stop it.
ENDLESS = {"target": "spend", "params": {"n_estimators": 5000}, "grid": {"max_features": [3, 4, 5]}}


@pytest.fixture
def dataset_id(context):
    return add_dataset(context, customers(15_000))


@pytest.fixture
def worker_with(context, tmp_path):
    def worker_with(log="worker.log", **settings):
        return Worker(context.settings.model_copy(update=settings), tmp_path / log)

    return worker_with


def ended(context, job_id):
    eventually(lambda: job_of(context, job_id).finished_at, 300)
    return job_of(context, job_id)


def has_checkpoint(context, job_id):
    return any(
        key.endswith(".pickle") for key in context.artifacts.files(checkpoint_folder(job_id))
    )


@pytest.mark.slow
def test_a_short_job_passes_two_long_ones_and_a_third_waits(context, dataset_id, worker_with):
    long = [add_search(context, dataset_id, **ENDLESS) for _ in range(3)]
    with worker_with():
        eventually(lambda: job_of(context, long[1]).state == "running")
        for _ in range(2):
            assert ended(context, add_search(context, dataset_id, **SHORT)).state == "succeeded"
        assert [job_of(context, each).state for each in long] == ["running", "running", "queued"]


def test_a_short_job_passes_a_long_one_and_cancelling_ends_the_process(
    context, dataset_id, worker_with
):
    with worker_with() as worker:
        long = add_search(context, dataset_id, **ENDLESS)
        assert ended(context, add_search(context, dataset_id, **SHORT)).state == "succeeded"
        assert job_of(context, long).state == "running"
        job_process = worker.job_process(long)
        cancel_job(context, long)
        eventually(lambda: is_gone(job_process), 10)


def test_sigterm_to_the_whole_group_hands_the_job_back(context, dataset_id, worker_with):
    job_id = add_search(context, dataset_id, **ENDLESS)
    with worker_with(workers=1, max_attempts=1) as worker:
        job_process = worker.job_process(job_id)
        os.killpg(worker.process.pid, signal.SIGTERM)
        assert worker.process.wait(30) == 0
    job = job_of(context, job_id)
    assert (job.state, job.attempts_lost, is_gone(job_process)) == ("queued", 0, True)


def test_a_job_process_that_dies_while_starting_is_replaced_ever_more_slowly(context, monkeypatch):
    clock, starts = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    class Stillborn:
        is_warm, crash = False, None

        def __init__(self, settings):
            starts.append(clock[0])

        def kill(self):
            return "exited with status 1"

    monkeypatch.setattr("treefold.worker.pool.JobProcess", Stillborn)
    pool = JobPool(context.settings, None, may_add_one=False)
    for tick in range(200):
        clock[0] = tick / 2
        pool.fill()
        for job_process in list(pool.processes):
            pool.remove(job_process)
    assert starts == [0, 0.5, 1.5, 3.5, 7.5, 15.5, 31.5, 61.5, 91.5]


@pytest.mark.slow
def test_a_job_that_keeps_losing_its_process_fails_after_three(context, dataset_id, worker_with):
    job_id = add_search(context, dataset_id, **ENDLESS)
    with worker_with(workers=1) as worker:
        for attempt in (1, 2, 3):
            worker.job_process(job_id, attempt).kill()
        job = ended(context, job_id)
        assert (job.state, job.attempt, job.error["code"]) == ("failed", 3, "too_many_attempts")
        assert "signal 9" in job.error["detail"]
        assert ended(context, add_search(context, dataset_id, **SHORT)).state == "succeeded"


@pytest.mark.slow
def test_a_job_is_stopped_at_its_time_limit(context, dataset_id, worker_with):
    job_id = add_search(context, dataset_id, **ENDLESS)
    with worker_with(workers=1, job_seconds=2) as worker:
        job_process, job = worker.job_process(job_id), ended(context, job_id)
        assert (job.state, job.error["code"], is_gone(job_process)) == (
            "failed",
            "time_limit",
            True,
        )
        assert "TREEFOLD_JOB_SECONDS" in job.error["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("search", [SECONDS_LONG, BOOSTED], ids=["forests", "boosters"])
def test_a_killed_worker_s_job_resumes_from_its_finished_tasks(
    context, dataset_id, worker_with, search
):
    expected = run_undisturbed(context, dataset_id, **search)
    job_id = add_search(context, dataset_id, **search)
    with worker_with(workers=1, lease_seconds=2) as worker:
        eventually(lambda: has_checkpoint(context, job_id))
        worker.kill()
        worker.start()
        assert ended(context, job_id).attempt == 2
        assert worker.log("Resuming", job_id=job_id)[0]["n_tasks"] > 0
    assert outcome_of(context, job_id) == expected


@pytest.mark.slow
def test_a_stalled_worker_loses_its_job_and_works_on_when_it_wakes(
    context, dataset_id, worker_with
):
    job_id = add_search(context, dataset_id, **SECONDS_LONG)
    with worker_with("stalled.log", workers=1, lease_seconds=2) as stalled:
        stalled.job_process(job_id)
        # On SQLite, a process that stalled inside a transaction would hold up every other.
        with context.database.begin():
            os.killpg(stalled.process.pid, signal.SIGSTOP)
        try:
            with worker_with(workers=1):
                published = ended(context, job_id)
        finally:
            os.killpg(stalled.process.pid, signal.SIGCONT)
        assert ended(context, add_search(context, dataset_id, **SHORT)).state == "succeeded"
    job = job_of(context, job_id)
    assert (job.state, job.attempt, job.model_id) == ("succeeded", 2, published.model_id)


@pytest.mark.slow
def test_a_job_process_gives_a_large_job_s_memory_back(context, dataset_id, worker_with):
    with worker_with(workers=1, threads=2) as worker:
        small = add_search(context, dataset_id, **SHORT)
        ended(context, small)
        job_process = worker.job_process(small)
        before = job_process.memory_info().rss
        large = add_search(
            context, dataset_id, target="spend", grid={"n_estimators": [600]}, cv={"folds": 2}
        )
        assert ended(context, large).result["size"]["n_nodes"] * 28 > 200e6
        # glibc keeps up to 64 MiB for each thread, whatever it is asked.
        eventually(lambda: job_process.memory_info().rss < before + 130e6, 10)
