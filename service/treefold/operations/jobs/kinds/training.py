"""Submit and run searches and trainings."""

import platform
from collections.abc import Collection
from functools import cache, partial
from importlib.metadata import version
from typing import NamedTuple

from sqlalchemy.orm import Session

import treefold
from treefold.errors import InvalidInput, about_field
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.plan.plan import Planned, make_plan, role_columns
from treefold.learning.plan.split_choice import choose_split, columns_to_probe
from treefold.learning.report.challenge import challenge
from treefold.learning.search.job_data import JobData
from treefold.learning.search.run import run_plan
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, load_table
from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.jobs import get_job, job_row
from treefold.operations.jobs.kinds.evaluation import prepare_model
from treefold.operations.jobs.kinds.promoting import promote_if_no_worse
from treefold.operations.jobs.memory_estimate import estimate_bytes
from treefold.operations.jobs.memory_limit import check_memory
from treefold.operations.jobs.submit import NewJob, enqueue
from treefold.operations.models.artifacts import write_model_files
from treefold.operations.models.registry import register_model
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job, JobKind
from treefold.schemas.training import LearningRequest, Plan, SearchRequest, TrainingRequest
from treefold.store.candidates import add_candidates
from treefold.store.idempotency import IdempotencyKey
from treefold.store.rows.main import ModelRow, new_id
from treefold.tables.features.encoder import Encoder
from treefold.tables.labels import as_labels


class Rival(NamedTuple):
    """The plan's fields for a retraining that is compared with the model in use."""

    compare_to: str
    promote: str | None


def submit_training(
    context: Context,
    request: LearningRequest,
    once: IdempotencyKey | None = None,
    earlier: Plan | None = None,
    rival: Rival | None = None,
) -> Job:
    """Where the request leaves the split open, that of an `earlier` plan is kept."""
    dataset = get_dataset(context, request.dataset_id)
    request = _inherit_parameters(context, request)

    def planned(labels: list[str]) -> Planned:
        spelt = as_labels(dataset, labels)
        load = partial(load_table, context, spelt)
        return make_plan(request, spelt, load, context.settings, earlier)

    # Whether the targets are classes, which keep the file's spelling, may first have to be inferred.
    targets = [request.target] if isinstance(request.target, str) else request.target
    labels = request.categorical + targets * (request.task == "classification")
    plan, warnings = planned(labels)
    if as_labels(dataset, _labels(plan)) != as_labels(dataset, labels):
        plan, warnings = planned(_labels(plan))
    if rival:
        plan.compare_to, plan.promote = rival
    runs_here = context.settings.workers > 0
    check_memory(estimate_bytes(dataset, plan), context.settings, runs_here)
    kind: JobKind = "search" if isinstance(request, SearchRequest) else "training"
    return enqueue(context, NewJob(kind, dataset.id, request, plan, warnings), once)


def _labels(plan: Plan) -> list[str]:
    return plan.categorical + plan.targets * (plan.task == "classification")


def _inherit_parameters(context: Context, request: LearningRequest) -> LearningRequest:
    """Take over what the earlier job was given or chose, but not its algorithm's defaults."""
    if request.params_from_job is None:
        return request
    with about_field("params_from_job"):
        earlier = get_job(context, request.params_from_job)
    plan, result = earlier.training_plan, earlier.training_result
    if plan is None or result is None:
        raise InvalidInput(
            "no_winner",
            f"params_from_job needs a search that has succeeded; {earlier.id} is a {earlier.kind} "
            f"in state {earlier.state!r}.",
            field="params_from_job",
        )
    algorithm = request.algorithm or result.algorithm
    if algorithm == "auto":
        raise InvalidInput(
            "invalid_algorithm",
            "'auto' takes no params_from_job. Leave it out.",
            field="params_from_job",
        )
    chosen = plan.params | result.best_params
    algorithms = algorithm if isinstance(algorithm, list) else [algorithm]
    # A booster's trees and a forest's share the names of their limits, but not good values.
    family = ALGORITHMS[result.algorithm].parameter_type
    alike = [each for each in algorithms if ALGORITHMS[each].parameter_type is family]
    known = {name for each in alike for name in ALGORITHMS[each].accepted}
    # A comparison's `params` may hold some that its winner never used.
    known &= set(ALGORITHMS[result.algorithm].accepted)
    # The result has the values that were used, such as the rounds that early stopping found.
    params = {name: result.params[name] for name in chosen if name in known}
    return request.model_copy(update={"algorithm": algorithm, "params": params | request.params})


