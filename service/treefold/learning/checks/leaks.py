"""Name the columns behind a score that is too good to be true.

A high score alone proves nothing: some tables are easy. It is suspect where a few columns give the
target away and the others, without them, do not. One such column hides the next, so those found are
set aside and the rest are judged again, more strictly. All is judged on a sample of the training
rows, learning on one half and measuring on the other. Errors are shares of the baseline's.
"""

from typing import NamedTuple

import numpy as np

from treefold.core.data.folds import shuffled
from treefold.core.data.ranks import ranks_of
from treefold.core.data.targets import Targets
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.model.model import Model
from treefold.learning.related.probe import Probe
from treefold.learning.search.job_data import EncodedSplit
from treefold.schemas.common import Notice, TaskType
from treefold.schemas.results import OtherScore, TrainingResult

_SAMPLE, _FEWEST_ROWS, _BINS = 4_000, 40, 64
_MOST_SUSPECTS, _MOST_OTHER_COLUMNS, _MOST_LOOKS = 6, 50, 6
_SMALL_TABLE = 300
# A column that is filled in for one class only: how purely, and how unlikely by chance (as -log p).
_PURITY, _SURPRISE = 0.99, 20
_FORMULA = "The target follows by a formula from"
_READ_OFF = "The target can be predicted almost perfectly from"
_DOMINANT = "Nearly all of the score comes from"
_FILLED_IN = "Only rows of one class have a value in"


class _Limits(NamedTuple):
    """The errors that count as giving the target away."""

    alone: float  # Of one column.
    together: float  # Of a model that rests on three columns or fewer.


_AT_FIRST = {"classification": _Limits(0.15, 0.05), "regression": _Limits(0.07, 0.01)}
_BESIDE_A_LEAK = {"classification": _Limits(0.2, 0.05), "regression": _Limits(0.1, 0.05)}
_IF_SMALL = _Limits(0.01, 0.003)  # A small table must show it beyond doubt.
# A table is merely easy if the other columns' error is below this.
_EASY: dict[TaskType, float] = {"classification": 0.1, "regression": 0.02}


class Leak(NamedTuple):
    reason: str
    columns: list[str]


def find_leaks(
    training: EncodedSplit, model: Model, result: TrainingResult, seed: int
) -> list[Leak]:
    """Each feature is named once."""
    data, reasons = training.data, dict[str, str]()
    if len(data.matrix) < _FEWEST_ROWS:
        return []
    rows = shuffled(len(data.matrix), seed)[:_SAMPLE]
    if data.groups is not None:  # With relatives in both halves, any column would give them away.
        rows = rows[
            np.argsort(shuffled(data.groups.max() + 1, seed)[data.groups[rows]], kind="stable")
        ]
    for output in range(min(data.targets.n_outputs, _MOST_SUSPECTS)):
        targets, found = _one_target(data.targets.take(rows), output), []
        if _remaining_error(result, training=True) <= 0.3:
            found = _giveaways(training, rows, targets, model, result)
        for reason, columns in [
            *found,
            (_FILLED_IN, _filled_in_for_one_class(data, rows, targets)),
        ]:
            for column in np.sort(columns):
                reasons.setdefault(training.encoder.columns[column].feature.name, reason)
    return [
        Leak(reason, [name for name in reasons if reasons[name] == reason])
        for reason in dict.fromkeys(reasons.values())
    ]


def warn_of_leak(leaks: list[Leak], without: OtherScore | None) -> Notice:
    findings = " ".join(f"{reason} {', '.join(map(repr, names))}." for reason, names in leaks)
    cost = (
        f" Without the columns named, {without.metric} is {without.value:.3g}." if without else ""
    )
    return Notice(
        code="possible_leak",
        message=f"The score may be too good to be true. {findings} Use `exclude` for any column "
        f"that you will not know at prediction time.{cost}",
    )


