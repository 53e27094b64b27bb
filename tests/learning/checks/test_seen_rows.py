import numpy as np
import pytest

from treefold.learning.checks.seen_rows import TrainingRowHashes, hash_rows, recognise


def draw(seed, n_rows, n_values):
    cells = np.random.default_rng(seed).integers(0, n_values, (n_rows, 4)).astype(float)
    return hash_rows(cells[:, :3], cells[:, 3:])


def known_from(hashes, identities=None):
    return TrainingRowHashes(hashes, np.arange(len(hashes)) % 5 > 0, identities)


def test_hashes_tell_round_numbers_apart_and_forgive_last_digits():
    cells = (np.arange(2**16)[:, None] >> np.arange(16) & 1).astype(float)
    assert len(set(hash_rows(cells[:, 1:], cells[:, :1]))) == len(cells)
    one, other = np.array([[[0.3, 0.0, np.nan]], [[0.1 + 0.2, -0.0, -np.nan]]])
    assert hash_rows(one, one) == hash_rows(other, other)


@pytest.mark.parametrize("n_values", [2, 6])
@pytest.mark.parametrize("n_new", [100, 5000])
def test_new_rows_are_kept_where_equal_rows_are_natural(n_values, n_new):
    found = recognise(known_from(draw(0, 500, n_values)), draw(1, n_new, n_values), None)
    assert not found.is_seen.any()
    assert found.n_alike > 0


@pytest.mark.parametrize("n_values", [2, 6, 1000])
def test_the_old_file_is_found_within_the_new_one_or_shuffled(n_values):
    known = known_from(draw(0, 500, n_values))
    stacked = np.concatenate([draw(1, 300, n_values), known.hashes, known.hashes])
    assert recognise(known, stacked, None).is_seen.tolist() == [False] * 300 + [*known.is_seen] * 2
    assert recognise(known, np.sort(known.hashes), None).is_seen.sum() == 400


def test_an_identifier_tells_equal_rows_apart_unless_it_was_renumbered():
    hashes, numbers = draw(0, 800, 2), np.arange(800, dtype=np.uint64)
    known = known_from(hashes[:500], numbers[:500])
    assert recognise(known, hashes[400:], numbers[400:]).is_seen.sum() == 80
    assert recognise(known, hashes[400:], numbers[:400]).is_seen.sum() == 0
