"""Say so when a score is not clearly better than always giving the same answer."""

from treefold.core.data.folds import sample_of
from treefold.learning.report.bootstrap import Bootstrap, estimates
from treefold.learning.report.training_record import HoldoutSample
from treefold.learning.scores.metrics import score_sign
from treefold.schemas.common import Notice
from treefold.schemas.reports import Estimate
from treefold.schemas.results import TrainingResult

# A few resamples of a few rows settle the usual case, and spare a job the full interval.
_PILOT_ROWS, _PILOT_RESAMPLES, _CLEAR_DEVIATIONS = 2_000, 20, 6


def warn_of_baseline(estimate: Estimate, metric: str) -> list[Notice]:
    value, baseline, sign = estimate.value, estimate.baseline, score_sign(metric)
    if value is None or baseline is None:
        return []
    low, high = (value if end is None else end for end in (estimate.low, estimate.high))
    leads = [sign * (end - baseline) for end in (low, high)]
    if min(leads) > 0:
        return []
    verdict, relation = "may be no better", "includes"
    if max(leads) < 0:
        verdict, relation = "is worse", "lies below" if sign > 0 else "lies above"
    message = (
        f"The model {verdict} than always giving the same answer: the 95% interval of its {metric}, "
        f"{low:.3g} to {high:.3g}, {relation} the baseline's {baseline:.3g}, so try more rows or "
        "other features."
    )
    return [Notice(code="no_better_than_baseline", message=message)]


def check_against_baseline(
    held_out: HoldoutSample, result: TrainingResult, n_threads: int
) -> list[Notice]:
    """By the interval that the model's report will show."""
    metric, (predictions, truth, units, *_) = result.scoring, held_out
    value, baseline = result.headline, result.baseline[metric]
    # A quantile is meant to miss on one side, so the baseline is no measure of it.
    if value is None or baseline is None or result.params.get("quantile") is not None:
        return []
    some, n_slots = sample_of(len(predictions), _PILOT_ROWS), predictions.shape[1]
    pilot = Bootstrap(
        len(some), n_slots, len(some), None if units is None else units[some], 1, _PILOT_RESAMPLES
    ).deviations([metric], predictions[some], truth.take(some))[metric]
    lead = score_sign(metric) * (value - baseline)
    if len(pilot) and 0 < _CLEAR_DEVIATIONS * pilot.std() < lead:
        return []
    bootstrap = Bootstrap(len(predictions), n_slots, result.n_held_out, units, n_threads)
    deviations = bootstrap.deviations([metric], predictions, truth)
    found = estimates({metric: value}, result.baseline, deviations, truth, result.n_held_out)
    return warn_of_baseline(found[metric], metric)
