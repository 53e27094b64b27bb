"""Read and cancel jobs of any kind."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound
from treefold.operations.context import Context
from treefold.schemas.common import Page, Paging
from treefold.schemas.jobs import LIVE_STATES, Job
from treefold.schemas.training import Candidate
from treefold.store import queue
from treefold.store.database import page_of
from treefold.store.rows import CandidateRow, JobRow


def job_row(db: Session, job_id: str) -> JobRow:
    row = db.get(JobRow, job_id)
    if row is None:
        raise NotFound("job_not_found", f"There is no job {job_id!r}; see GET /v1/jobs.")
    return row


def get_job(context: Context, job_id: str) -> Job:
    with context.database.read() as db:
        return Job.model_validate(job_row(db, job_id))


def live_among(context: Context, job_ids: Collection[str]) -> set[str]:
    with context.database.read() as db:
        return set(
            db.scalars(
                select(JobRow.id).where(JobRow.id.in_(job_ids), JobRow.state.in_(LIVE_STATES))
            )
        )


def list_jobs(context: Context, paging: Paging) -> Page[Job]:
    with context.database.read() as db:
        rows, total = page_of(db, select(JobRow).order_by(JobRow.created_at.desc()), paging)
        return Page(items=[Job.model_validate(row) for row in rows], total=total)


def list_candidates(context: Context, job_id: str, paging: Paging) -> Page[Candidate]:
    best_first = select(CandidateRow).order_by(CandidateRow.rank, CandidateRow.position)
    with context.database.read() as db:
        rows, total = page_of(db, best_first.filter_by(job_id=job_row(db, job_id).id), paging)
        return Page(items=[Candidate.model_validate(row) for row in rows], total=total)


def cancel_job(context: Context, job_id: str) -> Job:
    with context.database.begin() as db:
        queue.cancel(db, job_id)
        job = Job.model_validate(job_row(db, job_id))
    if job.state != "cancelled":
        raise Conflict("job_ended", f"Job {job_id} has already {job.state}.")
    context.jobs_changed()
    return job
