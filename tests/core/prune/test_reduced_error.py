from dataclasses import replace

import numpy as np
import pytest

from tests.support.samples import fit, mixed_matrix, training_data
from treefold.core.prune.reduced_error import ValidationRows


def test_a_split_that_validation_does_not_support_goes_and_leaves_are_relabelled():
    matrix = np.arange(8.0)[:, None]
    training = training_data(matrix, np.array([0, 0, 0, 0, 1, 1, 1, 0]))
    checks = training_data(np.array([[1.0], [5], [7], [7]]), np.array([0, 1, 1, 1]))
    validation = ValidationRows(checks.matrix, checks.targets, checks.weights)
    forest = fit(replace(training, validation=validation), pruning="reduced_error")
    assert forest.trees.nodes["operand"].tolist() == [3.5, np.inf, np.inf]
    assert forest.predict(matrix[7:])[0] == pytest.approx([1 / 7, 6 / 7])


def test_a_leaf_keeps_a_mean_of_zero():
    matrix = np.arange(40.0)[:, None] % 2
    tree = fit(training_data(matrix, matrix[:, 0] * 2.5), pruning="reduced_error")
    assert tree.trees.values.tolist() == [0, 2.5]


@pytest.mark.parametrize(
    ("algorithm", "numbers"), [("cart", True), ("cart", False), ("id3", False)]
)
def test_pruning_on_a_share_of_the_rows_shrinks_the_tree_and_its_error(algorithm, numbers):
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 4000)
    answers = (matrix[:, 0] > 0) + random.normal(0, 0.6, 4000)
    answers = answers if numbers else (answers > 0.5).astype(int)
    training = training_data(matrix[:2000], answers[:2000], is_category)
    grown, pruned = (
        fit(training, algorithm, pruning=pruning) for pruning in (None, "reduced_error")
    )
    errors = [
        np.mean((each.predict(matrix[2000:])[:, -1] - answers[2000:]) ** 2)
        for each in (grown, pruned)
    ]
    assert pruned.trees.n_leaves < grown.trees.n_leaves / 2
    assert errors[1] < 0.8 * errors[0]
