"""Read and cancel jobs of any kind."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound
from treefold.operations.context import Context, frees_space
from treefold.schemas.common import Page, Paging
from treefold.schemas.jobs import LIVE_STATES, TRAINING_KINDS, Job, JobFilters
from treefold.schemas.results import Candidate
from treefold.store import queue
from treefold.store.database import page_of
from treefold.store.rows.main import CandidateRow, JobRow, now

# Whenever anything else about a job changes, one of these does.
_VERSION_COLUMNS = select(
    JobRow.id, JobRow.state, JobRow.attempt, JobRow.started_at, JobRow.progress, JobRow.warnings
).where(JobRow.id.in_(bindparam("ids", expanding=True)))
_WHOLE_JOB = select(JobRow.__table__).where(JobRow.id == bindparam("id"))


class JobView(NamedTuple):
    """A job as it is sent, made once however many ask."""

    version: str
    has_ended: bool
    json: str


def job_not_found(job_id: str) -> NotFound:
    return NotFound("job_not_found", f"There is no job {job_id!r}; see GET /v1/jobs.")


def job_row(db: Session, job_id: str) -> JobRow:
    row = db.get(JobRow, job_id) if job_id.isprintable() else None  # Drivers fail on the others.
    if row is None:
        raise job_not_found(job_id)
    return row


def job_columns(db: Session, job_id: str) -> dict[str, Any]:
    """For reading only, without the ORM's work."""
    is_sound = job_id.isprintable()
    row = db.connection().execute(_WHOLE_JOB, {"id": job_id}).first() if is_sound else None
    if row is None:
        raise job_not_found(job_id)
    return row._asdict()


def _job_of(row: JobRow | dict[str, Any]) -> Job:
    job = Job.model_validate(row)
    progress = job.progress
    if job.state == "running" and progress.done and not progress.compiling:
        seconds = job.seconds_run(now()) - progress.compile_seconds
        if (
            job.kind not in TRAINING_KINDS
        ):  # These have no checkpoints, so each attempt starts over.
            seconds -= progress.earlier_seconds
        seconds_each = seconds / progress.done
        progress.seconds_left = round(max(0, seconds_each * (progress.total - progress.done)), 1)
    return job


def get_job(context: Context, job_id: str) -> Job:
    with context.database.read() as db:
        return _job_of(job_columns(db, job_id))


def get_request(context: Context, job_id: str) -> dict[str, Any]:
    """The fields that the job was submitted with, and no defaults."""
    with context.database.read() as db:
        return dict(job_row(db, job_id).request)


def view_jobs(context: Context, known: Mapping[str, JobView | None]) -> dict[str, JobView]:
    """The present view of each job that exists. Only those that have changed are read whole."""
    views = {}
    with context.database.read() as db:
        for columns in db.connection().execute(_VERSION_COLUMNS, {"ids": list(known)}).all():
            version = hashlib.blake2b(repr(columns[:]).encode(), digest_size=8).hexdigest()
            view = known[columns.id]
            if view is None or view.version != version:
                job = _job_of(job_columns(db, columns.id))
                view = JobView(version, job.state not in LIVE_STATES, job.model_dump_json())
            views[columns.id] = view
    return views


def list_jobs(context: Context, filters: JobFilters) -> Page[Job]:
    query = select(JobRow).order_by(JobRow.created_at.desc(), JobRow.id)
    if filters.state:
        query = query.where(JobRow.state.in_(filters.state))
    if filters.kind:
        query = query.where(JobRow.kind.in_(filters.kind))
    if filters.dataset_id is not None:
        query = query.filter_by(dataset_id=filters.dataset_id)
    with context.database.read() as db:
        rows, total = page_of(db, query, filters)
        return Page(items=[_job_of(row) for row in rows], total=total)


def list_candidates(context: Context, job_id: str, paging: Paging) -> Page[Candidate]:
    best_first = select(CandidateRow).order_by(CandidateRow.rank, CandidateRow.position)
    with context.database.read() as db:
        rows, total = page_of(db, best_first.filter_by(job_id=job_row(db, job_id).id), paging)
        return Page(items=[Candidate.model_validate(row) for row in rows], total=total)


@frees_space
def cancel_job(context: Context, job_id: str) -> Job:
    with context.database.begin() as db:
        queue.cancel(db, job_id)
        job = Job.model_validate(job_row(db, job_id))
    if job.state != "cancelled":
        raise Conflict("job_ended", f"Job {job_id} has already {job.state}.")
    context.jobs_changed()
    return job
