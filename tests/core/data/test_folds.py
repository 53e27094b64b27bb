import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from treefold.core.data.folds import assign_folds, folds_from, hold_out


@given(n_rows=st.integers(10, 200), n_folds=st.integers(2, 10), stratified=st.booleans())
def test_every_row_is_in_exactly_one_test_fold(n_rows, n_folds, stratified):
    classes = np.random.default_rng(n_rows).integers(0, 3, n_rows) if stratified else None
    folds = folds_from(assign_folds(n_rows, n_folds, 0, classes))
    assert len(folds) == n_folds
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n_rows))
    assert all(sorted([*fold.train, *fold.test]) == list(range(n_rows)) for fold in folds)
    assert np.ptp([len(fold.test) for fold in folds]) <= 1
    if stratified:
        counts = [np.bincount(classes[fold.test], minlength=3) for fold in folds]
        assert np.ptp(counts, axis=0).max() <= 1


def test_the_holdout_keeps_class_shares_and_leaves_each_class_a_training_row():
    classes = np.repeat([0, 1, 2, 3], [2, 1, 97, 900])
    fold = hold_out(1000, 0.2, 0, classes)
    assert np.bincount(classes[fold.test]).tolist() == [0, 0, 19, 180]
