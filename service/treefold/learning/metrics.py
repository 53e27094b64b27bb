"""Scores for many candidates at once, from confusion counts and sums.

Predictions have the shape (n_candidates, n_rows, n_slots). With several targets a score is the mean
over them. An undefined score is NaN. Otherwise the definitions are scikit-learn's.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.targets import Targets

FOR_TWO_CLASSES = ("precision", "recall", "f1", "average_precision")
FOR_CLASSES = (
    *("accuracy", "balanced_accuracy", "precision_macro", "recall_macro", "f1_macro"),
    *("precision_weighted", "recall_weighted", "f1_weighted", "roc_auc", "log_loss"),
)
FOR_NUMBERS = ("r2", "rmse", "mae")
LOWER_IS_BETTER = ("log_loss", "rmse", "mae")
_OTHER_NAMES = {
    "neg_log_loss": "log_loss",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "roc_auc_ovr": "roc_auc",
}


class Truth(NamedTuple):
    """What predictions are scored against."""

    targets: Targets
    weights: np.ndarray
    positive: int | None = None  # The positive class's number, for one target with two classes.

    def take(self, rows: np.ndarray) -> "Truth":
        return self._replace(targets=self.targets.take(rows), weights=self.weights[rows])


def plain_name(metric: str) -> str:
    return _OTHER_NAMES.get(metric, metric)


def metrics_for(is_regression: bool, has_positive_class: bool) -> tuple[str, ...]:
    if is_regression:
        return FOR_NUMBERS
    return FOR_CLASSES + (FOR_TWO_CLASSES if has_positive_class else ())


def score(metric: str, predictions: np.ndarray, truth: Truth) -> np.ndarray:
    outputs = range(truth.targets.n_outputs)
    return np.mean([score_target(metric, predictions, truth, each) for each in outputs], axis=0)


def score_target(metric: str, predictions: np.ndarray, truth: Truth, output: int) -> np.ndarray:
    name, sign = plain_name(metric), -1 if metric.startswith("neg_") else 1
    targets, weights = truth.targets, truth.weights
    answers = predictions[:, :, targets.slot_start[output] : targets.slot_start[output + 1]]
    with np.errstate(divide="ignore", invalid="ignore"):
        if targets.is_regression:
            return sign * _score_numbers(name, answers[:, :, 0], targets.numbers[output], weights)
        classes = targets.classes(output)
        if name == "log_loss":
            tiny = np.finfo(np.float64).eps
            likelihood = answers[:, np.arange(len(classes)), classes].clip(tiny, 1 - tiny)
            return sign * -(np.log(likelihood) * weights).sum(axis=1) / weights.sum()
        if name in ("roc_auc", "average_precision"):
            return _score_ranking(name, answers, classes, weights, truth.positive)
        counts = count_classes(decide(answers), classes, weights, answers.shape[2])
        return _score_counts(name, counts, truth.positive)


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
    shape = (len(decided), n_classes)
    cells = 2 * (decided + n_classes * np.arange(shape[0])[:, None]) + (decided == classes)
    repeated = np.broadcast_to(weights, decided.shape).ravel()
    sums = np.bincount(cells.ravel(), repeated, 2 * shape[0] * n_classes).reshape(*shape, 2)
    actual = np.broadcast_to(np.bincount(classes, weights, n_classes), shape)
    return ClassCounts(sums[:, :, 1], sums.sum(axis=2), actual)


def _score_counts(name: str, counts: ClassCounts, positive: int | None) -> np.ndarray:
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
    errors, total = answers - actual, weights.sum()
    if name == "mae":
        return (np.abs(errors) * weights).sum(axis=1) / total
    squares = (errors * errors * weights).sum(axis=1)
    if name == "rmse":
        return np.sqrt(squares / total)
    if len(actual) < 2:
        return np.full(len(answers), np.nan)
    spread = ((actual - (actual * weights).sum() / total) ** 2 * weights).sum()
    return 1 - squares / spread if spread > 0 else (squares == 0).astype(np.float64)


class Ranking(NamedTuple):
    """The weight at or above each distinct score, from the highest down."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray


def rank_scores(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> Ranking:
    order = np.argsort(-scores)
    descending = scores[order]
    ends = np.append(descending[1:] != descending[:-1], True)
    return Ranking(
        descending[ends],
        np.cumsum((weights * is_positive)[order])[ends],
        np.cumsum((weights * ~is_positive)[order])[ends],
    )


def _score_ranking(
    name: str, shares: np.ndarray, classes: np.ndarray, weights: np.ndarray, positive: int | None
) -> np.ndarray:
    """With no positive class: the mean over the classes present, each against the rest."""
    areas = []
    for label in np.unique(classes) if positive is None else [positive]:
        rankings = (rank_scores(each[:, label], classes == label, weights) for each in shares)
        areas.append([_area(name, ranking) for ranking in rankings])
    return np.mean(areas, axis=0)


def _area(name: str, ranking: Ranking) -> float:
    _, true, false = ranking
    gained = np.diff(true, prepend=0)
    if name == "average_precision":
        return float(np.nansum(gained * true / (true + false)) / true[-1])
    return float((np.diff(false, prepend=0) * (true - gained / 2)).sum() / (true[-1] * false[-1]))
