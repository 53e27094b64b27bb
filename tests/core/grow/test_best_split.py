"""The grower against exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.samples import fit, mixed_matrix, training_data
from treefold.core.grow.scratch import MAX_ROWS_IN_LANES
from treefold.core.jit.simd_lanes import LANES
from treefold.core.tree.nodes import LEAF, SUBSET


def impurity(answers, weights, criterion):
    """Times the weight, and averaged over the targets."""
    total = 0.0
    for target in np.atleast_2d(answers.T):
        if criterion == "squared_error":
            centred = target - target[0]
            total += weights @ (centred - np.average(centred, weights=weights)) ** 2
        else:
            sums = np.bincount(target, weights)
            shares = sums[sums > 0] / weights.sum()
            each = 1 - shares if criterion == "gini" else -np.log2(shares)
            total += weights.sum() * shares @ each
    return total / np.atleast_2d(answers.T).shape[0]


def every_split(matrix, is_category):
    for cells, as_category in zip(matrix.T, is_category, strict=True):
        values, missing = np.unique(cells[~np.isnan(cells)]), np.isnan(cells)
        if as_category:
            sizes = range(1, len(values) + 1)
            sides = [np.isin(cells, some) for n in sizes for some in combinations(values, n)]
        else:
            sides = [cells <= value for value in values]
        for side in sides:
            yield side
            yield side | missing


def goes_right(node, matrix):
    cells = matrix[:, node["column"]]
    if node["kind"] == SUBSET:
        known = (int(node["operand"]) >> np.nan_to_num(cells).astype(int)) & 1
    else:
        known = cells > node["operand"]
    return np.where(np.isnan(cells), node["missing"], known).astype(bool)


@given(
    seed=st.integers(0, 2**31),
    n_rows=st.sampled_from([3, 12, 60, 300]),
    n_classes=st.sampled_from([2, 4]),
    n_outputs=st.sampled_from([1, 1, 2]),
    min_leaf=st.sampled_from([1, 1, 4]),
    weighted=st.booleans(),
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "near 1e9"])
def test_every_split_is_the_best_there_is(
    criterion, seed, n_rows, n_classes, n_outputs, min_leaf, weighted
):
    random = np.random.default_rng(seed)
    matrix, is_category = mixed_matrix(random, n_rows)
    answers = random.integers(0, n_classes, (n_rows, n_outputs))
    answers[np.nan_to_num(matrix[:, seed % 5]) > 0.5, 0] *= random.integers(0, 2)
    if criterion in ("squared_error", "near 1e9"):
        answers = answers + random.normal(size=answers.shape) + 1e9 * (criterion == "near 1e9")
        criterion, n_classes = "squared_error", 2
    # Subsets are exact for two classes or one number, without a minimum leaf size.
    is_category &= n_classes == 2 and n_outputs == 1 and min_leaf == 1
    weights = random.uniform(0.1, 3, n_rows) if weighted else np.ones(n_rows)
    training = training_data(matrix, answers, is_category, weights)
    nodes = fit(training, criterion=criterion, min_samples_leaf=min_leaf, max_depth=2).trees.nodes

    pending = [(0, np.arange(n_rows), 0)]
    while pending:
        position, rows, depth = pending.pop()

        def after(side, rows=rows):
            return sum(
                impurity(answers[r], weights[r], criterion) for r in (rows[side], rows[~side])
            )

        sides = every_split(matrix[rows], is_category)
        options = [after(side) for side in sides if min(side.sum(), (~side).sum()) >= min_leaf]
        if nodes[position]["kind"] == LEAF:
            assert not options or impurity(answers[rows], weights[rows], criterion) < 1e-12
            continue
        right = goes_right(nodes[position], matrix[rows])
        assert min(right.sum(), (~right).sum()) >= min_leaf
        assert after(right) == pytest.approx(min(options), rel=1e-8, abs=1e-8)
        if depth == 0:
            child = nodes[position]["child"]
            pending += [(child, rows[~right], 1), (child + 1, rows[right], 1)]


def test_a_small_node_of_any_size_finds_a_clean_cut_in_any_lane():
    random = np.random.default_rng(0)
    for n_rows in range(2, MAX_ROWS_IN_LANES + 2):
        for column in range(LANES + 1):
            matrix = np.zeros((n_rows, LANES + 1))
            matrix[:, column], cut = random.permutation(n_rows), random.integers(1, n_rows)
            answers = (matrix[:, column] >= cut).astype(int)
            root, *leaves = fit(training_data(matrix, answers)).trees.nodes
            assert (root["column"], root["operand"], len(leaves)) == (column, cut - 0.5, 2)


def test_adjacent_floats_are_told_apart():
    low = np.nextafter(1.0, 2)
    matrix = np.array([[low], [np.nextafter(low, 2)], [-1e308], [1e308]])
    answers = np.array([0, 1, 1, 0])
    assert (fit(training_data(matrix, answers)).predict(matrix).argmax(axis=1) == answers).all()


@pytest.mark.parametrize(
    ("algorithm", "n_levels"),
    [
        ("cart", 3),
        ("cart", 32),
        ("cart", 33),
        ("cart", 300),
        ("extra_trees", 3),
        ("extra_trees", 32),
    ],
)
def test_walk_agrees_with_growth_on_categories_and_missing_values(algorithm, n_levels):
    random = np.random.default_rng(0)
    codes = np.arange(5 * (n_levels + 1)) % (n_levels + 1)
    matrix = np.where(codes == n_levels, np.nan, codes)[:, None]
    answers = random.normal(size=n_levels + 1)[codes]
    forest = fit(training_data(matrix, answers, np.array([True])), algorithm)
    assert forest.predict(matrix)[:, 0] == pytest.approx(answers)


def test_a_tree_deeper_than_its_first_stacks_is_grown_whole():
    matrix = np.arange(3000.0)[::-1, None]
    answers = np.arange(3000) % 2
    forest = fit(training_data(matrix, answers, weights=1.005 ** np.arange(3000)))
    assert forest.trees.depths[0] > 2000
    assert (forest.predict(matrix).argmax(axis=1) == answers).all()


def test_columns_of_every_rank_width_are_split_exactly():
    random = np.random.default_rng(0)
    for n_values in (200, 5_000, 70_000):
        cells = random.permutation(n_values) * 1.0
        forest = fit(training_data(cells[:, None], (cells > n_values - 7).astype(int)))
        assert forest.trees.nodes["operand"].tolist() == [n_values - 6.5, np.inf, np.inf]