def _giveaways(
    training: EncodedSplit, rows: np.ndarray, targets: Targets, model: Model, result: TrainingResult
) -> list[tuple[str, np.ndarray]]:
    data, owners, is_small = (
        training.data,
        training.encoder.feature_of_column,
        len(rows) < _SMALL_TABLE,
    )
    shares, error = model.ensemble.trees.importances(), _remaining_error(result)
    left, found, errors = np.argsort(-shares, kind="stable"), [], []
    for limits in [_AT_FIRST, *[_BESIDE_A_LEAK] * (_MOST_LOOKS - 1)]:
        alone, together = _IF_SMALL if is_small else limits[result.task]
        leading = left[:_MOST_SUSPECTS][shares[left[:_MOST_SUSPECTS]] > 0.005]
        # A small term of a formula may be of next to no use to the trees.
        are_few = len(left) <= min(_MOST_OTHER_COLUMNS, len(rows) // 4)
        reason, columns = _FORMULA, _in_formula(data, rows, targets, left if are_few else leading)
        if not len(columns):
            each = np.array([_error_alone(data, rows, targets, column) for column in leading])
            reason, columns = _READ_OFF, leading[each <= alone]
            error = each.min() if len(columns) else error
        if not len(columns) and error <= together:
            reason, columns = _DOMINANT, _dominant(shares, left)
        if not len(columns):
            break
        found.append((reason, columns))
        errors.append(error)
        left = left[~np.isin(owners[left], owners[columns])]
        shares, error = _learn_from(data, rows, targets, left[:_MOST_OTHER_COLUMNS])
        left = left[np.argsort(-shares[left], kind="stable")]
    if found and error < max(2 * errors[0], _EASY[result.task]):
        return [(reason, columns) for reason, columns in found if reason == _FORMULA]
    return found


def _filled_in_for_one_class(data: TrainingData, rows: np.ndarray, targets: Targets) -> np.ndarray:
    """Such as the date of a cancellation. It may settle too few rows to show in the score."""
    if targets.is_regression:
        return rows[:0]
    labels, found = targets.labels[0], []
    class_shares = np.bincount(labels) / len(labels)
    is_known = ~np.isnan(data.matrix[rows])
    for column in np.flatnonzero(is_known.any(axis=0) & ~is_known.all(axis=0)):
        counts = np.bincount(labels[is_known[:, column]])
        surprise = -counts.max() * np.log(class_shares[counts.argmax()])
        if counts.max() >= _PURITY * counts.sum() and surprise >= _SURPRISE:
            found.append(column)
    return np.array(found, np.int64)


def _remaining_error(result: TrainingResult, training: bool = False) -> float:
    scores = result.train if training else result.holdout or result.out_of_bag or {}
    name = "r2" if result.task == "regression" else "accuracy"
    value, baseline = scores.get(name), max(result.baseline.get(name) or 0, 0)
    return 1 if value is None or baseline >= 1 else (1 - value) / (1 - baseline)


def _one_target(targets: Targets, output: int) -> Targets:
    start, stop = targets.slot_start[output : output + 2].tolist()
    line = slice(output, output + 1)
    return Targets(targets.labels[line] - start, targets.numbers[line], np.array([0, stop - start]))


def _dominant(shares: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Up to three columns that do nine tenths of the work, if most columns are not among them."""
    count = int(np.searchsorted(np.cumsum(shares[ranked]), 0.9)) + 1
    return ranked[: count if count <= min(3, len(ranked) // 3) else 0]


def _in_formula(
    data: TrainingData, rows: np.ndarray, targets: Targets, columns: np.ndarray
) -> np.ndarray:
    """The columns of which a numeric target is a weighted sum, or a product of powers."""
    if not targets.is_regression:
        return columns[:0]
    columns = columns[~data.is_category[columns]]
    cells = np.column_stack([data.matrix[np.ix_(rows, columns)], targets.numbers[0]])
    with np.errstate(all="ignore"):
        for values in (cells, np.log(cells)):
            is_known = np.isfinite(values)
            usable = is_known.mean(axis=0) > 0.9
            values = values[is_known[:, usable].all(axis=1)][:, usable]
            if not usable[-1] or len(values) < max(_FEWEST_ROWS, 3 * values.shape[1]):
                continue
            values = np.nan_to_num((values - values.mean(axis=0)) / values.std(axis=0))
            moments = np.einsum("ij,ik->jk", values, values) / len(values)
            factors = np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=1e-10)[0]
            if factors @ moments[:-1, -1] > 1 - 1e-5:
                return columns[usable[:-1]][np.abs(factors) > 0.005]
    return columns[:0]


def _error_alone(data: TrainingData, rows: np.ndarray, targets: Targets, column: int) -> float:
    """Of looking the target up by one column's category, or by its band of values."""
    bins, half = ranks_of(data.columns, column)[rows].astype(np.int64), len(rows) // 2
    if not data.is_category[column] and data.columns.info["n_values"][column] > _BINS:
        is_missing = bins == data.columns.info["n_values"][column]
        n_bins = min(_BINS, half // 4)
        bins = np.searchsorted(np.sort(bins), bins) * n_bins // len(rows)
        bins[is_missing] = n_bins
    else:
        bins = np.unique(bins, return_inverse=True)[1]
    size = int(bins.max()) + 1
    if targets.is_regression:
        known = targets.numbers[0, :half]
        sums = np.bincount(bins[:half], known - known.mean(), size)
        lookup = known.mean() + sums / np.bincount(bins[:half], minlength=size).clip(1)
        return _relative_error(lookup[bins[half:], None], targets)
    cells = bins[:half] * targets.n_slots + targets.labels[0, :half]
    counts = np.bincount(cells, minlength=size * targets.n_slots).reshape(size, -1)
    # The classes' overall shares settle ties, and values that the first half lacks.
    return _relative_error((counts + counts.sum(axis=0) / len(rows))[bins[half:]], targets)


def _learn_from(
    data: TrainingData, rows: np.ndarray, targets: Targets, columns: np.ndarray
) -> tuple[np.ndarray, float]:
    """Every column's importance to a small forest on `columns`, and that forest's error."""
    shares, half = np.zeros(len(data.is_category)), len(rows) // 2
    if not len(columns):
        return shares, 1
    probe = Probe(data.matrix[np.ix_(rows, columns)], targets, seed=0, n_threads=1)
    forest = probe.fit(np.arange(half), tries_all_columns=True)
    shares[columns] = forest.trees.importances()
    return shares, _relative_error(forest.predict(probe.data.matrix[half:]), probe.data.targets)


def _relative_error(predictions: np.ndarray, targets: Targets) -> float:
    """`predictions` are for the last of the rows."""
    if targets.is_regression:
        actual = targets.numbers[0, -len(predictions) :]
        error, baseline = ((predictions[:, 0] - actual) ** 2).mean(), actual.var()
    else:
        actual = targets.labels[0, -len(predictions) :]
        error = np.count_nonzero(predictions.argmax(axis=1) != actual)
        baseline = len(actual) - np.bincount(actual).max()
    return float(error / baseline) if baseline else 1
