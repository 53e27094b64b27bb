"""The job queue: guarded updates of the jobs table."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Double, and_, cast, extract, func, or_, select, update
from sqlalchemy.orm import Session

from treefold.schemas.jobs import LIVE_STATES
from treefold.store.rows import JobRow, now

_JULIAN_DAY_OF_EPOCH = 2440587.5


class Claim(NamedTuple):
    """One attempt at a job. It may write to the job only while its number is the latest."""

    job_id: str
    attempt: int


class LeaseLost(Exception):
    """The job was cancelled, or another worker has taken it over."""


def _clock(db: Session) -> ColumnElement[float]:
    """Epoch seconds by the database's clock, since workers' clocks differ."""
    if db.get_bind().dialect.name == "sqlite":
        return (func.julianday("now", type_=Double) - _JULIAN_DAY_OF_EPOCH) * 86400
    return cast(extract("epoch", func.clock_timestamp()), Double)


def _claimable(db: Session) -> ColumnElement[bool]:
    return or_(
        JobRow.state == "queued", and_(JobRow.state == "running", JobRow.lease_ends < _clock(db))
    )


def has_work(db: Session) -> bool:
    return db.scalar(select(JobRow.id).where(_claimable(db)).limit(1)) is not None


def claim(db: Session, lease_seconds: float) -> Claim | None:
    """Take the oldest job that is queued, or whose worker has gone silent."""
    oldest = select(JobRow.id).where(_claimable(db)).order_by(JobRow.created_at).limit(1)
    taken = db.execute(
        update(JobRow)
        .where(JobRow.id == oldest.with_for_update(skip_locked=True).scalar_subquery())
        .values(
            state="running",
            attempt=JobRow.attempt + 1,
            lease_ends=_clock(db) + lease_seconds,
            started_at=now(),
        )
        .returning(JobRow.id, JobRow.attempt)
    ).first()
    return Claim(*taken) if taken else None


def write(db: Session, held: Claim, **values: Any) -> None:
    owned = (JobRow.id == held.job_id, JobRow.attempt == held.attempt, JobRow.state == "running")
    if db.scalar(update(JobRow).where(*owned).values(**values).returning(JobRow.id)) is None:
        raise LeaseLost(held.job_id)


def renew(db: Session, held: Claim, lease_seconds: float) -> None:
    write(db, held, lease_ends=_clock(db) + lease_seconds)


def release(db: Session, held: Claim) -> None:
    write(db, held, state="queued", lease_ends=None)


def finish(db: Session, held: Claim, state: str, **values: Any) -> None:
    write(db, held, state=state, lease_ends=None, finished_at=now(), **values)


def cancel(db: Session, job_id: str) -> None:
    live = (JobRow.id == job_id, JobRow.state.in_(LIVE_STATES))
    db.execute(
        update(JobRow).where(*live).values(state="cancelled", lease_ends=None, finished_at=now())
    )
