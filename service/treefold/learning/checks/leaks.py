"""Name the columns behind a score that is too good to be true.

A high score alone proves nothing: some tables are easy. It is suspect where a few columns give the
target away and the others, without them, do not. All is judged on a sample of the training rows,
learning on one half and measuring on the other. Errors are shares of the baseline's.
"""

import numpy as np

from treefold.core.data.ranks import ranks_of
from treefold.core.data.targets import Targets
from treefold.errors import listed
from treefold.learning.algorithms.single_trees import Cart
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.model.model import Model
from treefold.learning.search.job_data import EncodedSplit
from treefold.schemas.common import Notice, TaskType
from treefold.schemas.training import TrainingResult

_SAMPLE, _FEWEST_ROWS, _BINS = 4_000, 40, 64
_MOST_SUSPECTS, _MOST_OTHER_COLUMNS = 6, 50
# What counts as giving the target away. A small table must show it beyond doubt.
_LEAK_ERROR: dict[TaskType, float] = {"classification": 0.15, "regression": 0.03}
_SMALL_TABLE, _LEAK_ERROR_IF_SMALL = 300, 0.01


def find_leaks(
    training: EncodedSplit, model: Model, result: TrainingResult, seed: int
) -> list[Notice]:
    data, shares = training.data, model.ensemble.trees.importances()
    if len(data.matrix) < _FEWEST_ROWS or _remaining_error(result, training=True) > 0.3:
        return []
    ranked = np.argsort(-shares, kind="stable")
    leading = ranked[:_MOST_SUSPECTS][shares[ranked[:_MOST_SUSPECTS]] > 0.005]
    n_rows = len(data.matrix)
    rows = np.random.default_rng(seed).choice(n_rows, min(n_rows, _SAMPLE), replace=False)
    limit = _LEAK_ERROR[result.task] if len(rows) >= _SMALL_TABLE else _LEAK_ERROR_IF_SMALL
    findings: dict[tuple[str, ...], str] = {}
    for output in range(min(data.targets.n_outputs, _MOST_SUSPECTS)):
        targets = _one_target(data.targets.take(rows), output)
        columns = _in_formula(data, rows, targets, leading)
        reason = "The target follows by a formula from"
        if not len(columns):
            errors = np.array([_error_alone(data, rows, targets, each) for each in leading])
            columns, reason = leading[errors <= limit], "The target can all but be read off"
            error = errors.min(initial=1)
            if not len(columns) and (error := _remaining_error(result)) <= limit / 3:
                columns, reason = _dominant(shares, ranked), "Nearly all of the score comes from"
            others = ranked[~np.isin(ranked, columns)][:_MOST_OTHER_COLUMNS]
            if not len(columns) or _error_of_tree(data, rows, targets, others) < max(
                2 * error, _LEAK_ERROR[result.task] * 2 / 3
            ):
                continue
        names = (training.encoder.columns[column].feature.name for column in sorted(columns))
        findings[tuple(dict.fromkeys(names))] = reason
    return [
        Notice(
            code="possible_leak",
            message=f"The score may be too good to be true. {reason} {listed(names)}. Put in "
            "`exclude` any column that is not known at the time of predicting.",
        )
        for names, reason in findings.items()
    ]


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
    return ranked[: count if count <= min(3, len(shares) // 3) else 0]


def _in_formula(
    data: TrainingData, rows: np.ndarray, targets: Targets, columns: np.ndarray
) -> np.ndarray:
    """The columns of which a numeric target is a weighted sum, or a product of powers."""
    if not targets.is_regression:
        return columns[:0]
    # A small term of the formula may be of next to no use to the trees.
    if len(data.is_category) <= min(_MOST_OTHER_COLUMNS, len(rows) // 4):
        columns = np.arange(len(data.is_category))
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


def _error_of_tree(
    data: TrainingData, rows: np.ndarray, targets: Targets, columns: np.ndarray
) -> float:
    if not len(columns):
        return 1
    matrix, half = data.matrix[np.ix_(rows, columns)], len(rows) // 2
    for cells in (matrix[:, place] for place in np.flatnonzero(data.is_category[columns])):
        known = ~np.isnan(cells)  # The sample may lack some codes, and the grower needs them all.
        cells[known] = np.unique(cells[known], return_inverse=True)[1]
    sample = TrainingData.of(matrix, data.is_category[columns], targets, np.ones(len(rows)), 1)
    task: TaskType = "regression" if targets.is_regression else "classification"
    learner = Cart.configure(task, {"min_samples_leaf": 2})
    tree = learner.fit(sample, sample.all_rows[:half], seed=0, n_threads=1)
    return _relative_error(tree.predict(matrix[half:]), targets)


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
