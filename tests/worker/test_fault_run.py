"""Many jobs on three workers, while processes are killed and Postgres crashes.

FAULT_RUN_KILLS sets the size, with four jobs to a kill. The full run has 50.
"""

import os
import random
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial

import psutil
import pytest
from sqlalchemy import select

from tests.support.jobs import add_dataset, job_of, outcome_of, run_undisturbed
from tests.support.postgres import Postgres
from tests.support.samples import customers
from tests.support.service import Service, open_context
from tests.support.waiting import eventually
from tests.support.workers import Worker
from treefold.store.rows.main import ModelNameRow

pytestmark = pytest.mark.slow

N_KILLS = int(os.environ.get("FAULT_RUN_KILLS", "6"))
JOBS_PER_KILL = 4
VICTIMS = ["job_process", "worker", "job_process", "worker", "api"]


def request_for(number):
    """Every job differs, and the first of each four is long enough for a kill to land in it."""
    is_long = number % JOBS_PER_KILL == 0
    return {
        "target": ["spend", "churn"][number % 2],
        "algorithm": ["random_forest", "extra_trees", "voting_forest"][number % 3],
        "params": {"n_estimators": 40 if is_long else 4},
        "grid": {"max_samples": [0.6, 0.7, 0.8, 0.9] if is_long else [0.5], "max_depth": [4, None]},
        "seed": number,
        "model_name": f"job-{number}",
    }


def running_it(workers, job_id):
    """The worker that began the job, and the id of its job process."""
    for worker in workers:
        for line in worker.log("started", job_id=job_id):
            return worker, line["process"]
    return None


def kill(victim, service, worker, trainer_id):
    if victim == "job_process":
        for child in psutil.Process(worker.process.pid).children():
            if child.pid == trainer_id:
                child.kill()
    elif victim == "worker":
        worker.kill()
        worker.start()
    else:
        service.process.kill()
        service.process.wait()
        service.start()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_job_is_lost_published_twice_or_changed(tmp_path, database):
    table, dice = customers(3000), random.Random(0)
    requests = [request_for(number) for number in range(N_KILLS * JOBS_PER_KILL)]
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if database == "postgres" else None
        settings = {
            "database_url": postgres and postgres.new_database(),
            "lease_seconds": 3,
            "max_attempts": N_KILLS + 1,  # Chance may pick one job many times.
            "threads": 1,
        }
        service = Service(tmp_path / "data", workers=0, **settings)
        each = service.settings.model_copy(update={"workers": 1})
        workers = [stack.enter_context(Worker(each, tmp_path / f"{n}.log")) for n in range(3)]
        stack.enter_context(service)
        context = stack.enter_context(open_context(service.data_dir, **settings))
        dataset, job_ids = service.upload(table), []
        for turn in range(N_KILLS):
            batch = requests[turn * JOBS_PER_KILL :][:JOBS_PER_KILL]
            job_ids += [service.submit("searches", dataset, **request)["id"] for request in batch]
            busy = eventually(partial(running_it, workers, job_ids[-JOBS_PER_KILL]), 300)
            time.sleep(1.5 * dice.random() ** 2)  # Mostly early, while the job surely runs.
            kill(VICTIMS[turn % len(VICTIMS)], service, *busy)
            if postgres and turn == N_KILLS // 2:
                postgres.stop()
                time.sleep(settings["lease_seconds"] + 1)
                postgres.start()
                eventually(lambda: service.http.get("/health/ready").is_success)
        eventually(lambda: all(job_of(context, job_id).finished_at for job_id in job_ids), 600)

        outcomes = [outcome_of(context, job_id) for job_id in job_ids]
        with context.database.read() as db:
            versions = db.scalars(select(ModelNameRow.last_version)).all()
        assert versions == [1] * len(requests)
        attempts = Counter(job_of(context, job_id).attempt for job_id in job_ids)
        n_resumed = sum(len(worker.log("Resuming")) for worker in workers)
        print(
            f"{database}: jobs by attempts {dict(attempts)}; {n_resumed} resumed from checkpoints"
        )
        assert max(attempts) > 1, "No kill met a running job"
        assert not [line for worker in workers for line in worker.log("unexpected error")]
    with open_context(tmp_path / "undisturbed", database_url=None) as calm:
        dataset_id = add_dataset(calm, table)
        for request, outcome in zip(requests, outcomes, strict=True):
            assert outcome == run_undisturbed(calm, dataset_id, **request)
