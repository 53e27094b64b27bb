"""The job queue: guarded updates of the jobs table."""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Double,
    Executable,
    and_,
    bindparam,
    cast,
    extract,
    func,
    select,
    update,
)
from sqlalchemy.orm import Session

from treefold.schemas.jobs import LIVE_STATES
from treefold.store.events import record_job_end
from treefold.store.rows.main import JobRow, now

WORKERS_FAILING = "workers_failing"

_JULIAN_DAY_OF_EPOCH = 2440587.5
_NOT_COMPILING = {"compiling": False}

# Building a statement takes longer than running it, so those that every job needs are built once.
_QUEUED = select(JobRow.id).where(JobRow.state == "queued")
_OLDEST = _QUEUED.order_by(JobRow.created_at).limit(1)
_OLDEST_SHORT = _OLDEST.where(JobRow.is_short)
_CLAIMABLE = _QUEUED.add_columns(JobRow.attempt, JobRow.warnings, JobRow.progress).with_for_update(
    skip_locked=True
)
_NEXT = _CLAIMABLE.order_by(JobRow.created_at).limit(1)
_NEXT_SHORT = _NEXT.where(JobRow.is_short)
_NAMED = _CLAIMABLE.where(JobRow.id == bindparam("job"))
_COUNT_QUEUED = _QUEUED.with_only_columns(func.count(), maintain_column_froms=True)
_OWNED = and_(
    JobRow.id == bindparam("job"), JobRow.attempt == bindparam("held"), JobRow.state == "running"
)
_WRITE = update(JobRow).where(_OWNED)


class Claim(NamedTuple):
    """One attempt at a job. It may write to the job only while its number is the latest."""

    job_id: str
    attempt: int


class LeaseLost(Exception):
    """The job was cancelled, or another worker has taken it over."""


def _clock(dialect: str) -> ColumnElement[float]:
    """Epoch seconds by the database's clock, since workers' clocks differ."""
    if dialect == "sqlite":
        return (func.julianday("now", type_=Double) - _JULIAN_DAY_OF_EPOCH) * 86400
    return cast(extract("epoch", func.clock_timestamp()), Double)


def _dialect(db: Session) -> str:
    return db.get_bind().dialect.name


def has_work(db: Session, only_short: bool = False) -> bool:
    return db.connection().scalar(_OLDEST_SHORT if only_short else _OLDEST) is not None


def count_queued(db: Session) -> int:
    return db.connection().execute(_COUNT_QUEUED).scalar_one()


@cache
def _claiming(dialect: str) -> Executable:
    return (
        update(JobRow)
        .where(JobRow.id == bindparam("job"))
        .values(
            state="running",
            attempt=JobRow.attempt + 1,
            lease_ends=_clock(dialect) + bindparam("seconds", type_=Double),
            started_at=bindparam("now"),
        )
    )


def claim(
    db: Session, lease_seconds: float, job_id: str | None = None, only_short: bool = False
) -> Claim | None:
    """Take the oldest queued job, or the given one if it is queued.

    In two statements, since SQLite before 3.35 has no RETURNING. The first locks the row on
    Postgres, and on SQLite the transaction already has the whole database.
    """
    connection = db.connection()
    oldest = _NEXT_SHORT if only_short else _NEXT
    job = connection.execute(oldest if job_id is None else _NAMED, {"job": job_id}).first()
    if job is None:
        return None
    given = {"seconds": lease_seconds, "now": now(), "job": job.id}
    given |= {"warnings": _lasting(job.warnings), "progress": job.progress | _NOT_COMPILING}
    connection.execute(_claiming(_dialect(db)), given)
    return Claim(job.id, job.attempt + 1)


def warn_waiting(db: Session, message: str) -> None:
    """Tell each queued job why it does not start. The warning goes when the job is claimed."""
    notice = {"code": WORKERS_FAILING, "message": message}
    for job in db.execute(_CLAIMABLE).all():
        if notice not in job.warnings:
            warnings = [*_lasting(job.warnings), notice]
            db.execute(update(JobRow).where(JobRow.id == job.id).values(warnings=warnings))


