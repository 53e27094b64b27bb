"""A job of any kind: its progress while it runs, and then its result."""

from typing import Any

from fastapi import Request, Response

from treefold.dashboard.leaderboard import heat_map, sort_candidates
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import Offset, PageContext, page_router, unless_deleted
from treefold.errors import NotFound
from treefold.learning.report.report import validation_curves
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job, list_candidates
from treefold.operations.jobs.kinds.registry import KINDS
from treefold.operations.models.registry import get_model
from treefold.schemas.batches import BatchResult
from treefold.schemas.common import Paging
from treefold.schemas.reports import EvaluationResult
from treefold.schemas.results import Candidate, varied_parameters

router = page_router("/ui/jobs/{job_id}")

_CANDIDATES_SHOWN = 15


@router.get("")
def show_job(request: Request, context: PageContext, job_id: str) -> Response:
    job = get_job(context, job_id)
    model_id = job.model_id or job.plan.get("model_id")
    values: dict[str, Any] = {
        "job": job,
        "dataset": unless_deleted(get_dataset, context, job.dataset_id),
        "model": model_id and unless_deleted(get_model, context, model_id),
    }
    if job.result is None:
        return render(request, "job/unfinished.html", **values)
    if job.kind == "batch":
        values["result"] = BatchResult(**job.result)
    elif job.kind == "evaluation":
        result = values["result"] = EvaluationResult(**job.result)
        other = result.comparison
        values["rival"] = other and unless_deleted(get_model, context, other.model_id)
    return render(request, f"job/{KINDS[job.kind].page}.html", **values)


@router.get("/candidates")
def show_candidates(
    request: Request,
    context: PageContext,
    job_id: str,
    sort: str = "rank",
    descending: bool = False,
    across: str = "",
    down: str = "",
    offset: Offset = 0,
) -> Response:
    """A part of a search's page."""
    job, candidates = get_job(context, job_id), _all_candidates(context, job_id)
    plan, heat = job.training_plan, None
    if plan is None:
        raise NotFound("page_not_found", "Only a search has candidates.")
    # The candidates of `auto` differ in many parameters at once, so no pair explains a score.
    if plan.algorithm != "auto":
        heat = heat_map(candidates, across, down, plan.ranking_metric)
    return render(
        request,
        "job/_candidates.html",
        job=job,
        candidates=sort_candidates(candidates, sort, descending)[offset:][:_CANDIDATES_SHOWN],
        total=len(candidates),
        varied=varied_parameters(candidates),
        curves=validation_curves(candidates, plan),
        heat=heat,
        sort=sort,
        descending=descending,
        offset=offset,
        step=_CANDIDATES_SHOWN,
    )


def _all_candidates(context: Context, job_id: str) -> list[Candidate]:
    candidates: list[Candidate] = []
    while True:
        page = list_candidates(context, job_id, Paging(limit=1_000, offset=len(candidates)))
        candidates += page.items
        if len(candidates) >= page.total:
            return candidates
