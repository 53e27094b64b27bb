"""A model's report, from its job's result and what the job kept."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from treefold.learning.model.model import Model
from treefold.learning.report.bootstrap import Bootstrap, estimates
from treefold.learning.report.curves import describe_predictions
from treefold.learning.report.importances import importances
from treefold.learning.report.training_record import HoldoutSample
from treefold.schemas.common import Notice
from treefold.schemas.models import ModelDetails
from treefold.schemas.reports import (
    Assessment,
    ParameterCurve,
    ParameterPoint,
    Report,
    TargetReport,
)
from treefold.schemas.results import Candidate
from treefold.schemas.training import Plan

_NO_HOLDOUT = Notice(
    code="no_holdout",
    message="No rows were held out, so there are no held-out metrics, curves or permutation "
    "importances. `train` flatters the model, and so does a search's `cv`. Train with a holdout, or "
    "evaluate the model on another dataset.",
)
_REFITTED = Notice(
    code="refitted",
    message="The held-out figures are those of the model fitted without the held-out rows. The "
    "model served was then fitted on every row.",
)


def build_report(
    details: ModelDetails,
    model: Model,
    held_out: HoldoutSample | None,
    candidates: Sequence[Candidate],
    n_threads: int,
) -> Report:
    """Scores and counts are the job's own, which cover all rows even where only a sample is kept."""
    result, is_refitted = details.training_result, details.training_plan.refit_on_all
    part, assessment = result.held_out_part, Assessment()
    scores = getattr(result, part) if part else {}
    n_rows = result.n_held_out
    notices = [
        *details.warnings,
        *([_NO_HOLDOUT] if not part else [_REFITTED] if is_refitted else []),
    ]
    if held_out is not None:
        predictions, truth = held_out.predictions, held_out.truth
        assessment = describe_predictions(
            predictions, truth, model.outputs, result.scoring, details.training_plan.costs
        )
        bootstrap = Bootstrap(
            len(predictions), predictions.shape[1], n_rows, held_out.units, n_threads
        )
        deviations = bootstrap.deviations(list(scores), predictions, truth)
        assessment.metrics = estimates(scores, result.baseline, deviations, truth, n_rows)
    if result.confusion_matrix:
        assessment.confusion_matrix, assessment.per_class = (
            result.confusion_matrix,
            result.per_class,
        )
    if result.per_target:
        drawn = {name: vars(each) for name, each in (assessment.per_target or {}).items()}
        assessment.per_target = {
            name: TargetReport(**drawn.get(name, {}) | vars(counted))
            for name, counted in result.per_target.items()
        }
    carried = ("task", "algorithm", "scoring", "positive_class", "threshold", "train", "cv")
    return Report(
        **vars(assessment),
        **{name: getattr(result, name) for name in carried},
        nested=result.nested,
        other_scores=result.other_scores,
        intervals=result.intervals,
        model_id=details.id,
        scored_on=part,
        n_rows=n_rows,
        importances=importances(model, held_out, result.scoring, n_threads),
        validation_curves=validation_curves(candidates, details.training_plan),
        warnings=notices,
    )


def validation_curves(candidates: Sequence[Candidate], plan: Plan) -> list[ParameterCurve]:
    """Each algorithm has curves of its own, since a step along one must change only a parameter."""
    if plan.algorithm == "auto":  # Its candidates differ in many parameters at once.
        return []
    algorithms = [each.params.get("algorithm", plan.algorithm) for each in candidates]
    is_mixed = len(set(algorithms)) > 1
    # By text, since values may be objects, and a count of 1 is not a share of 1.0.
    best: dict[tuple[Any, str], dict[str, tuple[Any, Candidate]]] = defaultdict(dict)
    for candidate, algorithm in zip(candidates, algorithms, strict=True):
        for name, value in ({"algorithm": algorithm} | candidate.params).items():
            by_value = best[algorithm if is_mixed and name != "algorithm" else None, name]
            if candidate.rank < by_value.setdefault(repr(value), (value, candidate))[1].rank:
                by_value[repr(value)] = value, candidate
    curves = []
    for (algorithm, name), by_value in best.items():
        points = [
            ParameterPoint(
                value=value, validation=each.mean, validation_std=each.std, train=each.train_mean
            )
            for value, each in by_value.values()
        ]
        if len(points) > 1:
            points.sort(key=lambda point: _numbers_first(point.value))
            curves.append(ParameterCurve(parameter=name, algorithm=algorithm, points=points))
    return curves


def _numbers_first(value: Any) -> float:
    return value if isinstance(value, int | float) else float("inf")
