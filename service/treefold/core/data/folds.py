"""Manual folds. Rows are given and returned as positions counted from 0."""

from typing import NamedTuple

import numpy as np

# Up to this many groups are placed one by one. More even out by themselves when dealt like cards.
_MOST_GROUPS_BALANCED = 1_000


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def shuffled(n_rows: int, seed: int) -> np.ndarray:
    # NumPy promises that RandomState's stream never changes, and makes no such promise of Generator.
    return np.random.RandomState(seed).permutation(n_rows)


def sample_of(n_rows: int, most: int, seed: int = 0) -> np.ndarray:
    """All rows, or a seeded `most` of them; ascending."""
    return np.arange(n_rows) if n_rows <= most else np.sort(shuffled(n_rows, seed)[:most])


def _stratified_order(n_rows: int, seed: int, classes: np.ndarray | None) -> np.ndarray:
    order = shuffled(n_rows, seed)
    if classes is None:
        return order
    # NumPy sorts 16-bit numbers by radix, several times faster.
    return order[np.argsort(classes.astype(np.uint16)[order], kind="stable")]


def assign_folds(
    n_rows: int, n_folds: int, seed: int, classes: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold. Dealt like cards, class by class, so sizes differ by one at most."""
    fold_of_row = np.empty(n_rows, np.int64)
    fold_of_row[_stratified_order(n_rows, seed, classes)] = np.arange(n_rows) % n_folds
    return fold_of_row


def folds_from(fold_of_row: np.ndarray) -> list[Fold]:
    """One fold for each distinct number: every row is in exactly one test fold."""
    return [
        Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in np.unique(fold_of_row)
    ]


def hold_out(n_rows: int, fraction: float, seed: int, classes: np.ndarray | None = None) -> Fold:
    """Hold out evenly spaced rows of the dealing order, which keeps each class's share."""
    n_test = min(max(round(n_rows * fraction), 1), n_rows - 1)
    picks = ((np.arange(n_test) + 0.5) * n_rows / n_test).astype(np.int64)
    is_test = np.zeros(n_rows, np.bool_)
    is_test[_stratified_order(n_rows, seed, classes)[picks]] = True
    if classes is not None:  # A class needs a training row more than it needs a test row.
        is_test &= np.bincount(classes[~is_test], minlength=classes.max() + 1)[classes] > 0
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def _strata_of_groups(groups: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """A group counts as the rarest class that it holds."""
    if classes is None:
        return np.zeros(groups.max() + 1, np.int64)
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    strata = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(strata, groups, rarity[classes])
    return strata


def assign_group_folds(
    groups: np.ndarray, n_folds: int, seed: int, classes: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, with every group whole. Groups are numbered from 0 with none left out."""
    sizes = np.bincount(groups)
    # Large groups go first, while small ones can still even things out. The jitter varies repeats.
    order = np.argsort(-sizes * np.random.RandomState(seed).uniform(1, 2, len(sizes)))
    fold_of_group = np.empty(len(sizes), np.int64)
    if len(sizes) > _MOST_GROUPS_BALANCED:
        order = order[np.argsort(_strata_of_groups(groups, classes)[order], kind="stable")]
        fold_of_group[order] = np.arange(len(sizes)) % n_folds
        return fold_of_group[groups]
    labels = np.zeros_like(groups) if classes is None else classes
    shares = np.zeros((len(sizes), labels.max() + 1))
    np.add.at(shares, (groups, labels), 1 / np.bincount(labels)[labels])
    loads, fold_sizes = np.zeros((n_folds, shares.shape[1])), np.zeros(n_folds)
    for group in order:
        crowding = (loads * shares[group]).sum(axis=1)
        fold = fold_of_group[group] = np.lexsort((fold_sizes, crowding))[0]
        loads[fold] += shares[group]
        fold_sizes[fold] += sizes[group]
    return fold_of_group[groups]


def hold_out_groups(
    groups: np.ndarray, fraction: float, seed: int, classes: np.ndarray | None = None
) -> Fold:
    """Hold out whole groups, about `fraction` of each class's rows. It takes two groups or more."""
    sizes, strata = np.bincount(groups), _strata_of_groups(groups, classes)
    order = _stratified_order(len(sizes), seed, strata)
    totals = np.bincount(strata, sizes)
    before_stratum = (np.cumsum(totals) - totals)[strata[order]]
    middles = np.cumsum(sizes[order]) - sizes[order] / 2 - before_stratum
    is_test = np.zeros(len(sizes), np.bool_)
    is_test[order] = middles < fraction * totals[strata[order]]
    if is_test.all() or not is_test.any():
        is_test[order[-1]] ^= True
    return Fold(np.flatnonzero(~is_test[groups]), np.flatnonzero(is_test[groups]))


def split_in_time(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's period, with cuts near the given shares of the rows and never within one time.

    Times are numbered from 0 with none left out, and there are more of them than cuts.
    """
    sizes = np.bincount(times)
    cuts = np.searchsorted(np.cumsum(sizes) - sizes / 2, shares * len(times))
    steps = np.arange(len(cuts))
    cuts = np.maximum.accumulate(cuts - steps).clip(1, len(sizes) - len(cuts)) + steps
    return np.searchsorted(cuts, times, side="right")


def folds_in_time(times: np.ndarray, n_folds: int) -> list[Fold]:
    """Each fold tests on one period, and trains on all that came before it."""
    periods = split_in_time(times, np.arange(1, n_folds + 1) / (n_folds + 1))
    return [
        Fold(np.flatnonzero(periods < period), np.flatnonzero(periods == period))
        for period in range(1, n_folds + 1)
    ]
