import numpy as np
import pytest

from treefold.learning.checks.drift import BinnedColumn, Bins, _bin_columns

KINDS = [("income", False), ("floor", False), ("town", True), ("empty", False)]


def sample(n_rows, seed):
    random = np.random.default_rng(seed)
    columns = [
        random.lognormal(10, 0.55, n_rows),
        random.integers(0, 4, n_rows),
        random.zipf(1.3, n_rows) % 60,
        np.full(n_rows, np.nan),
    ]
    return np.where(random.random((n_rows, 4)) < 0.02, np.nan, np.column_stack(columns))


def count_slowly(column: BinnedColumn, values):
    counts = [0] * (len(column.edges) + 3)
    for value in values:
        fits = [value == edge if column.is_category else value <= edge for edge in column.edges]
        counts[-2 if np.isnan(value) else [*fits, True].index(True)] += 1
    return counts


@pytest.mark.parametrize("n_training_rows", [3, 500])
def test_counts_match_a_plain_loop(n_training_rows):
    columns, rows = _bin_columns(KINDS, sample(n_training_rows, 0)), sample(17_000, 1)
    rows[:5, 3] = 1
    expected = [n for each in zip(columns, rows.T, strict=True) for n in count_slowly(*each)]
    assert Bins(columns).count(rows).tolist() == expected


@pytest.mark.parametrize(("factor", "level"), [(1, "none"), (0.8, "moderate"), (0.5, "major")])
def test_a_fall_in_every_income(factor, level):
    bins, rows = Bins(_bin_columns(KINDS, sample(5000, 0))), sample(2000, 1)
    rows[:, 0] *= factor
    levels = {each.feature: (each.level, each.drifted) for each in bins.compare(bins.count(rows))}
    assert levels.pop("income") == (level, level != "none")
    assert set(levels.values()) == {("none", False)}


def test_few_rows_of_the_same_kind_are_not_drift():
    bins = Bins(_bin_columns(KINDS, sample(400, 0)))
    for seed, n_rows in enumerate([1, 2, 5, 20, 100, 400] * 20, 1):
        assert not any(each.drifted for each in bins.compare(bins.count(sample(n_rows, seed))))