def open_job_data(context: Context, plan: Plan, n_threads: int) -> JobData:
    return _job_data_on(context, get_dataset(context, plan.dataset_id), plan, n_threads)


def _job_data_on(
    context: Context, dataset: Dataset, plan: Plan, n_threads: int, also: Collection[str] = ()
) -> JobData:
    needed = {*plan.features, *plan.targets, *role_columns(plan), plan.identifier, *also}
    needed.update(plan.related_rows.columns if plan.related_rows else ())
    names = [column.name for column in dataset.columns if column.name in needed]
    return JobData(load_table(context, as_labels(dataset, _labels(plan)), names), plan, n_threads)


def run_training(attempt: Attempt) -> Finished:
    context, job, plan = attempt.context, attempt.job, Plan.model_validate(attempt.job.plan)
    dataset = get_dataset(context, plan.dataset_id)
    # Again, since this may be a smaller machine than the one that accepted the job.
    check_memory(estimate_bytes(dataset, plan), context.settings, runs_here=True)
    job_data = _job_data_on(
        context, dataset, plan, attempt.n_threads, columns_to_probe(dataset, plan)
    )
    warnings = job.warnings
    if plan.split_choice != "stated":
        shape = SearchRequest if job.kind == "search" else TrainingRequest
        job_data, warnings = choose_split(job_data, shape.model_validate(attempt.request), warnings)
    outcome = run_plan(job_data, attempt.runner, attempt.report)
    if plan.compare_to:
        current = prepare_model(context, dataset, plan.compare_to, plan.weight)
        outcome.result.comparison = challenge(job_data, outcome, current)
    settled = job_data.plan.model_dump(mode="json") | plan.model_dump(include={*Rival._fields})
    notices = [each.model_dump() for each in (*warnings, *outcome.warnings)]
    model_id = new_id("model")
    n_bytes = write_model_files(context.artifacts, model_id, outcome)
    row = ModelRow(
        id=model_id,
        name=plan.model_name,
        algorithm=outcome.result.algorithm,
        task=plan.task,
        job_id=job.id,
        job_kind=job.kind,
        dataset_id=plan.dataset_id,
        n_bytes=n_bytes,
        details={
            "features": outcome.model.encoder.to_plain(),
            "targets": Encoder(outcome.model.outputs).to_plain(),
            "request": attempt.request,
            "plan": settled,
            "result": outcome.result.model_dump(mode="json"),
            "warnings": notices,
            "data_sha256": dataset.sha256,
            "versions": _versions(),
        },
    )

    def publish(db: Session) -> None:
        register_model(db, row)
        add_candidates(db, job.id, outcome.candidates)
        if plan.promote and outcome.result.comparison:
            found = outcome.result.comparison.model_copy()
            told = promote_if_no_worse(db, row, plan.promote, found)
            stored = job_row(db, job.id)
            stored.warnings = notices + [each.model_dump() for each in told]
            stored.result = row.details["result"] | {"comparison": found.model_dump()}
            row.details = row.details | {"result": stored.result}

    replaced = {"plan": settled, "warnings": notices}
    return Finished(outcome.result, model_id=model_id, publish=publish, replaced=replaced)


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "pyarrow")}
    return {"treefold": treefold.__version__, "python": platform.python_version(), **libraries}
