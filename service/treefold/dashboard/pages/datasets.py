"""A dataset: its columns, its rows, and how its file was read."""

from collections.abc import Sequence
from urllib.parse import unquote

from fastapi import Request, Response

from treefold.dashboard.histograms import in_label_order, sketch
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PAGE_SIZE, Offset, PageContext, page_router
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, list_rows
from treefold.operations.datasets.profiles import get_histograms, get_profile
from treefold.operations.jobs.jobs import list_jobs
from treefold.schemas.common import Paging
from treefold.schemas.datasets import Column, Dataset
from treefold.schemas.jobs import JobFilters
from treefold.schemas.profiles import ColumnChoice, HistogramChoice

router = page_router("/ui/datasets/{dataset_id}")

_COLUMNS_SHOWN = 48
_TARGET_NAMES = {"target", "label", "class", "outcome", "y"}


def possible_targets(dataset: Dataset) -> list[Column]:
    return [each for each in dataset.columns if each.type != "datetime" and each.n_distinct > 1]


def chosen_target(request: Request, context: Context, dataset: Dataset, asked: str) -> str | None:
    """The one asked for, or last chosen on any of the dataset's tabs, or else the likeliest."""
    remembered = unquote(request.cookies.get("treefold_target", ""))
    is_possible = any(column.name == remembered for column in possible_targets(dataset))
    return asked or (remembered if is_possible else _likely_target(context, dataset))


def _likely_target(context: Context, dataset: Dataset) -> str | None:
    """The one last predicted; or one that is named like a target; or the last that is mostly filled."""
    latest = JobFilters(dataset_id=dataset.id, kind=["search", "training"], limit=1)
    for job in list_jobs(context, latest).items:
        return job.plan["targets"][0]

    def promise(column: Column) -> tuple[bool, bool]:
        is_usable = column.type != "text" and column.n_missing < dataset.n_rows / 10
        return column.name.casefold() in _TARGET_NAMES, is_usable

    columns = possible_targets(dataset)
    return max(reversed(columns), key=promise).name if columns else None


def _matching(columns: Sequence[Column], find: str) -> list[Column]:
    return [column for column in columns if find.casefold() in column.name.casefold()]


@router.get("")
def show_columns(
    request: Request, context: PageContext, dataset_id: str, target: str = "", find: str = ""
) -> Response:
    dataset = get_dataset(context, dataset_id)
    return render(
        request,
        "dataset/columns.html",
        dataset=dataset,
        targets=possible_targets(dataset),
        target=chosen_target(request, context, dataset, target),
        find=find,
    )


@router.get("/histograms")
def show_histograms(
    request: Request,
    context: PageContext,
    dataset_id: str,
    target: str | None = None,
    find: str = "",
    offset: Offset = 0,
) -> Response:
    """A part of the columns' page. The target comes first."""
    dataset = get_dataset(context, dataset_id)
    names = [column.name for column in _matching(dataset.columns, find)]
    names.sort(key=lambda name: name != target)
    sketches, groups, are_ranges = [], [], False
    if shown := names[offset : offset + _COLUMNS_SHOWN]:
        splits = {}
        if target:
            found = get_histograms(
                context, dataset_id, HistogramChoice(column=shown, target=target)
            )
            [column] = (each for each in dataset.columns if each.name == target)
            if len(found.groups) == column.n_distinct:
                found = in_label_order(found)
            else:
                are_ranges = column.type == "number"
            splits, groups = {each.name: each for each in found.columns}, found.groups
        profile = get_profile(context, dataset_id, ColumnChoice(column=shown))
        conventions = {each.name: each.conventions for each in dataset.columns}
        sketches = [
            sketch(each, splits.get(each.name), conventions[each.name]) for each in profile.columns
        ]
    return render(
        request,
        "dataset/_histograms.html",
        n_rows=dataset.n_rows,
        sketches=sketches,
        groups=groups,
        are_ranges=are_ranges,
        target=target,
        total=len(names),
        offset=offset,
        step=_COLUMNS_SHOWN,
    )


@router.get("/rows")
def show_rows(
    request: Request, context: PageContext, dataset_id: str, find: str = "", offset: Offset = 0
) -> Response:
    dataset = get_dataset(context, dataset_id)
    columns = _matching(dataset.columns, find)
    return render(
        request,
        "dataset/rows.html",
        dataset=dataset,
        columns=columns[:_COLUMNS_SHOWN],
        n_matching=len(columns),
        rows=list_rows(context, dataset_id, Paging(limit=PAGE_SIZE, offset=offset)),
        find=find,
        offset=offset,
        step=PAGE_SIZE,
    )


@router.get("/reading")
def show_reading(
    request: Request, context: PageContext, dataset_id: str, find: str = ""
) -> Response:
    dataset = get_dataset(context, dataset_id)
    columns = _matching(dataset.columns, find)
    return render(
        request,
        "dataset/reading.html",
        dataset=dataset,
        columns=columns[:_COLUMNS_SHOWN],
        n_matching=len(columns),
        rows=list_rows(context, dataset_id, Paging(limit=3)).items,
        is_used=list_jobs(context, JobFilters(dataset_id=dataset_id, limit=1)).total > 0,
        find=find,
    )
