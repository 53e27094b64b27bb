import subprocess
import sys

import numpy as np
import pytest

from tests.support.samples import fit, learner_of, mixed_matrix, training_data
from treefold.core.data.samples import population, rows_left_out
from treefold.core.grow import grower
from treefold.core.predict import sum_leaves
from treefold.core.predict.rank_coded import code_nodes
from treefold.core.predict.sum_coded import FEW_ROWS


@pytest.fixture
def training():
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 3000)
    answers = np.digitize(np.nan_to_num(matrix[:, 0]) + random.normal(size=3000), [-0.5, 0.5])
    return training_data(matrix, answers, is_category)


@pytest.mark.parametrize("algorithm", ["random_forest", "extra_trees", "voting_forest"])
def test_thread_count_changes_nothing(training, algorithm):
    one, many = (fit(training, algorithm, n_threads, n_estimators=20) for n_threads in (1, 5))
    assert one.trees.nodes.tobytes() == many.trees.nodes.tobytes()
    assert (one.predict(training.matrix) == many.predict(training.matrix, n_threads=3)).all()


def test_a_row_gets_the_same_answer_alone_as_in_a_batch(training):
    forest = fit(training, "random_forest", n_estimators=20)
    alone = [forest.predict(row[None])[0] for row in training.matrix[:50]]
    assert (forest.predict(training.matrix)[:50] == alone).all()


@pytest.mark.parametrize("algorithm", ["random_forest", "extra_trees"])
@pytest.mark.parametrize("n_levels", [5, 31, 32, 40])
def test_a_large_batch_is_coded_without_changing_an_answer(algorithm, n_levels):
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 20_000)
    matrix[:, 4] = np.where(np.isnan(matrix[:, 4]), np.nan, np.arange(20_000) % n_levels)
    answers = np.sin(np.nan_to_num(matrix, nan=9)).sum(axis=1)
    training = training_data(matrix[:1000], answers[:1000], is_category)
    forest = fit(training, algorithm, n_estimators=8)
    on_the_line = forest.trees.nodes["operand"][
        (forest.trees.nodes["column"] == 0) & (forest.trees.nodes["kind"] == 1)
    ]
    matrix[: len(on_the_line), 0] = on_the_line
    plain = np.concatenate([forest.predict(part) for part in np.split(matrix, 50)])
    assert forest.predictor.coding is None
    assert (forest.predict(matrix, n_threads=2) == plain).all()
    assert (forest.predictor.coding is None) == (n_levels == 32)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("random_forest", {"n_estimators": 45, "max_depth": 7}),
        ("voting_forest", {"n_estimators": 140, "max_depth": 5}),
        ("gradient_boosting", {"n_estimators": 45, "max_leaf_nodes": 65, "min_samples_leaf": 5}),
    ],
)
def test_a_few_rows_are_coded_in_time_without_changing_an_answer(training, algorithm, params):
    ensemble, rows = fit(training, algorithm, **params), training.matrix[:500]
    together = np.concatenate([ensemble.predict(part) for part in np.split(rows, 5)])
    assert ensemble.predictor.coding is None
    for size in (1, 3, 9, FEW_ROWS, 1):
        parts = np.split(rows, range(size, len(rows), size))
        assert (np.concatenate([ensemble.predict(part) for part in parts]) == together).all()
        assert ensemble.predictor.coding is not None


@pytest.mark.parametrize("max_depth", [4, None])
def test_complete_numbers_are_coded_without_changing_an_answer(max_depth):
    """They take a shorter step. Shallow trees have several values in a leaf, and deep ones one."""
    matrix = np.random.default_rng(0).normal(size=(4003, 3)).round(1)
    training = training_data(matrix[:1000], np.arange(1000) % 3, np.zeros(3, np.bool_))
    forest = fit(training, "random_forest", n_estimators=5, max_depth=max_depth)
    plain = np.concatenate([forest.predict(part) for part in np.array_split(matrix, 10)])
    assert (forest.predict(matrix, n_threads=2) == plain).all()
    assert forest.predictor.coding is not None


def test_a_32nd_category_that_no_subset_holds_keeps_its_branch_when_coded():
    codes = np.append(np.arange(310) % 31, np.full(3000, 31))[:, None] * 1.0
    training = training_data(codes, codes[:, 0] == 30, np.ones(1, np.bool_))
    forest = fit(training, "random_forest", n_estimators=5, max_depth=1)
    plain = forest.predict(codes[[30, -1]])
    coding = code_nodes(forest.trees, 1)
    forest.predictor.coding, forest.predictor._has_tried_coding = coding, True
    assert coding and (forest.predict(codes)[[30, -1]] == plain).all()


def test_a_tree_too_broad_to_be_coded_is_walked_as_it_is():
    random = np.random.default_rng(0)
    matrix = random.permutation(1 << 18)[:, None] * 1.0
    tree = fit(training_data(matrix, matrix[:, 0].copy()), "cart")
    assert (tree.predict(np.tile(matrix, (5, 1)))[: len(matrix)] == matrix).all()
    assert tree.predictor._has_tried_coding and tree.predictor.coding is None


def test_float32_rows_are_compared_in_float64(training):
    forest, narrow = (
        fit(training, "extra_trees", n_estimators=5),
        training.matrix.astype(np.float32),
    )
    assert (forest.predict(narrow) == forest.predict(narrow.astype(np.float64))).all()


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_forest_averages_its_members(training, voting):
    params = {"n_estimators": 7, "max_depth": 3}
    soft = learner_of(training, "random_forest", **params)
    trees = (soft.fit(training, training.all_rows, 0, 1, range(n, n + 1)) for n in range(7))
    members = np.array([tree.predict(training.matrix) for tree in trees])
    if voting == "hard":
        members = np.eye(3)[members.argmax(axis=2)]
    forest = fit(training, "random_forest", voting=voting, **params)
    assert forest.predict(training.matrix) == pytest.approx(members.mean(axis=0))


def test_sampling_without_replacement_draws_exactly_that_many():
    source = population(np.arange(500), np.ones(500), n_draws=100)
    left_out = [rows_left_out(source, seed) for seed in range(4000)]
    assert {len(rows) for rows in left_out} == {400}
    assert np.bincount(np.concatenate(left_out)) / 4000 == pytest.approx(0.8, abs=0.03)


def test_weights_set_the_odds_of_a_bootstrap_draw():
    source = population(np.arange(3), np.array([1.0, 0.0, 3.0]), n_draws=1, bootstrap=True)
    left_out = np.concatenate([rows_left_out(source, seed) for seed in range(2000)])
    assert np.bincount(left_out) / 2000 == pytest.approx([0.75, 0, 0.25], abs=0.03)


def test_varied_inputs_compile_nothing_more(training):
    kernels = (grower._grow, sum_leaves.sum_leaves)
    before = [len(kernel.signatures) for kernel in kernels]
    frozen = np.asfortranarray(training.matrix[:, :3])
    frozen.flags.writeable = False
    fit(training_data(frozen, training.matrix[:, 1] > 1), max_depth=2).predict(frozen)
    fit(training_data(frozen, np.arange(3000.0)), "extra_trees", n_estimators=2).predict(frozen[:1])
    assert [len(kernel.signatures) for kernel in kernels] == before


def test_a_second_process_finds_the_kernels_compiled():
    script = (
        "from treefold.learning.algorithms.warm_up import warm_up_training; warm_up_training();"
        "from treefold.core.grow.grower import _grow as kernel;"
        "assert kernel.stats.cache_hits and not kernel.stats.cache_misses"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
