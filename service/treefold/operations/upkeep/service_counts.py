"""Count what the database holds, for monitoring."""

from itertools import product
from typing import NamedTuple, get_args

from sqlalchemy import func, select

from treefold.operations.context import Context
from treefold.schemas.jobs import JobKind, JobState
from treefold.store.rows import DatasetRow, JobRow, ModelRow, now


class Counts(NamedTuple):
    jobs: dict[tuple[str, str], int]  # By kind and state.
    longest_wait_seconds: float
    n_datasets: int
    n_models: int


def count_stored(context: Context) -> Counts:
    jobs = dict.fromkeys(product(get_args(JobKind), get_args(JobState)), 0)
    counts = select(JobRow.kind, JobRow.state, func.count()).group_by(JobRow.kind, JobRow.state)
    with context.database.read() as db:
        jobs |= {(kind, state): count for kind, state, count in db.execute(counts)}
        oldest = db.scalar(select(func.min(JobRow.created_at)).where(JobRow.state == "queued"))
        return Counts(
            jobs,
            max(0, (now() - oldest).total_seconds()) if oldest else 0,
            db.scalar(select(func.count(DatasetRow.id))) or 0,
            db.scalar(select(func.count(ModelRow.id))) or 0,
        )
