"""A model's report, from its job's result and what the job kept."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from treefold.learning.evidence import Evidence, held_out_in, held_out_part
from treefold.learning.model import Model
from treefold.learning.reporting.curves import describe_predictions
from treefold.learning.reporting.importances import importances
from treefold.learning.reporting.intervals import Bootstrap, estimates
from treefold.schemas.common import Notice
from treefold.schemas.reports import (
    Assessment,
    Estimate,
    ParameterCurve,
    ParameterPoint,
    Report,
    TargetReport,
)
from treefold.schemas.training import Candidate, TrainingResult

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
_ROWS_NOT_KEPT = Notice(
    code="held_out_rows_not_kept",
    message="This model's held-out predictions were not kept, so there are no intervals, curves or "
    "permutation importances. Train it again to get them.",
)


def build_report(
    model_id: str,
    model: Model,
    result: TrainingResult,
    is_refitted: bool,
    evidence: Evidence,
    candidates: Sequence[Candidate],
    warnings: Sequence[Notice],
    n_threads: int,
) -> Report:
    """Scores and counts are the job's own, which cover all rows even where only a sample is kept."""
    part, held_out = held_out_part(result.n_rows, result.params), held_out_in(evidence, model)
    scores = getattr(result, part) if part else {}
    n_rows = result.n_rows["test" if part == "holdout" else part] if part else 0
    notices = [*warnings, *([_NO_HOLDOUT] if not part else [_REFITTED] if is_refitted else [])]
    if held_out is None:
        metrics = {
            name: Estimate(value=value, baseline=result.baseline.get(name))
            for name, value in scores.items()
        }
        assessment = Assessment(metrics=metrics)
        notices += [_ROWS_NOT_KEPT] if part else []
    else:
        predictions, truth = held_out.predictions, held_out.truth
        assessment = describe_predictions(predictions, truth, model.outputs, result.scoring)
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
    carried = (
        "task",
        "algorithm",
        "scoring",
        "positive_class",
        "threshold",
        "train",
        "cv",
        "nested",
    )
    return Report(
        **vars(assessment),
        **{name: getattr(result, name) for name in carried},
        model_id=model_id,
        scored_on=part,
        n_rows=n_rows,
        importances=importances(model, held_out, result.scoring, n_threads),
        validation_curves=_validation_curves(candidates),
        warnings=notices,
    )


def _validation_curves(candidates: Sequence[Candidate]) -> list[ParameterCurve]:
    """`candidates` are in grid order."""
    # By text, since values may be objects, and a count of 1 is not a share of 1.0.
    best: dict[str, dict[str, Candidate]] = defaultdict(dict)
    for candidate in candidates:
        for name, value in candidate.params.items():
            if candidate.rank < best[name].setdefault(repr(value), candidate).rank:
                best[name][repr(value)] = candidate
    curves = []
    for name, by_value in best.items():
        points = [
            ParameterPoint(
                value=each.params[name],
                validation=each.mean,
                validation_std=each.std,
                train=each.train_mean,
            )
            for each in by_value.values()
        ]
        if len(points) > 1:
            points.sort(key=lambda point: _numbers_first(point.value))
            curves.append(ParameterCurve(parameter=name, points=points))
    return curves


def _numbers_first(value: Any) -> float:
    return value if isinstance(value, int | float) else float("inf")
