"""Measure how much a random split flatters, with a small forest on a sample of the rows.

Each row's error under a stricter split is compared with its own error on random folds. Errors are
squared errors or Brier scores, as shares of the baseline's, so a gap reads like a fall in R2.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treefold.core.data.folds import assign_folds, folds_from, split_in_time
from treefold.core.data.targets import Targets, number_targets
from treefold.core.predict.ensemble import Ensemble
from treefold.learning.algorithms.forests import RandomForest
from treefold.learning.algorithms.training_data import TrainingData
from treefold.schemas.common import TaskType

SAMPLE_ROWS, _PILOT_ROWS, FEWEST_ROWS = 3_000, 1_000, 100
MOST_OF_A_GROUP = 32
LAST_SHARE = 0.2
_N_FOLDS, _N_TREES, _MOST_COLUMNS_TRIED = 3, 10, 12
# Trees on fewer rows times columns tried grow in less time than it takes to share them out.
_FEWEST_CELLS_FOR_THREADS = 8_000
# A period shifts many rows a little, which larger leaves see through less noise.
_LEAF_ROWS_FOR_TIME = 5
# benchmarks/suites/honest_scores.py has tables on both sides of these limits. Remembering single
# rows moves accuracy and AUC by under half of what it moves the Brier score, hence the wider one.
_LEAST_GAP, _LEAST_GAP_FOR_CLASSES, _LEAST_SHARED_IN_PERIODS = 0.05, 0.1, 0.015
_LEAST_STANDARD_ERRORS = 3
_CLEARLY_ORDINARY = 0.5  # Below this share of a limit, a pilot's gap needs no closer look.


class Gap(NamedTuple):
    size: float = 0
    least: float = 1  # That matters.
    by_chance: float = 0  # The most that chance would give.

    @property
    def flatters(self) -> bool:
        return self.size >= max(self.least, self.by_chance)


def measure(gap_on: Callable[[int], Gap], n_rows: int) -> Gap:
    """`gap_on` samples that many rows. Most tables are ordinary, and a small sample shows it."""
    if n_rows > 2 * _PILOT_ROWS:
        pilot = gap_on(_PILOT_ROWS)
        if pilot.size < pilot.least * _CLEARLY_ORDINARY:
            return pilot
    return gap_on(SAMPLE_ROWS)


class Probe:
    """Over rows that are already a sample."""

    def __init__(
        self,
        matrix: np.ndarray,
        targets: Targets,
        seed: int,
        n_threads: int,
        for_time: bool = False,
    ) -> None:
        if targets.is_regression:
            centred = targets.numbers - targets.numbers.mean(axis=1, keepdims=True)
            spread = centred.std(axis=1, keepdims=True)
            targets = number_targets(centred / np.where(spread > 0, spread, 1))
        self._seed, self._n_threads, self._n_rows = seed, n_threads, len(matrix)
        self._leaf_rows = _LEAF_ROWS_FOR_TIME if for_time else 1
        # Deep trees remember a category by its code just as well, and sooner.
        no_category, weights = np.zeros(matrix.shape[1], np.bool_), np.ones(len(matrix))
        self.data = TrainingData.of(matrix, no_category, targets, weights, n_threads)
        self._answers = as_answers(targets)
        self._spread = np.sqrt(self._answers.var(axis=0).sum()) or 1

    def fit(self, rows: np.ndarray, tries_all_columns: bool = False) -> Ensemble:
        task: TaskType = "regression" if self.data.targets.is_regression else "classification"
        n_columns = len(self.data.is_category)
        n_tried = max(min(-(-n_columns // 3), _MOST_COLUMNS_TRIED), int(n_columns**0.5))
        params = {
            "n_estimators": _N_TREES,
            "max_features": 1.0 if tries_all_columns else n_tried,
            "min_samples_leaf": self._leaf_rows,
        }
        n_threads = self._n_threads if len(rows) * n_tried >= _FEWEST_CELLS_FOR_THREADS else 1
        return RandomForest.configure(task, params).fit(self.data, rows, self._seed, n_threads)

    def gap_by_group(self, groups: np.ndarray, is_pilot: bool) -> Gap:
        """Of folds that keep each group whole."""
        groups = np.unique(groups, return_inverse=True)[1]
        if groups.max() + 1 < _N_FOLDS:
            return Gap()
        least = _LEAST_GAP if self.data.targets.is_regression else _LEAST_GAP_FOR_CLASSES
        grouped = _squares(self._out_of_fold(groups))
        # The gap is at most this error, so an easy table needs no forests on random folds.
        if grouped.mean() < least * (_CLEARLY_ORDINARY if is_pilot else 1):
            return Gap()
        random = _squares(self._out_of_fold(np.arange(self._n_rows)))
        return _judge(grouped - random, groups, least)

    def gap_by_period(self, periods: np.ndarray) -> Gap:
        """The error that a period's rows share, which a model that has seen some of them avoids.

        A small forest is slow to learn it, so this is far steadier than comparing two splits.
        """
        _, periods, sizes = np.unique(periods, return_inverse=True, return_counts=True)
        if len(sizes) < _N_FOLDS:
            return Gap()
        residuals = self._out_of_fold(periods)
        residuals -= residuals.mean(axis=0)
        sums = np.zeros((len(sizes), residuals.shape[1]))
        np.add.at(sums, periods, residuals)
        n_others = (sizes - 1).clip(1)
        of_others = (sums[periods] - residuals) / n_others[periods, None]
        shared = float((residuals * of_others).sum(axis=1).mean())
        standard_error = (
            _squares(residuals).mean() * np.sqrt(2 * (sizes / n_others).sum()) / len(periods)
        )
        return Gap(
            shared, _LEAST_SHARED_IN_PERIODS, float((_LEAST_STANDARD_ERRORS + 1) * standard_error)
        )

    def gap_on_last(self, times: np.ndarray, least: float = _LEAST_GAP) -> Gap:
        """Of predicting the last rows from the earlier ones, against doing so from both."""
        times = np.unique(times, return_inverse=True)[1]
        if not times.any():
            return Gap()
        is_last = split_in_time(times, np.array([1 - LAST_SHARE])) > 0
        earlier, last = np.flatnonzero(~is_last), np.flatnonzero(is_last)
        differences = _squares(self._residuals(earlier, last))
        for seen, tested in folds_from(assign_folds(len(last), 2, self._seed)):
            both = np.concatenate([earlier, last[seen]])
            differences[tested] -= _squares(self._residuals(both, last[tested]))
        return _judge(differences, np.arange(len(last)), least)

    def _out_of_fold(self, groups: np.ndarray) -> np.ndarray:
        residuals = np.empty(self._answers.shape)
        fold_of_group = assign_folds(int(groups.max()) + 1, _N_FOLDS, self._seed)
        for train, test in folds_from(fold_of_group[groups]):
            residuals[test] = self._residuals(train, test)
        return residuals

    def _residuals(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Scaled so that the baseline's mean square is 1."""
        residuals = self._answers[test] - self.fit(train).predict(self.data.matrix[test])
        return residuals / self._spread


