"""Count what the database holds, for monitoring."""

from itertools import product
from typing import NamedTuple, get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from treefold.operations.context import Context
from treefold.operations.monitoring.counts import RECENT_HOURS, this_hour
from treefold.schemas.jobs import JobKind, JobState
from treefold.store.model_refs import DEFAULT_ALIAS
from treefold.store.rows.main import DatasetRow, JobRow, ModelRow, now
from treefold.store.rows.monitoring import DriftStateRow, PredictionTotalRow


class Counts(NamedTuple):
    jobs: dict[tuple[str, str], int]  # By kind and state.
    longest_wait_seconds: float
    n_datasets: int
    n_models: int
    n_predictions: dict[str, int]  # By model name, as is the next.
    n_drifted_features: dict[str, int]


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
            {row.name: row.n_rows for row in db.scalars(select(PredictionTotalRow))},
            _drifted_features(db),
        )


def _drifted_features(db: Session) -> dict[str, int]:
    """Of `current`, so that a promotion ends an alert. If that is idle, of the worst version."""
    is_current = ModelRow.alias_rows.any(alias=DEFAULT_ALIAS)
    last_wins = (
        select(ModelRow.name, DriftStateRow.n_drifted)
        .join(DriftStateRow)
        .where(DriftStateRow.hour >= this_hour() - RECENT_HOURS)
        .order_by(is_current, DriftStateRow.n_drifted)
    )
    return {row.name: row.n_drifted for row in db.execute(last_wins)}
