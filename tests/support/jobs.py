"""Jobs made and inspected without a server."""

import joblib
import numpy as np

from treefold.operations.datasets.datasets import create_dataset
from treefold.operations.jobs.jobs import get_job, list_candidates
from treefold.operations.jobs.kinds.training import submit_training
from treefold.operations.jobs.run import run_job
from treefold.operations.models.artifacts import model_key
from treefold.schemas.common import Paging
from treefold.schemas.datasets import UploadOptions
from treefold.schemas.training import SearchRequest
from treefold.store import queue
from treefold.store.rows.main import JobRow, new_id


def add_job(context, **values):
    """A bare row, which no handler could run."""
    usual = {"id": new_id("job"), "kind": "search", "dataset_id": "ds", "request": {}, "plan": {}}
    row = JobRow(**usual | values)
    with context.database.begin() as db:
        db.add(row)
    return row.id


def job_of(context, job_id):
    with context.database.read() as db:
        return db.get(JobRow, job_id)


def claim(context, lease_seconds=60, job_id=None):
    with context.database.begin() as db:
        return queue.claim(db, lease_seconds, job_id)


def add_dataset(context, frame):
    path = context.settings.data_dir / "upload.csv"
    frame.to_csv(path, index=False)
    return create_dataset(context, path, path.name, UploadOptions()).id


def add_search(context, dataset_id, **request):
    return submit_training(context, SearchRequest(dataset_id=dataset_id, **request)).id


def run_undisturbed(context, dataset_id, **request):
    job_id = add_search(context, dataset_id, **request)
    run_job(context, claim(context, job_id=job_id))
    return outcome_of(context, job_id)


def outcome_of(context, job_id):
    """All that must not depend on how the job ran: its result, its candidates and its trees."""
    job = get_job(context, job_id)
    assert job.state == "succeeded", job
    with context.artifacts.open(model_key(job.model_id)) as file:
        forest = joblib.load(file)["forest"]
    trees = {name: joblib.hash(np.asarray(array).tobytes()) for name, array in forest.items()}
    return job.result, list_candidates(context, job_id, Paging(limit=1000)), trees
