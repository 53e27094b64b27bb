from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from treefold.api.dependencies import AppContext, AppServices, PagingQuery, Services
from treefold.api.middleware.auth import is_still_admitted
from treefold.errors import NotFound, Unauthorized, Unavailable
from treefold.operations.jobs import jobs
from treefold.operations.jobs.jobs import JobView
from treefold.operations.upkeep import tidying
from treefold.schemas.common import Page
from treefold.schemas.jobs import Job, JobFilters, Waiting
from treefold.schemas.registry import JobPruning, Pruned
from treefold.schemas.results import Candidate

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_STREAM_CHECK_SECONDS = 0.3  # How often a quiet stream checks that its key still works.


def accepted(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("")
def list_jobs(filters: Annotated[JobFilters, Query()], context: AppContext) -> Page[Job]:
    """Newest first."""
    return jobs.list_jobs(context, filters)


@router.get(
    "/{job_id}", response_model=Job, responses={304: {"description": "The job has not changed"}}
)
async def get_job(
    job_id: str,
    request: Request,
    options: Annotated[Waiting, Query()],
    if_none_match: Annotated[str, Header(description="An earlier answer's `ETag`.")] = "",
) -> Response:
    """The job's state, progress and, once it has succeeded, its result."""
    services: Services = request.app.state.services
    view = await services.jobs.view(job_id, lambda seen: seen.has_ended, options.wait)
    if options.wait and not is_still_admitted(services.keys, request.scope):
        raise Unauthorized("invalid_key", "Access ended while this request was waiting.")
    # Weak, since processes estimate the time left at different moments.
    headers = {"ETag": f'W/"{view.version}"', "Cache-Control": "private, no-cache"}
    if f'"{view.version}"' in if_none_match or if_none_match == "*":
        return Response(status_code=304, headers=headers)
    return Response(view.json, headers=headers, media_type="application/json")


async def _present_view(job_id: str, services: AppServices) -> JobView:
    """A dependency, so that an unknown job is refused before the stream begins."""
    return await services.jobs.view(job_id)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(
    job_id: str,
    view: Annotated[JobView, Depends(_present_view)],
    request: Request,
    services: AppServices,
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events that hold the job: `progress` now and at each change, then one `end`."""
    waiter, sent = services.jobs, None

    def is_news(seen: JobView) -> bool:
        return seen.version != sent or seen.has_ended

    while not waiter.is_closing and is_still_admitted(services.keys, request.scope):
        if is_news(view):
            sent = view.version
            yield ServerSentEvent(raw_data=view.json, event="end" if view.has_ended else "progress")
        if view.has_ended:
            return
        try:
            view = await waiter.view(job_id, is_news, _STREAM_CHECK_SECONDS)
        except (Unavailable, NotFound):
            return  # The client connects again, and is then told why.


@router.get("/{job_id}/candidates")
def list_candidates(job_id: str, paging: PagingQuery, context: AppContext) -> Page[Candidate]:
    """Best first, and ties in grid order."""
    return jobs.list_candidates(context, job_id, paging)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, context: AppContext) -> Job:
    """Stop a job that is queued or running. One that has succeeded or failed gives 409."""
    return jobs.cancel_job(context, job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, context: AppContext) -> None:
    """Remove an ended job, with its candidates and its batch's predictions. Its model stays."""
    tidying.delete_job(context, job_id)


@router.post("/prune")
def prune_jobs(body: JobPruning, context: AppContext) -> Pruned:
    """Remove the jobs that ended long enough ago."""
    return tidying.prune_jobs(context, body)
