"""What a job says of its time, across restarts and while kernels compile."""

from datetime import timedelta

import numba
import pytest
from sqlalchemy import update

from tests.support.jobs import add_job, claim
from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually
from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.jobs import cancel_job, get_job
from treefold.operations.jobs.kinds.registry import KINDS
from treefold.operations.jobs.run import run_job
from treefold.schemas.jobs import Progress
from treefold.store import queue
from treefold.store.rows.main import JobRow, now


def claim_in_the_past(context, seconds, lease_seconds=60):
    held = claim(context, lease_seconds)
    with context.database.begin() as db:
        db.execute(update(JobRow).values(started_at=now() - timedelta(seconds=seconds)))
    return held


@pytest.mark.parametrize(("kind", "seconds_left"), [("search", 4000), ("batch", 1000)])
def test_time_counts_every_attempt(context, monkeypatch, kind, seconds_left):
    """A search resumes from its checkpoints, and a batch starts again."""
    monkeypatch.setattr("treefold.operations.jobs.attempt._SECONDS_BETWEEN_REPORTS", 0)
    job_id = add_job(context, kind=kind)
    stopped = claim_in_the_past(context, 1000)
    with context.database.begin() as db:
        queue.release(db, stopped)
    # This worker went silent after 2,000 s, with a lease of 500 s that ran out 4,000 s ago.
    silent = claim_in_the_past(context, 6500, lease_seconds=-4000)
    with context.database.begin() as db:
        queue.abandon(db, silent, 3, "it went silent", lease_seconds=500)
    assert get_job(context, job_id).seconds_run(now()) == pytest.approx(3000, abs=60)

    Attempt(context, claim_in_the_past(context, 1000)).report(Progress(done=5, total=10))
    job = get_job(context, job_id)
    assert job.seconds_run(now()) == pytest.approx(4000, abs=60)
    assert job.progress.seconds_left == pytest.approx(seconds_left, abs=60)


def test_a_running_job_says_when_it_compiles(context, monkeypatch):
    job_id, seen = add_job(context, kind="batch"), []

    def called():
        pass

    @numba.extending.overload(called)
    def _while_compiling():
        seen.append(get_job(context, job_id).progress.compiling)
        return lambda: 1

    def run(attempt):
        numba.njit(lambda: called())()
        seen.append(get_job(context, job_id).progress.compiling)
        return Finished(Progress())

    monkeypatch.setitem(KINDS, "batch", KINDS["batch"]._replace(run=run))
    run_job(context, claim(context))
    job = get_job(context, job_id)
    assert (job.state, seen) == ("succeeded", [True, False])
    assert 0 < job.progress.compile_seconds <= job.seconds_run(now())


def test_compiling_is_no_part_of_the_time_left_and_ends_with_the_job(context):
    job_id = add_job(context, progress={"done": 1, "total": 3, "compile_seconds": 900})
    attempt = Attempt(context, claim_in_the_past(context, 1000))
    assert get_job(context, job_id).progress.seconds_left == pytest.approx(200, abs=100)
    attempt.report_compiling(True)
    assert not cancel_job(context, job_id).progress.compiling


@pytest.mark.slow
def test_a_first_job_says_that_kernels_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "no-kernels-yet"))
    with Service(tmp_path / "data") as service:
        job = service.submit("searches", service.upload(customers()), target="churn")
        eventually(lambda: service.get(f"/v1/jobs/{job['id']}")["progress"]["compiling"])
