"""Refuse a plan whose targets or candidates cannot be fitted."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from treefold.errors import InvalidInput, listed
from treefold.learning.algorithms.training_data import LARGEST_TARGET, SMALLEST_TARGET
from treefold.learning.scores.metrics import metrics_for, plain_name
from treefold.learning.search.expand_grid import learner_for, values_to_check
from treefold.learning.search.job_data import JobData
from treefold.schemas.training import Plan
from treefold.settings import Settings
from treefold.tables.features.encoder import Encoder
from treefold.tables.table import Table

_MOST_SCORES = 5_000_000


def check_targets(job_data: JobData, settings: Settings) -> None:
    plan = job_data.plan
    n_classes = [len(output.categories or ()) for output in job_data.outputs]
    if sum(n_classes) > settings.max_classes:
        raise InvalidInput(
            "too_many_classes",
            f"{listed(plan.targets)} has {sum(n_classes):,} classes, and TREEFOLD_MAX_CLASSES allows "
            f"{settings.max_classes:,}.",
            field="target",
        )
    if 1 in n_classes:
        name = plan.targets[n_classes.index(1)]
        raise InvalidInput(
            "one_class", f"Target {name!r} has only one class: nothing to learn.", field="target"
        )
    for target in job_data.outputs:
        if target.low is not None and target.low == target.high:
            raise InvalidInput(
                "invalid_target",
                f"Target {target.name!r} has only one value: nothing to learn.",
                field="target",
            )
        extreme = max(target.low or 0, target.high or 0, key=abs)
        if extreme and not SMALLEST_TARGET <= abs(extreme) <= LARGEST_TARGET:
            raise InvalidInput(
                "invalid_target",
                f"Target {target.name!r} reaches {extreme:g}, and its largest size must be from "
                f"{SMALLEST_TARGET:g} to {LARGEST_TARGET:g}. Give it in another unit, or empty "
                "that cell if it stands for a missing value.",
                field="target",
            )
    check_metric(plan.scoring, plan.task == "regression", plan.positive_class is not None)
    if (
        plain_name(plan.scoring) == "mape"
        and not job_data.truth.targets.numbers[:, job_data.rows].all()
    ):
        raise InvalidInput(
            "undefined_score",
            "mape is undefined where the target is 0. Score by 'mae' or 'rmse'.",
            field="scoring",
        )


def check_metric(scoring: str, is_regression: bool, has_positive_class: bool) -> None:
    if plain_name(scoring) not in (fitting := metrics_for(is_regression, has_positive_class)):
        reason = f"does not fit {'regression' if is_regression else 'classification'}"
        if not is_regression and plain_name(scoring) in metrics_for(False, True):
            reason = "needs one target with two classes"
        raise InvalidInput(
            "invalid_metric",
            f"{scoring!r} {reason}. Choose from {listed(fitting)}.",
            field="scoring",
        )


def _candidates_to_check(plan: Plan) -> Iterator[dict[str, Any]]:
    """Each value of each axis once, which finds any fault without expanding the grid."""
    for grid in plan.grids:
        axes = {name: values_to_check(name, axis) for name, axis in grid.items()}
        for place in range(max(map(len, axes.values()), default=1)):
            yield {name: values[place % len(values)] for name, values in axes.items()}


def check_candidates(
    job_data: JobData, settings: Settings, load: Callable[[Sequence[str]], Table]
) -> None:
    plan = job_data.plan
    folds = [fold for outer in job_data.levels for fold in job_data.folds_within(outer)]
    if plan.n_candidates > settings.max_candidates:
        raise InvalidInput(
            "too_many_candidates",
            f"The search has {plan.n_candidates:,} candidates, and TREEFOLD_MAX_CANDIDATES allows "
            f"{settings.max_candidates:,}. Set max_candidates to try a random sample of them.",
            field="max_candidates",
        )
    if plan.n_candidates * len(folds) > _MOST_SCORES:
        raise InvalidInput(
            "too_many_folds",
            f"{plan.n_candidates:,} candidates on {len(folds):,} folds are more than "
            f"{_MOST_SCORES:,} scores. Lower cv.folds, cv.repeats or max_candidates.",
            field="cv.folds",
        )
    learners = [learner_for(plan, each, job_data.outputs) for each in _candidates_to_check(plan)]
    target, table = job_data.outputs[0], job_data.table
    is_ordered = {
        name: table.column(name).type in ("number", "datetime") and name not in plan.categorical
        for name in plan.features
    }
    for learner in learners:
        learner.check_n_targets(len(plan.targets))
        learner.check_data(is_ordered, len(target.categories or ()), target.low or 0)
    if (n_trees := max(learner.n_trees for learner in learners)) > settings.max_trees:
        raise InvalidInput(
            "too_many_trees",
            f"n_estimators is {n_trees:,}, and TREEFOLD_MAX_TREES allows {settings.max_trees:,}.",
            field="params.n_estimators",
        )

    def largest_count(name: str) -> int:
        values = (getattr(learner.parameters, name, None) for learner in learners)
        return max((value for value in values if isinstance(value, int)), default=0)

    n_rows = min((len(fold.train) for fold in folds), default=len(job_data.split.train))
    n_columns = len(plan.features)
    if largest_count("max_features") > n_columns:  # A date gives several columns.
        learnt = Encoder.learn(
            load(plan.features), plan.features, plan.categorical, job_data.split.train
        )
        n_columns = len(learnt.columns)
    for name, most, unit in (
        ("max_features", n_columns, "features"),
        ("max_samples", n_rows, "rows"),
    ):
        if (count := largest_count(name)) > most:
            raise InvalidInput(
                "invalid_parameter",
                f"{name} is {count:,}, but a tree has only {most:,} {unit}.",
                field=f"params.{name}",
            )
