from datetime import timedelta

import pytest

from tests.support.jobs import add_job, job_of
from treefold.errors import Conflict
from treefold.operations.upkeep.tidying import delete_job, prune_jobs
from treefold.schemas.registry import JobPruning
from treefold.store.rows.main import now


def test_only_jobs_that_ended_long_ago_are_pruned(context):
    old, recent = (
        add_job(context, state="failed", finished_at=now() - timedelta(days=days))
        for days in (31, 29)
    )
    waiting = add_job(context, created_at=now() - timedelta(days=99))
    assert prune_jobs(context, JobPruning(dry_run=True)).deleted == [old]
    assert job_of(context, old)
    assert prune_jobs(context, JobPruning()).deleted == [old]
    assert [bool(job_of(context, each)) for each in (old, recent, waiting)] == [False, True, True]
    with pytest.raises(Conflict, match="is queued"):
        delete_job(context, waiting)