def mark_waiting(db: Session, is_compiling: bool) -> None:
    """Tell each queued job whether it waits for a starting worker to compile its kernels."""
    for job in db.execute(_CLAIMABLE).all():
        if job.progress.get("compiling", False) != is_compiling:
            progress = job.progress | {"compiling": is_compiling}
            db.execute(update(JobRow).where(JobRow.id == job.id).values(progress=progress))


def _lasting(warnings: list[dict[str, str]]) -> list[dict[str, str]]:
    return [each for each in warnings if each["code"] != WORKERS_FAILING]


def _write_owned(db: Session, statement: Executable, held: Claim, values: dict[str, Any]) -> None:
    given = {"job": held.job_id, "held": held.attempt, **values}
    if not db.connection().execute(statement, given).rowcount:
        raise LeaseLost(held.job_id)


def write(db: Session, held: Claim, **values: Any) -> None:
    _write_owned(db, _WRITE, held, values)


def renew(db: Session, held: Claim, lease_seconds: float) -> None:
    _write_owned(db, _WRITE.values(lease_ends=_clock(_dialect(db)) + lease_seconds), held, {})


def release(db: Session, held: Claim, lease_seconds: float = 0) -> None:
    """Hand the job back without using up one of its attempts, and keep the time that it has run.

    An attempt whose lease has run out ended when it last renewed it, `lease_seconds` earlier.
    """
    overdue = (_clock(_dialect(db)) - JobRow.lease_ends).label("overdue")
    timing = select(JobRow.started_at, JobRow.progress, overdue).where(_OWNED)
    job = db.execute(timing, {"job": held.job_id, "held": held.attempt}).first()
    if job is None:
        raise LeaseLost(held.job_id)
    silent = job.overdue + lease_seconds if job.overdue > 0 else 0
    seconds = (now() - job.started_at).total_seconds() - silent if job.started_at else 0
    earlier = round(job.progress.get("earlier_seconds", 0) + max(0, seconds), 3)
    progress = job.progress | _NOT_COMPILING | {"earlier_seconds": earlier}
    write(db, held, state="queued", lease_ends=None, progress=progress)


def finish(db: Session, held: Claim, state: str, **values: Any) -> None:
    write(db, held, state=state, lease_ends=None, finished_at=now(), **values)
    record_job_end(db, held.job_id)


def fail(db: Session, held: Claim, code: str, detail: str) -> None:
    finish(db, held, "failed", error={"code": code, "detail": detail})


def abandon(
    db: Session, held: Claim, max_attempts: int, cause: str, lease_seconds: float = 0
) -> None:
    """Use up an attempt whose process is gone. The job is queued again, unless it was the last."""
    _write_owned(db, _WRITE.values(attempts_lost=JobRow.attempts_lost + 1), held, {})
    n_lost = db.execute(select(JobRow.attempts_lost).filter_by(id=held.job_id)).scalar_one()
    if n_lost < max_attempts:
        release(db, held, lease_seconds)
    else:
        detail = (
            f"The job lost its process in each of the {n_lost} attempts that TREEFOLD_MAX_ATTEMPTS "
            f"allows. The last time, {cause}. If memory ran out, use fewer or smaller trees."
        )
        fail(db, held, "too_many_attempts", detail)


def expired(db: Session, lock: bool = False) -> list[Claim]:
    """The attempts whose workers have gone silent. `lock` keeps them from renewing meanwhile."""
    silent = select(JobRow.id, JobRow.attempt).where(
        JobRow.state == "running", JobRow.lease_ends < _clock(_dialect(db))
    )
    found = db.execute(silent.with_for_update(skip_locked=True) if lock else silent)
    return [Claim(*each) for each in found]


def cancel(db: Session, job_id: str) -> None:
    live = (JobRow.id == job_id, JobRow.state.in_(LIVE_STATES))
    ending = update(JobRow).values(state="cancelled", lease_ends=None, finished_at=now())
    if db.connection().execute(ending.where(*live)).rowcount:
        record_job_end(db, job_id)
