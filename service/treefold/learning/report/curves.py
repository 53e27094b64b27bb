"""ROC, precision-recall, calibration and cost curves, and residuals, thinned to what a plot can show."""

from collections.abc import Sequence

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.learning.scores.metrics import GroundTruth, Ranking, areas_under, rank_scores
from treefold.learning.scores.summary import scores_by_target
from treefold.schemas.common import Label
from treefold.schemas.reports import (
    Assessment,
    CalibrationCurve,
    Histogram,
    PrecisionRecallCurve,
    Residuals,
    RocCurve,
    TargetReport,
    ThresholdPoint,
)
from treefold.schemas.training import Costs
from treefold.tables.features.feature import Feature

_MOST_POINTS, _MOST_CLASSES, _MOST_ROWS_PLOTTED = 200, 30, 1_000
_CALIBRATION_BINS, _RESIDUAL_BINS = 10, 30
# Finer at the low end, where a rare class or a dear miss puts the best threshold.
_THRESHOLDS = (0.001, 0.002, 0.005, *(np.arange(101) / 100))
_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


def describe_predictions(
    predictions: np.ndarray,
    truth: GroundTruth,
    outputs: Sequence[Feature],
    scoring: str,
    costs: Costs | None,
) -> Assessment:
    """All but the overall metrics."""
    reports = {}
    by_target = scores_by_target(predictions, truth, outputs, scoring)
    for output, target in enumerate(outputs):
        report = reports[target.name] = TargetReport(**vars(by_target[target.name]))
        start, stop = truth.targets.slot_start[output : output + 2]
        if target.categories is None:
            actual = truth.targets.numbers[output]
            report.residuals = _residuals(actual, predictions[:, start], truth.weights)
        else:
            _add_curves(report, predictions[:, start:stop], truth, output, target.categories)
    if truth.positive is not None:
        report.costs = costs or Costs()
        report.thresholds = _threshold_points(predictions[:, truth.positive], truth, report.costs)
    if len(reports) > 1:
        return Assessment(per_target=reports)
    return Assessment(**vars(report) | {"metrics": {}})


def _add_curves(
    report: TargetReport, shares: np.ndarray, truth: GroundTruth, output: int, labels: list[Label]
) -> None:
    classes = truth.targets.classes(output)
    counts = np.bincount(classes, minlength=len(labels))
    commonest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CLASSES].tolist())
    report.roc, report.precision_recall, report.calibration = [], [], []
    for code in commonest if truth.positive is None else [truth.positive]:
        label, own, is_positive = labels[code], shares[:, code], classes == code
        report.calibration.append(_calibration(label, own, is_positive, truth.weights))
        if not 0 < counts[code] < len(classes):
            continue
        ranking = rank_scores(own, is_positive, truth.weights)
        auc, average_precision = areas_under(ranking).tolist()
        thresholds, true, false = _thinned(ranking)
        recall = (true / true[-1]).tolist()
        report.roc.append(
            RocCurve(
                label=label,
                auc=auc,
                false_positive_rate=[0, *(false / false[-1]).tolist()],
                true_positive_rate=[0, *recall],
                thresholds=[None, *thresholds.tolist()],
            )
        )
        report.precision_recall.append(
            PrecisionRecallCurve(
                label=label,
                average_precision=average_precision,
                precision=(true / (true + false)).tolist(),
                recall=recall,
                thresholds=thresholds.tolist(),
            )
        )


def _threshold_points(shares: np.ndarray, truth: GroundTruth, costs: Costs) -> list[ThresholdPoint]:
    thresholds = np.union1d(_THRESHOLDS, [truth.threshold or 0])
    ranking = rank_scores(shares, truth.targets.classes() == truth.positive, truth.weights)
    n_flagged = np.searchsorted(-ranking.thresholds, -thresholds, side="right")
    hits, alarms = (np.append(0, sums)[n_flagged].tolist() for sums in ranking[1:])
    positives = float(ranking.true_positives[-1])
    return [
        ThresholdPoint(
            threshold=threshold,
            cost=false * costs.false_positive + (positives - true) * costs.false_negative,
            precision=true / (true + false) if true + false else None,
            recall=true / positives if positives else None,
            false_positives=false,
            false_negatives=positives - true,
        )
        for threshold, true, false in zip(thresholds.tolist(), hits, alarms, strict=True)
    ]


def _thinned(ranking: Ranking) -> Ranking:
    """Points evenly spaced along the ROC curve, so that a rare class's rise is not lost."""
    _, true, false = ranking
    if len(true) <= _MOST_POINTS:
        return ranking
    travelled = true / true[-1] + false / false[-1]
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS)))
    return Ranking(*(part[kept] for part in ranking))


def _calibration(
    label: Label, shares: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> CalibrationCurve:
    bins = np.minimum((shares * _CALIBRATION_BINS).astype(np.int64), _CALIBRATION_BINS - 1)
    n_rows = np.bincount(bins)
    filled = n_rows > 0
    predicted, observed = (
        (np.bincount(bins, weights * values)[filled] / np.bincount(bins, weights)[filled]).tolist()
        for values in (shares, is_positive)
    )
    return CalibrationCurve(
        label=label, predicted=predicted, observed=observed, n_rows=n_rows[filled].tolist()
    )


def _residuals(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Residuals:
    residuals = actual - predicted
    mean = np.average(residuals, weights=weights)
    quantiles = np.quantile(residuals, _QUANTILES, weights=weights, method="inverted_cdf")
    edges = np.linspace(residuals.min(), residuals.max(), _RESIDUAL_BINS + 1)
    plotted = sample_of(len(actual), _MOST_ROWS_PLOTTED)
    return Residuals(
        mean=mean,
        std=np.sqrt(np.average((residuals - mean) ** 2, weights=weights)),
        quantiles=dict(zip(map(str, _QUANTILES), quantiles.tolist(), strict=True)),
        histogram=Histogram(
            edges=edges.tolist(), counts=np.histogram(residuals, edges)[0].tolist()
        ),
        actual=actual[plotted].tolist(),
        predicted=predicted[plotted].tolist(),
    )
