from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest

from tests.support.samples import fit, mixed_matrix, training_data
from treefold.core.predict.shap import contributions
from treefold.core.tree.nodes import LEAF, MULTIWAY, SHARED, SUBSET


def expectation(forest, position, row, known):
    """What a subtree says when only the `known` columns of a row may be looked at."""
    operand, child, column, kind, missing = forest.trees.nodes[position].tolist()
    if kind == LEAF:
        entries = slice(*forest.trees.value_start[position : position + 2])
        value = np.zeros(forest.trees.slot_start[-1])
        value[forest.trees.slots[entries]] = forest.trees.votes[entries]
        return value
    value = row[column]
    if not known[column] or (np.isnan(value) and missing == SHARED):
        children = range(child, child + (int(operand) if kind == MULTIWAY else 2))
        values = [expectation(forest, each, row, known) for each in children]
        return np.average(values, axis=0, weights=forest.trees.weight[children].astype(float))
    if np.isnan(value):
        branch = missing
    elif kind == SUBSET:
        branch = int(operand) >> int(value) & 1
    else:
        branch = int(value) if kind == MULTIWAY else int(value > operand)
    return expectation(forest, child + branch, row, known)


def brute_force(forest, players, row):
    n = players.max() + 1
    worth = {
        team: np.mean(
            [expectation(forest, root, row, np.isin(players, team)) for root in forest.trees.roots],
            axis=0,
        )
        for size in range(n + 1)
        for team in combinations(range(n), size)
    }
    values = np.zeros((n, forest.trees.slot_start[-1]))
    for team, value in worth.items():
        for player in set(range(n)) - set(team):
            gain = worth[tuple(sorted((*team, player)))] - value
            values[player] += gain / (n * comb(n - 1, len(team)))
    return worth[()], values


def answers_for(kind, matrix, random):
    signal = np.nansum(matrix * [1, 0.7, 0.05, 1, 0], axis=1) + 2 * (matrix[:, 4] % 2 == 1)
    signal += random.normal(size=len(matrix))
    classes = np.digitize(signal, np.quantile(signal, [0.3, 0.6, 0.8]))
    return {
        "two": classes // 2,
        "four": classes,
        "number": signal,
        "labels": np.column_stack([classes, matrix[:, 1] > 1]),
        "numbers": np.column_stack([signal, random.normal(size=len(matrix))]),
    }[kind]


@pytest.mark.parametrize("players", [[0, 1, 2, 3, 4], [0, 1, 0, 0, 2]])
@pytest.mark.parametrize(
    ("kind", "algorithm", "params"),
    [
        ("two", "cart", {"class_weight": "balanced"}),
        ("four", "cart", {"pruning": "reduced_error"}),
        ("four", "id3", {}),
        ("number", "cart", {"categorical_split": "multiway"}),
        ("numbers", "extra_trees", {"n_estimators": 2, "max_depth": 5}),
        ("labels", "random_forest", {"n_estimators": 2, "max_depth": 5}),
        ("labels", "voting_forest", {"n_estimators": 3, "max_depth": 3}),
        ("four", "cart", {"min_samples_split": 1000}),
    ],
)
def test_contributions_equal_brute_force_shapley_values(kind, algorithm, params, players):
    check_against_brute_force(kind, algorithm, params, np.array(players))


@pytest.mark.parametrize("pruning", [None, "error_based"])
def test_rows_that_c45_shares_get_shapley_values_too(pruning):
    forest = check_against_brute_force("four", "c45", {"pruning": pruning}, np.arange(5))
    assert forest.trees.shares_rows


def check_against_brute_force(kind, algorithm, params, players):
    random = np.random.default_rng(1)
    matrix, is_category = mixed_matrix(random, 120)
    training = training_data(matrix, answers_for(kind, matrix, random), is_category)
    forest = fit(training, algorithm, **params)
    rows = random.permuted(matrix, axis=0)[:40]
    rows[np.arange(5), np.arange(5)] = np.nan
    base, values = contributions(forest, players, rows, not training.targets.is_regression)
    np.testing.assert_allclose(base + values.sum(axis=1), forest.predict(rows), atol=1e-12)
    for row in (0, 1, 2, 3, 4, 39):
        expected_base, expected = brute_force(forest, players, rows[row])
        np.testing.assert_allclose(base, expected_base, atol=1e-12)
        np.testing.assert_allclose(values[row], expected, atol=1e-12)
    return forest


def test_a_tree_over_a_hundred_levels_deep_gets_exact_values():
    """Each level peels off one row by a column of its own, and the last leaf alone is worth 1."""
    depth = 120
    matrix = np.vstack([np.eye(depth), np.zeros((3, depth))])
    forest = fit(training_data(matrix, 1.0 - matrix.sum(axis=1)))
    assert forest.trees.depths[0] == depth
    values = contributions(forest, np.arange(depth), matrix[[-1, 7]], False).values[..., 0]

    shares = [Fraction(depth + 2 - level, depth + 3 - level) for level in range(depth)]
    for row, found in zip(matrix[[-1, 7]], values, strict=True):
        for player in (0, 7, 60, depth - 1):
            by_size = [Fraction(1)]  # The worth of all teams of each size among the others.
            for other in set(range(depth)) - {player}:
                pairs = zip([*by_size, 0], [0, *by_size], strict=True)
                by_size = [out * shares[other] + into * int(row[other] == 0) for out, into in pairs]
            mean = sum(each / comb(depth - 1, size) for size, each in enumerate(by_size)) / depth
            exact = mean * (int(row[player] == 0) - shares[player])
            assert found[player] == pytest.approx(float(exact), rel=1e-11)


def test_neither_threads_nor_other_rows_change_a_rows_values():
    random = np.random.default_rng(2)
    matrix, is_category = mixed_matrix(random, 300)
    training = training_data(matrix, answers_for("four", matrix, random), is_category)
    forest, players = fit(training, "random_forest", n_estimators=20), np.arange(5)
    together = contributions(forest, players, matrix[:70], True, n_threads=3)
    alone = contributions(forest, players, matrix[69:70], True)
    assert np.array_equal(together.values[69:], alone.values)
    assert np.array_equal(together.base, alone.base)
