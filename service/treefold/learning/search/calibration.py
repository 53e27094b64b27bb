"""Gather the errors of a regression on rows that it has not seen, for its prediction intervals."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from treefold.core.data.folds import Fold, assign_folds, folds_from, sample_of, split_in_time
from treefold.core.data.targets import number_targets
from treefold.errors import InvalidInput
from treefold.learning.algorithms.registry import make_learner
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.model.intervals import ErrorModel
from treefold.learning.model.model import Model
from treefold.learning.search.job_data import JobData
from treefold.learning.search.result import OutOfFold, Scored
from treefold.learning.search.row_splits import GROUPED
from treefold.learning.search.tasks import Finalist, RunTasks, predict_fold
from treefold.schemas.results import IntervalCoverage

# With 4,000 errors, a 90% interval's real coverage has a standard deviation of half a point.
_FEWEST_ERRORS, _ENOUGH_ERRORS, _MOST_ERRORS = 10, 4_000, 10_000
# A row is out of the bag of about a third of the trees. With fewer, their vote is far worse than all.
_FEWEST_TREES_FOR_BAGS = 50
_N_FOLDS, _SPREAD_FOLDS, _MOST_SPREAD_FEATURES = 5, 4, 32
_SPREAD_PARAMS = {"loss": "gamma", "n_estimators": 60, "max_leaf_nodes": 6, "early_stopping": False}
_SPREAD_PARAMS |= {"min_samples_leaf": 50, "l2_regularization": 10.0}
_LEAST_SPREAD = 0.05  # Of the mean error. The gamma loss takes no zero.
_LEVELS_REPORTED, _N_RANGES = (0.5, 0.8, 0.9, 0.95), 5


class _Keys(NamedTuple):
    """Rows with one number are related, and stay together."""

    numbers: np.ndarray
    are_times: bool = False

    def parts(self, most: int, seed: int) -> np.ndarray:
        """Each row's part, from 0: a period, or some whole groups."""
        distinct, numbers = np.unique(self.numbers, return_inverse=True)
        n_parts = min(most, len(distinct))
        if self.are_times:
            return split_in_time(numbers, np.arange(1, n_parts) / n_parts)
        return assign_folds(len(distinct), n_parts, seed)[numbers]


def _keys_of(job_data: JobData) -> _Keys | None:
    """For the training rows, as the job's folds or else its holdout go. None if rows stand alone."""
    cv, data = job_data.plan.cv, job_data.training.data
    if cv and cv.kind == "column":
        return _Keys(job_data.keys.number(cv.column, job_data.split.train))
    if data.times is not None and not (cv and cv.kind in GROUPED):
        return _Keys(data.times, are_times=True)
    return None if data.groups is None else _Keys(data.groups)


def _folds(job_data: JobData) -> list[Fold]:
    """As few as give enough errors. The latest periods train on most, and are most like the future."""
    keys = _keys_of(job_data) or _Keys(np.arange(len(job_data.split.train)))
    parts, folds = keys.parts(_N_FOLDS + keys.are_times, job_data.plan.seed), list[Fold]()
    for part in range(parts.max(), -1, -1):
        train = np.flatnonzero(parts < part if keys.are_times else parts != part)
        if not len(train) or sum(len(each.test) for each in folds) >= _ENOUGH_ERRORS:
            break
        folds.append(Fold(train, np.flatnonzero(parts == part)))
    return folds


@dataclass(frozen=True)
class PredictForIntervals:
    finalist: Finalist
    fold: int
    n_abreast: int = field(default=1, compare=False)

    @property
    def key(self) -> str:
        return f"calibrate-{self.finalist}-{self.fold}"

    def run(self, job_data: JobData) -> np.ndarray:
        """No rows if the fold cannot be fitted, which must not fail a job that asked for no folds."""
        fold = _folds(job_data)[self.fold]
        learner = self.finalist.learner(job_data).for_fewer_rows(len(fold.train))

        try:
            return predict_fold(job_data, learner, fold, self.n_abreast)
        except InvalidInput:
            return np.empty((0, len(job_data.outputs)))


