import subprocess
import sys

import numpy as np
import pytest

from tests.samples import fit, mixed_matrix, problem_of, recipe_of
from treefold.core import growing, voting
from treefold.core.sampling import population, rows_left_out
from treefold.learning.fitting import fit_forest


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 3000)
    answers = np.digitize(np.nan_to_num(matrix[:, 0]) + random.normal(size=3000), [-0.5, 0.5])
    return problem_of(matrix, answers, is_category)


@pytest.mark.parametrize("algorithm", ["random_forest", "extra_trees", "voting_forest"])
def test_thread_count_changes_nothing(problem, algorithm):
    one, many = (fit(problem, algorithm, n_threads, n_estimators=20) for n_threads in (1, 5))
    assert one.nodes.tobytes() == many.nodes.tobytes()
    assert (one.predict(problem.matrix) == many.predict(problem.matrix, n_threads=3)).all()


def test_a_row_gets_the_same_answer_alone_as_in_a_batch(problem):
    forest = fit(problem, "random_forest", n_estimators=20)
    alone = [forest.predict(row[None])[0] for row in problem.matrix[:50]]
    assert (forest.predict(problem.matrix)[:50] == alone).all()


@pytest.mark.parametrize("algorithm", ["random_forest", "extra_trees"])
@pytest.mark.parametrize("n_levels", [5, 31, 32, 40])
def test_a_large_batch_is_coded_without_changing_an_answer(algorithm, n_levels):
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 20_000)
    matrix[:, 4] = np.where(np.isnan(matrix[:, 4]), np.nan, np.arange(20_000) % n_levels)
    answers = np.sin(np.nan_to_num(matrix, nan=9)).sum(axis=1)
    problem = problem_of(matrix[:1000], answers[:1000], is_category)
    forest = fit(problem, algorithm, n_estimators=8)
    on_the_line = forest.nodes["operand"][
        (forest.nodes["column"] == 0) & (forest.nodes["kind"] == 1)
    ]
    matrix[: len(on_the_line), 0] = on_the_line
    plain = np.concatenate([forest.predict(part) for part in np.split(matrix, 50)])
    assert "_coding" not in vars(forest)
    assert (forest.predict(matrix, n_threads=2) == plain).all()
    assert (vars(forest)["_coding"] is None) == (n_levels == 32)


def test_float32_rows_are_compared_in_float64(problem):
    forest, narrow = fit(problem, "extra_trees", n_estimators=5), problem.matrix.astype(np.float32)
    assert (forest.predict(narrow) == forest.predict(narrow.astype(np.float64))).all()


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_forest_averages_its_members(problem, voting):
    params = {"n_estimators": 7, "max_depth": 3}
    soft = recipe_of(problem, "random_forest", **params)
    trees = (fit_forest(problem, soft, problem.all_rows, 0, 1, range(n, n + 1)) for n in range(7))
    members = np.array([tree.predict(problem.matrix) for tree in trees])
    if voting == "hard":
        members = np.eye(3)[members.argmax(axis=2)]
    forest = fit(problem, "random_forest", voting=voting, **params)
    assert forest.predict(problem.matrix) == pytest.approx(members.mean(axis=0))


def test_sampling_without_replacement_draws_exactly_that_many():
    source = population(np.arange(500), np.ones(500), n_draws=100)
    left_out = [rows_left_out(source, seed) for seed in range(4000)]
    assert {len(rows) for rows in left_out} == {400}
    assert np.bincount(np.concatenate(left_out)) / 4000 == pytest.approx(0.8, abs=0.03)


def test_weights_set_the_odds_of_a_bootstrap_draw():
    source = population(np.arange(3), np.array([1.0, 0.0, 3.0]), n_draws=1, bootstrap=True)
    left_out = np.concatenate([rows_left_out(source, seed) for seed in range(2000)])
    assert np.bincount(left_out) / 2000 == pytest.approx([0.75, 0, 0.25], abs=0.03)


def test_varied_inputs_compile_nothing_more(problem):
    kernels = (growing._grow, voting.vote)
    before = [len(kernel.signatures) for kernel in kernels]
    frozen = np.asfortranarray(problem.matrix[:, :3])
    frozen.flags.writeable = False
    fit(problem_of(frozen, problem.matrix[:, 1] > 1), max_depth=2).predict(frozen)
    fit(problem_of(frozen, np.arange(3000.0)), "extra_trees", n_estimators=2).predict(frozen[:1])
    assert [len(kernel.signatures) for kernel in kernels] == before


def test_a_second_process_finds_the_kernels_compiled():
    script = (
        "from treefold.learning.warming import warm_training; warm_training();"
        "from treefold.core.growing import _grow as kernel;"
        "assert kernel.stats.cache_hits and not kernel.stats.cache_misses"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
