"""One model's scores, in the shapes that results carry."""

import math
from collections.abc import Sequence

import numpy as np

from treefold.core.data.category_means import look_up_categories
from treefold.core.jit.threads import ordered_map
from treefold.core.predict.ensemble import Ensemble
from treefold.core.predict.walk import walk_inputs
from treefold.core.tree.node_table import NodeTable
from treefold.learning.scores.metrics import (
    GroundTruth,
    count_classes,
    decide,
    metrics_for,
    score_many,
)
from treefold.schemas.results import ClassScores, ConfusionMatrix, ForestSize, TargetScores
from treefold.schemas.training import Scores
from treefold.tables.features.feature import Feature


def all_scores(
    predictions: np.ndarray, truth: GroundTruth, scoring: str, output: int | None = None
) -> Scores:
    """Every metric that fits, over all targets or for one."""
    scores = score_many(metric_names(truth, scoring), predictions[None], truth, output)
    return {name: finite(value) for name, [value] in scores.items()}


def metric_names(truth: GroundTruth, scoring: str) -> list[str]:
    return sorted({*metrics_for(truth.targets.is_regression, truth.positive is not None), scoring})


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def baseline_scores(training: GroundTruth, truth: GroundTruth, scoring: str) -> Scores:
    """A model's tuned threshold is no part of the baseline, which picks the commonest class."""
    predictions = baseline_predictions(training, len(truth.weights))
    return all_scores(predictions, truth._replace(threshold=None), scoring)


def baseline_predictions(training: GroundTruth, n_rows: int) -> np.ndarray:
    """The training rows' class shares or mean, for every row."""
    targets, weights = training.targets, training.weights
    if targets.is_regression:
        average = np.average(targets.numbers, axis=1, weights=weights)
    else:
        totals = [np.bincount(labels, weights, targets.n_slots) for labels in targets.labels]
        average = np.sum(totals, axis=0) / weights.sum()
    return np.tile(average, (n_rows, 1))


def scores_by_target(
    predictions: np.ndarray, truth: GroundTruth, outputs: Sequence[Feature], scoring: str
) -> dict[str, TargetScores]:
    """A lone target's metrics are the model's own, so they are not worked out again."""
    by_target = {}
    for output, feature in enumerate(outputs):
        scores = by_target[feature.name] = TargetScores(
            metrics=all_scores(predictions, truth, scoring, output) if len(outputs) > 1 else {}
        )
        if (labels := feature.categories) is None:
            continue
        start, size = truth.targets.slot_start[output], len(labels)
        decided, classes = (
            decide(predictions[:, start : start + size], truth.positive, truth.threshold),
            truth.targets.classes(output),
        )
        cells = np.bincount(classes * size + decided, truth.weights, size * size).reshape(
            size, size
        )
        if not (cells % 1).any():
            cells = cells.astype(np.int64)
        counts = count_classes(decided[None], classes, truth.weights, size)
        rates = (counts.rate(name)[0].tolist() for name in ("precision", "recall", "f1"))
        scores.confusion_matrix = ConfusionMatrix(labels=labels, counts=cells.tolist())
        scores.per_class = [
            ClassScores(label=label, precision=precision, recall=recall, f1=f1, support=support)
            for label, precision, recall, f1, support in zip(
                labels, *rates, cells.sum(axis=1).tolist(), strict=True
            )
        ]
    return by_target


def mean_member_score(
    ensemble: Ensemble, matrix: np.ndarray, truth: GroundTruth, scoring: str, n_threads: int
) -> Scores:
    inputs = walk_inputs(look_up_categories(matrix, ensemble.category_values))
    rows = np.arange(len(matrix), dtype=np.uint32)
    names = list({"r2" if truth.targets.is_regression else "accuracy": None, scoring: None})

    def score_member(tree: int) -> list[float]:
        predictions = np.zeros((len(rows), truth.targets.n_slots))
        ensemble.predictor.add_values(
            ensemble.predictor.leaves(tree, inputs, rows), rows, predictions
        )
        return [value for [value] in score_many(names, predictions[None], truth).values()]

    means = np.mean(
        list(ordered_map(score_member, range(ensemble.trees.n_trees), n_threads)), axis=0
    )
    return {name: finite(mean) for name, mean in zip(names, means.tolist(), strict=True)}


def measure(trees: NodeTable) -> ForestSize:
    return ForestSize(
        n_trees=trees.n_trees,
        n_nodes=len(trees.nodes),
        n_leaves=trees.n_leaves,
        depth=int(trees.depths.max()),
    )