def predict_unseen(job_data: JobData, finalist: Finalist, run: RunTasks) -> OutOfFold | None:
    """None where a forest's out-of-bag votes will serve, which cost no further fit."""
    learner = finalist.learner(job_data)
    has_bags = learner.leaves_rows_out and _keys_of(job_data) is None
    if has_bags and learner.n_trees >= _FEWEST_TREES_FOR_BAGS:
        return None
    folds = _folds(job_data) if len(job_data.split.train) >= _FEWEST_ERRORS else []
    tasks = [PredictForIntervals(finalist, number, len(folds)) for number in range(len(folds))]
    rows, predictions = [np.empty(0, np.int64)], [np.empty((0, len(job_data.outputs)))]
    for fold, predicted in zip(folds, run(tasks) if tasks else (), strict=True):
        rows.append(fold.test[: len(predicted)])
        predictions.append(predicted)
    return OutOfFold(np.concatenate(rows), np.concatenate(predictions))


def _as_served(job_data: JobData, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Rows of the table as the served model encodes them. A refit may know more categories."""
    known = job_data.rows if job_data.is_refitted else job_data.split.train
    return job_data.served.data.matrix[np.ix_(np.searchsorted(known, rows), columns)]


def fit_error_models(job_data: JobData, scored: Model, unseen: OutOfFold) -> list[ErrorModel]:
    """One for each target, or none if there are too few errors."""
    if len(unseen.rows) < _FEWEST_ERRORS:
        return []
    seed, served = job_data.plan.seed, job_data.served
    kept = sample_of(len(unseen.rows), _MOST_ERRORS, seed)
    rows, predictions = unseen.rows[kept], unseen.predictions[kept].T
    shares = np.bincount(scored.encoder.feature_of_column, scored.ensemble.trees.importances())
    features = np.argsort(-shares, kind="stable")[:_MOST_SPREAD_FEATURES]
    columns = np.flatnonzero(np.isin(served.encoder.feature_of_column, features))
    matrix = _as_served(job_data, job_data.split.train[rows], columns)
    is_category, keys = np.append(served.data.is_category[columns], False), _keys_of(job_data)
    if keys is None or not np.ptp(keys.numbers[rows]):
        keys = _Keys(np.arange(len(job_data.split.train)))
    parts = keys._replace(numbers=keys.numbers[rows]).parts(_SPREAD_FOLDS, seed)
    learner, models = make_learner("gradient_boosting", "regression", _SPREAD_PARAMS), []
    actual = job_data.training.truth.targets.numbers[:, rows]
    for predicted, errors in zip(predictions, np.abs(actual - predictions), strict=True):
        inputs, spreads = np.column_stack([matrix, predicted]), np.empty(len(rows))
        sizes = number_targets(errors[None] / (errors.mean() or 1) + _LEAST_SPREAD)
        data = replace(
            TrainingData.of(inputs, is_category, sizes, np.ones(len(rows)), 1), groups=parts
        )
        # Each error is divided by a spread that has not seen it, as a new row's will be.
        for train, test in folds_from(parts):
            spreads[test] = learner.fit(data, train, seed, 1).predict(inputs[test])[:, 0]
        spread = learner.fit(data, data.all_rows, seed, 1)
        models.append(ErrorModel(columns, spread, np.sort(errors / spreads)))
    return models


def measure_coverage(job_data: JobData, served: Model, held_out: Scored) -> list[IntervalCoverage]:
    """Around the predictions of the model that was scored, since a refit has seen these rows."""
    matrix, predictions = held_out.matrix, held_out.predictions
    if job_data.is_refitted:
        matrix = _as_served(job_data, held_out.rows, np.arange(len(served.encoder.columns)))
    found = []
    for level in _LEVELS_REPORTED:
        if level > served.error_models[0].highest_level:
            break
        by_target = served.intervals(matrix, predictions, level, job_data.n_threads)
        for output, bounds, actual, predicted in zip(
            served.outputs, by_target, held_out.truth.targets.numbers, predictions.T, strict=True
        ):
            is_within = (bounds[:, 0] <= actual) & (actual <= bounds[:, 1])
            ranges = np.array_split(is_within[np.argsort(predicted, kind="stable")], _N_RANGES)
            found.append(
                IntervalCoverage(
                    target=output.name,
                    level=level,
                    coverage=is_within.mean(),
                    by_fifth=[each.mean() if len(each) else None for each in ranges],
                    mean_width=np.diff(bounds).mean(),
                )
            )
    return found
