"""Manual folds. Rows are given and returned as positions counted from 0."""

from typing import NamedTuple

import numpy as np


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def shuffled(n_rows: int, seed: int) -> np.ndarray:
    # NumPy promises that RandomState's stream never changes, and makes no such promise of Generator.
    return np.random.RandomState(seed).permutation(n_rows)


def _dealing_order(n_rows: int, seed: int, classes: np.ndarray | None) -> np.ndarray:
    order = shuffled(n_rows, seed)
    return order if classes is None else order[np.argsort(classes[order], kind="stable")]


def deal(n_rows: int, n_folds: int, seed: int, classes: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. Dealt like cards, class by class, so sizes differ by one at most."""
    fold_of_row = np.empty(n_rows, np.int64)
    fold_of_row[_dealing_order(n_rows, seed, classes)] = np.arange(n_rows) % n_folds
    return fold_of_row


def folds_from(fold_of_row: np.ndarray) -> list[Fold]:
    """One fold for each distinct mark: every row is in exactly one test fold."""
    return [
        Fold(np.flatnonzero(fold_of_row != mark), np.flatnonzero(fold_of_row == mark))
        for mark in np.unique(fold_of_row)
    ]


def hold_out(n_rows: int, fraction: float, seed: int, classes: np.ndarray | None = None) -> Fold:
    """Hold out evenly spaced rows of the dealing order, which keeps each class's share."""
    n_test = min(max(round(n_rows * fraction), 1), n_rows - 1)
    picks = ((np.arange(n_test) + 0.5) * n_rows / n_test).astype(np.int64)
    is_test = np.zeros(n_rows, np.bool_)
    is_test[_dealing_order(n_rows, seed, classes)[picks]] = True
    if classes is not None:  # A class needs a training row more than it needs a test row.
        is_test &= np.bincount(classes[~is_test], minlength=classes.max() + 1)[classes] > 0
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))
