"""Scores for many candidates at once, from confusion counts and sums.

Predictions have the shape (n_candidates, n_rows, n_slots). With several targets a score is the mean
over them. An undefined score is NaN. Otherwise the definitions are scikit-learn's.

One candidate may instead be scored under many weightings, (n_resamples, n_rows), as a bootstrap does.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from treefold.core.data.targets import Targets

FOR_TWO_CLASSES = ("precision", "recall", "f1", "average_precision")
FOR_CLASSES = (
    *("accuracy", "balanced_accuracy", "precision_macro", "recall_macro", "f1_macro"),
    *("precision_weighted", "recall_weighted", "f1_weighted", "roc_auc", "log_loss"),
)
FOR_ONE_PROBABILITY = ("brier",)  # For two classes too, but defined where one of them is absent.
FOR_NUMBERS = ("r2", "rmse", "mse", "mae", "mape")
BY_RANKING = ("roc_auc", "average_precision")
LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mse", "mae", "mape")
_OTHER_NAMES = {
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "roc_auc_ovr": "roc_auc",
}


class GroundTruth(NamedTuple):
    """What predictions are scored against."""

    targets: Targets
    weights: np.ndarray
    positive: int | None = None  # The positive class's number, for one target with two classes.
    threshold: float | None = None  # The positive class is predicted from this probability up.

    def take(self, rows: np.ndarray) -> "GroundTruth":
        return self._replace(targets=self.targets.take(rows), weights=self.weights[rows])


def plain_name(metric: str) -> str:
    return _OTHER_NAMES.get(metric, metric)


def metrics_for(is_regression: bool, has_positive_class: bool) -> tuple[str, ...]:
    if is_regression:
        return FOR_NUMBERS
    return FOR_CLASSES + (FOR_TWO_CLASSES + FOR_ONE_PROBABILITY if has_positive_class else ())


def score_sign(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1


def score(metric: str, predictions: np.ndarray, truth: GroundTruth) -> np.ndarray:
    return score_many([metric], predictions, truth)[metric]


def score_many(
    metrics: Collection[str], predictions: np.ndarray, truth: GroundTruth, output: int | None = None
) -> dict[str, np.ndarray]:
    """Over all targets, or for one."""
    outputs = range(truth.targets.n_outputs) if output is None else [output]
    scorers = [_Scorer(predictions, truth, each) for each in outputs]
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            metric: (-1 if metric.startswith("neg_") else 1)
            * np.sum([scorer.score(plain_name(metric)) for scorer in scorers], axis=0)
            / len(scorers)
            for metric in metrics
        }


class _Scorer:
    """One target's scores, which share their counts and rankings."""

    def __init__(self, predictions: np.ndarray, truth: GroundTruth, output: int) -> None:
        start, stop = truth.targets.slot_start[output : output + 2]
        self._answers, self._truth, self._output = predictions[:, :, start:stop], truth, output
        self._counts: ClassCounts | None = None
        self._areas: dict[str, np.ndarray] | None = None

    def score(self, name: str) -> np.ndarray:
        answers, (targets, weights, positive, threshold) = self._answers, self._truth
        if targets.is_regression:
            return _score_numbers(name, answers[:, :, 0], targets.numbers[self._output], weights)
        classes = targets.classes(self._output)
        if name == "log_loss":
            tiny = np.finfo(np.float64).eps
            likelihood = answers[:, np.arange(len(classes)), classes].clip(tiny, 1 - tiny)
            return -(np.log(likelihood) * weights).sum(axis=1) / weights.sum(axis=-1)
        if name == "brier":
            return _score_numbers("mse", answers[:, :, positive], classes == positive, weights)
        if name in BY_RANKING:
            self._areas = self._areas or _score_rankings(answers, classes, weights, positive)
            return self._areas[name]
        if self._counts is None:
            decided = decide(answers, positive, threshold)
            self._counts = count_classes(decided, classes, weights, answers.shape[2])
        return score_counts(name, self._counts, positive)


def decide(
    shares: np.ndarray, positive: int | None = None, threshold: float | None = None
) -> np.ndarray:
    """The likeliest class, and the first in a tie; or the positive one from `threshold` up."""
    if positive is not None and threshold is not None:
        return np.where(shares[..., positive] >= threshold, positive, 1 - positive)
    if shares.shape[-1] == 2:
        return (shares[..., 1] > shares[..., 0]).astype(np.int64)
    return shares.argmax(axis=-1)


