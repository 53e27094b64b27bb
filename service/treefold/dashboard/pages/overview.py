"""The first page, and the lists of datasets, jobs and models."""

from collections.abc import Iterable
from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PAGE_SIZE, Offset, PageContext, page_router, unless_deleted
from treefold.errors import NotFound
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, list_datasets
from treefold.operations.jobs.jobs import list_jobs
from treefold.operations.models.registry import get_model, list_models
from treefold.schemas.common import Paging
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job, JobFilters, JobState
from treefold.schemas.models import ModelDetails, ModelFilter

router = page_router()

_RECENT = 5


def _datasets_behind(context: Context, jobs: Iterable[Job]) -> dict[str, Dataset | None]:
    ids = {job.dataset_id for job in jobs}
    return {each: unless_deleted(get_dataset, context, each) for each in ids}


def model_details(context: Context, ids: Iterable[str]) -> dict[str, ModelDetails]:
    """Less those that have been deleted."""
    found = (unless_deleted(get_model, context, each) for each in set(ids))
    return {model.id: model for model in found if model}


def _models(context: Context, wanted: ModelFilter) -> dict[str, Any]:
    models = list_models(context, wanted)
    return {"models": models, "details": model_details(context, (each.id for each in models.items))}


def _jobs(context: Context, filters: JobFilters) -> dict[str, Any]:
    jobs = list_jobs(context, filters)
    used = (job.plan["model_id"] for job in jobs.items if "model_id" in job.plan)
    return {
        "jobs": jobs,
        "sources": _datasets_behind(context, jobs.items),
        "subjects": model_details(context, used),
    }


@router.get("/")
def show_overview(request: Request, context: PageContext) -> Response:
    return render(
        request,
        "overview.html",
        datasets=list_datasets(context, Paging(limit=_RECENT)),
        **_jobs(context, JobFilters(limit=_RECENT)),
        **_models(context, ModelFilter(limit=_RECENT)),
    )


@router.get("/ui/datasets")
def show_datasets(request: Request, context: PageContext, offset: Offset = 0) -> Response:
    datasets = list_datasets(context, Paging(limit=PAGE_SIZE, offset=offset))
    return render(request, "datasets.html", datasets=datasets, offset=offset, step=PAGE_SIZE)


@router.get("/ui/jobs")
def show_jobs(
    request: Request, context: PageContext, state: JobState | None = None, offset: Offset = 0
) -> Response:
    jobs = _jobs(
        context, JobFilters(limit=PAGE_SIZE, offset=offset, state=[state] if state else [])
    )
    return render(request, "jobs.html", state=state, offset=offset, step=PAGE_SIZE, **jobs)


@router.get("/ui/models")
def show_models(
    request: Request, context: PageContext, name: str | None = None, offset: Offset = 0
) -> Response:
    models = _models(context, ModelFilter(limit=PAGE_SIZE, offset=offset, name=name))
    return render(request, "models.html", name=name, offset=offset, step=PAGE_SIZE, **models)


@router.get("/ui")
def lead_to_overview() -> Response:
    return RedirectResponse("/")


@router.get("/ui/{rest:path}")
def refuse_unknown_page(rest: str) -> Response:
    if not rest or rest.endswith("/"):
        return RedirectResponse(f"/ui/{rest}".rstrip("/"))
    raise NotFound("page_not_found", "There is no page at this address.")
