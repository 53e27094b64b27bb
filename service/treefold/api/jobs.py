from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from treefold.api.dependencies import AppContext, PagingQuery
from treefold.operations import jobs
from treefold.schemas.common import Page
from treefold.schemas.jobs import Job
from treefold.schemas.training import Candidate

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


def accepted(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("")
def list_jobs(paging: PagingQuery, context: AppContext) -> Page[Job]:
    """Newest first."""
    return jobs.list_jobs(context, paging)


@router.get("/{job_id}")
async def get_job(
    job_id: str,
    request: Request,
    context: AppContext,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for its end.")] = 0,
) -> Job:
    if wait:
        await request.app.state.watcher.wait_for_end(job_id, wait)
    return await run_in_threadpool(jobs.get_job, context, job_id)


@router.get("/{job_id}/candidates")
def list_candidates(job_id: str, paging: PagingQuery, context: AppContext) -> Page[Candidate]:
    """Best first, and ties in grid order."""
    return jobs.list_candidates(context, job_id, paging)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, context: AppContext) -> Job:
    return jobs.cancel_job(context, job_id)
