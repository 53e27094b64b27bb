"""Accept a job of any kind."""

from collections.abc import Sequence

from pydantic import BaseModel

from treefold.operations.context import Context
from treefold.operations.datasets import dataset_row
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Job, JobKind
from treefold.store.rows import JobRow, new_id


def enqueue(
    context: Context,
    kind: JobKind,
    dataset_id: str,
    request: BaseModel,
    plan: BaseModel,
    warnings: Sequence[Notice],
) -> Job:
    row = JobRow(
        id=new_id("job"),
        kind=kind,
        dataset_id=dataset_id,
        request=request.model_dump(mode="json", exclude_unset=True),
        plan=plan.model_dump(mode="json"),
        warnings=[warning.model_dump() for warning in warnings],
    )
    with context.database.begin() as db:
        dataset_row(db, dataset_id, lock=True)
        db.add(row)
    context.jobs_changed()
    return Job.model_validate(row)