class ClassCounts(NamedTuple):
    """Weights by candidate and class."""

    hits: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray

    def rate(self, name: str) -> np.ndarray:
        """Precision, recall or F1 by class; 0 where nothing counts towards it."""
        base = {
            "precision": self.predicted,
            "recall": self.actual,
            "f1": (self.predicted + self.actual) / 2,
        }[name]
        return self.hits / np.where(base > 0, base, 1)


def count_classes(
    decided: np.ndarray, classes: np.ndarray, weights: np.ndarray, n_classes: int
) -> ClassCounts:
    n_lines = len(weights) if weights.ndim == 2 else len(decided)
    shape, offsets = (n_lines, n_classes), n_classes * np.arange(n_lines)[:, None]
    cells = 2 * (decided + offsets) + (decided == classes)
    repeated = np.broadcast_to(weights, cells.shape).ravel()
    sums = np.bincount(cells.ravel(), repeated, 2 * n_lines * n_classes).reshape(*shape, 2)
    if weights.ndim == 2:
        actual = np.bincount((classes + offsets).ravel(), repeated, n_lines * n_classes)
    else:
        actual = np.tile(np.bincount(classes, weights, n_classes), n_lines)
    return ClassCounts(sums[:, :, 1], sums[:, :, 0] + sums[:, :, 1], actual.reshape(shape))


def score_counts(name: str, counts: ClassCounts, positive: int | None) -> np.ndarray:
    if name == "accuracy":
        return counts.hits.sum(axis=1) / counts.actual.sum(axis=1)
    if name == "balanced_accuracy":
        rates, shares = counts.rate("recall"), counts.actual > 0
    else:
        rate, _, average = name.partition("_")
        rates = counts.rate(rate)
        if not average:
            return rates[:, positive]
        shares = counts.actual if average == "weighted" else counts.actual + counts.predicted > 0
    return (rates * shares).sum(axis=1) / shares.sum(axis=1)


def _score_numbers(
    name: str, answers: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    errors, total = answers - actual, weights.sum(axis=-1)
    if name == "mae":
        return (np.abs(errors) * weights).sum(axis=1) / total
    if name == "mape":  # Undefined where a target is 0, for which scikit-learn gives a huge number.
        shares = np.abs(errors) / np.where(actual == 0, np.nan, np.abs(actual))
        return (shares * weights).sum(axis=1) / total
    squares = (errors * errors * weights).sum(axis=1)
    if name in ("mse", "rmse"):
        return squares / total if name == "mse" else np.sqrt(squares / total)
    if len(actual) < 2:
        return np.full(len(squares), np.nan)
    mean = (actual * weights).sum(axis=-1) / total
    spread = ((actual - mean[..., None]) ** 2 * weights).sum(axis=-1)
    return np.where(spread > 0, 1 - squares / spread, squares == 0)


class Ranking(NamedTuple):
    """The weight at or above each distinct score, from the highest down."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray


def rank_scores(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> Ranking:
    order = np.argsort(-scores)
    descending = scores[order]
    ends = np.flatnonzero(np.append(descending[1:] != descending[:-1], True))
    ordered, hits = weights[..., order], is_positive[order]
    return Ranking(
        descending[ends],
        np.cumsum(ordered * hits, axis=-1)[..., ends],
        np.cumsum(ordered * ~hits, axis=-1)[..., ends],
    )


def _score_rankings(
    shares: np.ndarray, classes: np.ndarray, weights: np.ndarray, positive: int | None
) -> dict[str, np.ndarray]:
    """With no positive class: the mean over the classes present, each against the rest."""
    by_class = []
    for label in np.flatnonzero(np.bincount(classes)) if positive is None else [positive]:
        rankings = (rank_scores(each[:, label], classes == label, weights) for each in shares)
        by_class.append(np.column_stack([areas_under(ranking) for ranking in rankings]))
    means = np.nansum(by_class, axis=0) / np.isfinite(by_class).sum(axis=0)
    return dict(zip(BY_RANKING, means, strict=True))


def areas_under(ranking: Ranking) -> np.ndarray:
    """The ROC curve's area, then the average precision."""
    _, true, false = ranking
    gained, lost = true.copy(), false.copy()
    gained[..., 1:] -= true[..., :-1]
    lost[..., 1:] -= false[..., :-1]
    roc = (lost * (true - gained / 2)).sum(axis=-1) / (true[..., -1] * false[..., -1])
    flagged = np.maximum(true + false, np.finfo(np.float64).tiny)
    return np.array([roc, (gained * true / flagged).sum(axis=-1) / true[..., -1]])
