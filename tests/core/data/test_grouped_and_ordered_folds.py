import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from treefold.core.data.folds import assign_group_folds, folds_in_time, hold_out_groups


def uneven_marks(seed, n_marks):
    random = np.random.default_rng(seed)
    return random.permutation(np.repeat(np.arange(n_marks), random.zipf(2, n_marks).clip(max=500)))


@given(seed=st.integers(0, 999), n_groups=st.sampled_from([5, 6, 40, 1500]), by_class=st.booleans())
def test_groups_stay_whole_and_no_part_is_empty(seed, n_groups, by_class):
    groups = uneven_marks(seed, n_groups)
    classes = np.random.default_rng(seed).integers(0, 3, len(groups)) if by_class else None
    folds = assign_group_folds(groups, 5, seed, classes)
    assert len(set(folds)) == 5
    assert len(set(zip(groups, folds, strict=True))) == n_groups
    for fraction in (0.01, 0.2, 0.99):
        train, test = hold_out_groups(groups, fraction, seed, classes)
        assert min(len(train), len(test)) > 0
        assert set(groups[train]).isdisjoint(groups[test])


def test_stratified_groups_spread_a_rare_class():
    for n_groups in (100, 2000):
        groups = np.repeat(np.arange(n_groups), 3)
        classes = (groups < 5).astype(int)
        assert np.bincount(assign_group_folds(groups, 5, 0, classes), classes).tolist() == [3] * 5
        assert classes[hold_out_groups(groups, 0.2, 0, classes).test].sum() == 3


@given(seed=st.integers(0, 999), n_times=st.sampled_from([6, 7, 100]))
def test_folds_in_time_test_on_later_times_only(seed, n_times):
    times = uneven_marks(seed, n_times)
    folds = folds_in_time(times, 5)
    assert all(times[fold.train].max() < times[fold.test].min() for fold in folds)
    assert len(folds[-1].train) + len(folds[-1].test) == len(times)
