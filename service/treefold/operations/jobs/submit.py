"""Accept a job of any kind."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from treefold.errors import Unavailable
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import dataset_row
from treefold.operations.jobs.short_jobs import is_short
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Job, JobKind
from treefold.settings import Settings
from treefold.store import queue
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.rows.main import JobRow, new_id


class NewJob(NamedTuple):
    kind: JobKind
    dataset_id: str
    request: BaseModel
    plan: BaseModel
    warnings: Sequence[Notice] = ()


def enqueue(context: Context, job: NewJob, once: IdempotencyKey | None) -> Job:
    kind, dataset_id, request, plan, warnings = job
    row = JobRow(
        id=new_id("job"),
        kind=kind,
        dataset_id=dataset_id,
        request=request.model_dump(mode="json", exclude_unset=True),
        plan=plan.model_dump(mode="json"),
        warnings=[warning.model_dump() for warning in warnings],
    )
    with context.database.begin() as db:
        dataset = dataset_row(db, dataset_id, lock=True)
        row.is_short = is_short(dataset, plan)
        _check_room(queue.count_queued(db), context.settings)
        add_once(db, row, once)
    context.jobs_changed()
    return Job.model_validate(row)


def _check_room(n_queued: int, settings: Settings) -> None:
    if n_queued >= settings.max_queued_jobs:
        raise Unavailable(
            "queue_full",
            f"The queue holds the {settings.max_queued_jobs:,} jobs that TREEFOLD_MAX_QUEUED_JOBS "
            "allows. Try again later, cancel some, or start more workers.",
        )
