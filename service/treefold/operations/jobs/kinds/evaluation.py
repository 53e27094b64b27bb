"""Score stored models on another labelled dataset."""

from treefold.errors import InvalidInput, listed
from treefold.learning.plan.targets import rows_to_use
from treefold.learning.plan.validate import check_metric
from treefold.learning.report.evaluation import EvaluatedModel, evaluate
from treefold.learning.report.labels import read_labels
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, load_table_for
from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.submit import NewJob, enqueue
from treefold.operations.models.artifacts import read_model, read_record
from treefold.operations.models.registry import get_model
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import EvaluationPlan, EvaluationRequest
from treefold.store.idempotency import IdempotencyKey
from treefold.tables.features.encoder import Encoder
from treefold.tables.types.spellings import match_names


def submit_evaluation(
    context: Context, ref: str, request: EvaluationRequest, once: IdempotencyKey | None = None
) -> Job:
    """Checks columns and labels from the models' descriptions, without loading their trees."""
    dataset = get_dataset(context, request.dataset_id)
    refs = [ref] if request.compare_to is None else [ref, request.compare_to]
    first, *others = models = [get_model(context, each) for each in refs]
    for other in others:
        require_one_target(first, other)
    scoring = request.scoring or first.training_plan.scoring
    check_metric(
        scoring, first.task == "regression", first.training_plan.positive_class is not None
    )
    for details in models:
        require_columns(dataset, details)
        outputs, targets = (
            Encoder.from_plain(details.targets).features,
            details.training_plan.targets,
        )
        weight = [] if request.weight is None else [request.weight]
        table = load_table_for(context, dataset, outputs, targets + weight)
        warnings: list[Notice] = []
        read_labels(table, outputs, rows_to_use(table, targets, request.weight, warnings))
    plan = EvaluationPlan(
        dataset_id=dataset.id,
        model_id=first.id,
        compare_to=others[0].id if others else None,
        weight=request.weight,
        scoring=scoring,
        costs=first.training_plan.costs,
    )
    return enqueue(context, NewJob("evaluation", dataset.id, request, plan, warnings), once)


def require_one_target(model: ModelDetails, other: ModelDetails) -> None:
    ours, theirs = (
        f"{each.task} of {listed(each.training_plan.targets)}" for each in (model, other)
    )
    if (model.task, model.training_plan.targets) != (other.task, other.training_plan.targets):
        raise InvalidInput(
            "not_comparable",
            f"One model is for {ours}, and the other for {theirs}. Compare like with like.",
            field="compare_to",
        )


def require_columns(dataset: Dataset, details: ModelDetails) -> None:
    present = {column.name for column in dataset.columns}
    plan = details.training_plan
    for role, names in (("target", plan.targets), ("feature", plan.features)):
        found = match_names(names, present)
        if absent := [name for name in names if name not in found]:
            raise InvalidInput(
                f"missing_{role}",
                f"The dataset lacks {listed(absent)}, which {details.name}@{details.version} needs "
                f"as a {role}. It has {listed(column.name for column in dataset.columns)}.",
                field="dataset_id",
            )


def run_evaluation(attempt: Attempt) -> Finished:
    context, plan = attempt.context, EvaluationPlan.model_validate(attempt.job.plan)
    dataset = get_dataset(context, plan.dataset_id)
    models = [
        prepare_model(context, dataset, model_id, plan.weight)
        for model_id in (plan.model_id, plan.compare_to)
        if model_id is not None
    ]
    return Finished(*evaluate(plan, models, attempt.n_threads, attempt.report))


def prepare_model(
    context: Context, dataset: Dataset, model_id: str, weight: str | None
) -> EvaluatedModel:
    details, model = get_model(context, model_id), read_model(context.artifacts, model_id)
    features, identifier = (
        [*model.encoder.features, *model.outputs],
        details.training_plan.identifier,
    )
    names = [
        name for name in (*(each.name for each in features), weight, identifier) if name is not None
    ]
    table = load_table_for(context, dataset, features, names)
    known = read_record(context.artifacts, model_id, model).row_hashes
    return EvaluatedModel(model_id, model, table, known, identifier)
