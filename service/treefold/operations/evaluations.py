"""Score stored models on another labelled dataset."""

from treefold.errors import InvalidInput, listed
from treefold.learning.evidence import known_rows_in
from treefold.learning.plans.checks import check_metric
from treefold.learning.plans.targets import rows_to_use
from treefold.learning.reporting.evaluation import Entrant, evaluate
from treefold.learning.reporting.labels import read_labels
from treefold.operations.attempts import Attempt, Finished
from treefold.operations.context import Context
from treefold.operations.datasets import get_dataset, load_table_for
from treefold.operations.models import get_model, read_model
from treefold.operations.queueing import enqueue
from treefold.operations.reports import evidence_of
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import EvaluationPlan, EvaluationRequest
from treefold.tables.encoding import Encoding
from treefold.tables.words import match_names


def submit_evaluation(context: Context, ref: str, request: EvaluationRequest) -> Job:
    """Checks columns and labels from the models' descriptions, without loading their trees."""
    dataset = get_dataset(context, request.dataset_id)
    refs = [ref] if request.compare_to is None else [ref, request.compare_to]
    first, *others = models = [get_model(context, each) for each in refs]
    for other in others:
        _require_one_target(first, other)
    scoring = request.scoring or first.plan["scoring"]
    check_metric(scoring, first.task == "regression", first.plan["positive_class"] is not None)
    for details in models:
        _require_columns(dataset, details)
        outputs, targets = Encoding.from_plain(details.targets).features, details.plan["targets"]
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
    )
    return enqueue(context, "evaluation", dataset.id, request, plan, warnings)


def _require_one_target(model: ModelDetails, other: ModelDetails) -> None:
    ours, theirs = (f"{each.task} of {listed(each.plan['targets'])}" for each in (model, other))
    if (model.task, model.plan["targets"]) != (other.task, other.plan["targets"]):
        raise InvalidInput(
            "not_comparable",
            f"One model is for {ours}, and the other for {theirs}. Compare like with like.",
        )


def _require_columns(dataset: Dataset, details: ModelDetails) -> None:
    present = {column.name for column in dataset.columns}
    for role in ("target", "feature"):
        names = details.plan[f"{role}s"]
        found = match_names(names, present)
        if absent := [name for name in names if name not in found]:
            raise InvalidInput(
                f"missing_{role}",
                f"The dataset lacks {listed(absent)}, which {details.name}@{details.version} needs "
                f"as a {role}. It has {listed(column.name for column in dataset.columns)}.",
            )


def run_evaluation(attempt: Attempt) -> Finished:
    context, plan = attempt.context, EvaluationPlan.model_validate(attempt.job.plan)
    dataset = get_dataset(context, plan.dataset_id)
    entrants = [
        _enter(context, dataset, model_id, plan.weight)
        for model_id in (plan.model_id, plan.compare_to)
        if model_id is not None
    ]
    return Finished(*evaluate(plan, entrants, attempt.n_threads, attempt.report))


def _enter(context: Context, dataset: Dataset, model_id: str, weight: str | None) -> Entrant:
    details, model = get_model(context, model_id), read_model(context, model_id)
    features, identifier = (
        [*model.encoding.features, *model.outputs],
        details.plan.get("identifier"),
    )
    names = [
        name for name in (*(each.name for each in features), weight, identifier) if name is not None
    ]
    table = load_table_for(context, dataset, features, names)
    known = known_rows_in(evidence_of(context, details, model))
    return Entrant(model_id, model, table, known, identifier)
