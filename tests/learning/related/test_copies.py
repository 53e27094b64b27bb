import numpy as np
import pytest

from treefold.learning.related.copies import Copies
from treefold.learning.related.probe import sample_groups


def noisy_copies(n_subjects, n_copies, n_columns):
    """One column is mostly ties, where ranks would magnify the noise; another has gaps."""
    random = np.random.default_rng(0)
    originals = random.normal(size=(n_subjects, n_columns))
    originals[:, 0] = originals[:, 0] > 1
    originals[::7, 1] = np.nan
    subjects = random.permutation(n_subjects * n_copies) % n_subjects
    return originals[subjects] + random.normal(0, 0.01, (len(subjects), n_columns)), subjects


def count_pairs(first, second):
    return len(set(zip(first.tolist(), second.tolist(), strict=True)))


@pytest.mark.parametrize("shape", [(1500, 3, 8), (100, 30, 8), (300, 2, 100)])
def test_near_copies_are_joined_and_strangers_are_not(shape):
    matrix, subjects = noisy_copies(*shape)
    groups = Copies(matrix, seed=0, n_threads=1).groups()
    assert count_pairs(groups, subjects) <= 1.01 * shape[0]
    assert len(np.unique(groups)) >= 0.97 * shape[0]
    assert np.array_equal(groups, Copies(matrix, seed=0, n_threads=2).groups())


def test_a_sample_keeps_copies_together():
    matrix, subjects = noisy_copies(10_000, 2, 8)
    rows, groups = Copies(matrix, seed=0, n_threads=1).sample(3000)
    assert 1400 < len(rows) <= 3000
    assert count_pairs(groups, subjects[rows]) < 0.55 * len(rows)


def test_equal_rows_are_natural_only_where_chance_gives_them():
    random = np.random.default_rng(0)
    coarse, fine = random.integers(6, size=(1000, 3)) * 1.0, random.normal(size=(500, 3))
    assert Copies(coarse, 0, 1).are_natural()
    assert not Copies(np.concatenate([fine, fine]), 0, 1).are_natural()


def test_a_sample_of_groups_keeps_small_ones_whole_and_gives_large_ones_their_share():
    groups = np.concatenate([np.arange(30_000) // 3, 10_000 + np.arange(30_000) // 300])
    drawn = groups[sample_groups(groups, 3000, seed=0)]
    assert len(drawn) == pytest.approx(3000, rel=0.1)
    assert set(np.bincount(drawn[drawn < 10_000])) == {0, 3}
    assert np.mean(drawn < 10_000) == pytest.approx(0.5, abs=0.15)
