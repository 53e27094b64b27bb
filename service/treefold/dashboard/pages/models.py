"""A model: how good it is, its trees, a prediction, and ways to use it."""

import re
from typing import Annotated, Any

from fastapi import Query, Request, Response
from markupsafe import Markup

from treefold.dashboard.formats import labelled
from treefold.dashboard.pages.overview import model_details
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PAGE_SIZE, Offset, PageContext, page_router, unless_deleted
from treefold.learning.explain.rules_and_dot import with_missing
from treefold.learning.explain.svg import to_svg
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, list_datasets, list_rows
from treefold.operations.jobs.jobs import get_job
from treefold.operations.models.aliases import list_moves, rollback_targets
from treefold.operations.models.effects import get_effects
from treefold.operations.models.explanations import get_tree
from treefold.operations.models.registry import get_model, list_models, open_model
from treefold.operations.models.reports import get_report
from treefold.operations.monitoring.summary import get_monitoring
from treefold.schemas.common import Paging
from treefold.schemas.explanations import TreeOptions
from treefold.schemas.models import ModelFilter
from treefold.schemas.monitoring import Period

router = page_router("/ui/models/{ref}")

_USUAL_LEVELS = 3  # As many as fit the page's width.
_EFFECTS_SHOWN = 6
_INTERVAL_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


def _about(context: Context, ref: str) -> dict[str, Any]:
    model = get_model(context, ref)
    return {
        "model": model,
        "dataset": unless_deleted(get_dataset, context, model.dataset_id),
        "maker": model.job_id and unless_deleted(get_job, context, model.job_id),
    }


@router.get("")
def show_model(request: Request, context: PageContext, ref: str) -> Response:
    return render(request, "model/quality.html", **_about(context, ref))


@router.get("/report")
def show_report(request: Request, context: PageContext, ref: str) -> Response:
    """A part of the model's page."""
    return render(request, "model/_report.html", report=get_report(context, ref))


@router.get("/effects")
def show_effects(request: Request, context: PageContext, ref: str) -> Response:
    """A part of the model's page."""
    report = get_report(context, ref)
    used = [each for each in report.importances if each.impurity]
    used.sort(key=lambda each: -(each.permutation or 0))
    effects = get_effects(
        context, report.model_id, [each.feature for each in used[:_EFFECTS_SHOWN]]
    )
    drawn = [each for each in effects if each.values]
    return render(request, "model/_effects.html", effects=drawn, task=report.task)


@router.get("/tree")
def show_tree(request: Request, context: PageContext, ref: str) -> Response:
    return render(request, "model/tree.html", **_about(context, ref))


@router.get("/drawing")
def show_drawing(
    request: Request,
    context: PageContext,
    ref: str,
    tree: Annotated[int, Query(ge=1, le=2**31)] = 1,
    node: Offset = 0,
    levels: Annotated[int | None, Query(ge=1, le=8)] = None,
) -> Response:
    """A part of the tree's page."""
    options = TreeOptions(format="svg", member=tree - 1, node=node, max_depth=levels)
    view = get_tree(context, ref, options)
    if levels is None and view.nodes[-1].depth - view.nodes[0].depth > _USUAL_LEVELS:
        view = get_tree(context, ref, options.model_copy(update={"max_depth": _USUAL_LEVELS}))
    # The drawing escapes its own text. Its style sheet gives way to the page's, as the policy demands.
    drawing = Markup(re.sub(r"(?s)<style>.*?</style>", "", to_svg(view), count=1))
    trail = [with_missing(condition) for condition in view.path]
    return render(request, "model/_drawing.html", view=view, drawing=drawing, trail=trail)


@router.get("/predict")
def show_prediction_form(
    request: Request, context: PageContext, ref: str, row: Offset = 0
) -> Response:
    about = _about(context, ref)
    values: dict[str, Any] = {}
    if dataset := about["dataset"]:
        row %= dataset.n_rows
        [cells] = list_rows(context, dataset.id, Paging(limit=1, offset=row)).items
        columns = (*about["model"].features, *about["model"].targets)
        values = {
            each["name"]: labelled(cells[each["name"]], each["conventions"]) for each in columns
        }
    errors = open_model(context, about["model"].id)[1].error_models
    levels = [each for each in _INTERVAL_LEVELS if errors and each <= errors[0].highest_level]
    return render(request, "model/predict.html", values=values, levels=levels, **about)


@router.get("/monitoring")
def show_monitoring(
    request: Request,
    context: PageContext,
    ref: str,
    days: Annotated[int, Query(ge=1, le=3650)] = 30,
) -> Response:
    about = _about(context, ref)
    monitoring = get_monitoring(context, about["model"].id, Period(days=days))
    return render(request, "model/monitoring.html", monitoring=monitoring, days=days, **about)


@router.get("/use")
def show_uses(request: Request, context: PageContext, ref: str) -> Response:
    about = _about(context, ref)
    model = about["model"]
    versions = list_models(context, ModelFilter(name=model.name, limit=PAGE_SIZE))
    return render(
        request,
        "model/use.html",
        versions=versions,
        details=model_details(context, (each.id for each in versions.items)),
        moves=list_moves(context, model.name, None, Paging(limit=PAGE_SIZE)).items,
        rollbacks=rollback_targets(context, model.name, model.aliases),
        datasets=list_datasets(context, Paging()).items,
        **about,
    )