def _squares(residuals: np.ndarray) -> np.ndarray:
    return (residuals**2).sum(axis=1)


def _judge(differences: np.ndarray, groups: np.ndarray, least: float) -> Gap:
    """A group's rows count as one piece of evidence."""
    mean = float(differences.mean())
    deviations = np.bincount(groups, differences - mean)
    standard_error = float(np.sqrt((deviations**2).sum())) / len(differences)
    return Gap(mean, least, _LEAST_STANDARD_ERRORS * standard_error)


def as_answers(targets: Targets) -> np.ndarray:
    """What a perfect model would predict."""
    if targets.is_regression:
        return targets.numbers.T
    answers = np.zeros((targets.labels.shape[1], targets.n_slots))
    np.put_along_axis(answers, targets.labels.T.astype(np.int64), 1, axis=1)
    return answers


def sample_groups(groups: np.ndarray, most: int, seed: int) -> np.ndarray:
    """About `most` positions that keep relatives together, with every row about as likely as any.

    A large group is drawn more often, and gives only some of its rows.
    """
    if len(groups) <= most:
        return np.arange(len(groups))
    sizes, random = np.bincount(groups), np.random.RandomState(seed)
    kept = np.minimum(sizes, max(MOST_OF_A_GROUP, most // int(np.count_nonzero(sizes))))
    chance = kept / sizes.clip(1)
    order = np.argsort(random.uniform(size=len(sizes)) * chance, kind="stable")
    chance[order[np.cumsum(kept[order]) - kept[order] >= most]] = 0
    return np.flatnonzero(random.uniform(size=len(groups)) < chance[groups])
