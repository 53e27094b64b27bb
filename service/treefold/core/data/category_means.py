"""Columns with many categories, as a smoothed mean of the target for each.

Trying subsets of hundreds of categories overfits, and their alphabetical order says nothing. A
training row gets the mean of the *other* folds' rows, so that a tree cannot find its target in it.
"""

import math
from collections.abc import Mapping

import numpy as np

from treefold.core.data.targets import Targets

_MOST_SMOOTHING = 1_000.0  # In rows.


def look_up_categories(
    matrix: np.ndarray, category_values: Mapping[int, np.ndarray], copy: bool | None = True
) -> np.ndarray:
    """The matrix as trees see it. Each table ends with a NaN, for what is missing."""
    if not category_values:
        return matrix
    matrix = np.array(matrix, np.float64, copy=copy)
    for column, values in category_values.items():
        matrix[:, column] = values[np.fmin(matrix[:, column], len(values) - 1).astype(np.intp)]
    return matrix


def category_means(
    codes: np.ndarray, n_codes: int, targets: Targets, weights: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From training rows: the table for `look_up_categories`, and each row's out-of-fold mean."""
    is_missing = np.isnan(codes)
    codes = np.where(is_missing, n_codes, codes).astype(np.intp)
    weights = weights / weights.max()
    weights = weights / weights.mean() * ~is_missing
    n_folds, shape = int(folds.max()) + 1, (n_codes + 1, int(folds.max()) + 1)
    cells = codes * n_folds + folds
    counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
    totals = counts.sum(axis=1)
    if not totals.any():
        return np.full(n_codes + 1, np.nan), np.full(len(codes), np.nan)
    target = _one_number(codes, totals, targets, weights)
    target = target - np.average(target, weights=weights)
    target /= np.abs(target).max() or 1
    sums = np.bincount(cells, weights * target, math.prod(shape)).reshape(shape)
    total_sums = sums.sum(axis=1)
    smoothing = _smoothing(totals, total_sums, float((weights * target**2).sum()))
    table = np.where(totals > 0, total_sums / (totals + smoothing), np.nan)
    out_of_fold = (total_sums[:, None] - sums) / (totals[:, None] - counts + smoothing)
    return table, np.where(is_missing, np.nan, out_of_fold.ravel()[cells])


def _smoothing(counts: np.ndarray, sums: np.ndarray, squares: float) -> float:
    """The variance within categories over that between them, by a one-way analysis of variance."""
    counts, sums = counts[counts > 0], sums[counts > 0]
    n_rows, explained = counts.sum(), (sums**2 / counts).sum()
    if len(counts) < 2 or n_rows < len(counts) + 1:
        return _MOST_SMOOTHING
    within = (squares - explained) / (n_rows - len(counts))
    between = (explained - (len(counts) - 1) * within) / (n_rows - (counts**2).sum() / n_rows)
    return (
        float(np.clip(within / between, 0.1, _MOST_SMOOTHING)) if between > 0 else _MOST_SMOOTHING
    )


def _one_number(
    codes: np.ndarray, totals: np.ndarray, targets: Targets, weights: np.ndarray
) -> np.ndarray:
    """Several classes or targets are projected on the line along which the categories differ most."""
    if targets.n_outputs == 1 and targets.n_slots <= 2:
        return (targets.numbers if targets.is_regression else targets.labels)[0].astype(np.float64)
    centred = targets.numbers - targets.numbers.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(initial=0) or 1

    def project(line: np.ndarray) -> np.ndarray:
        is_numbers = targets.is_regression
        return (line[:, None] * centred if is_numbers else line[targets.labels]).sum(axis=0)

    line = np.random.RandomState(0).normal(size=targets.n_slots)
    for _ in range(8):  # Power iteration, which needs no table of categories by classes.
        projected = project(line)
        projected -= np.average(projected, weights=weights)
        means = np.bincount(codes, weights * projected, len(totals)) / (totals + 10)
        pull = weights * (means[codes] - np.average(means[codes], weights=weights))
        line = (centred * pull).sum(axis=1)
        if not targets.is_regression:
            line = np.sum(
                [np.bincount(each, pull, targets.n_slots) for each in targets.labels], axis=0
            )
        line = line / (np.abs(line).max() or 1)
    return project(line)
