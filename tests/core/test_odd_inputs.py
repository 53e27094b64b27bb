"""Seeded odd tables and parameters. CI also runs this with numba's bounds checks turned on."""

import os
from dataclasses import replace

import numpy as np
import pytest

from treefold.core.data.targets import class_targets, number_targets
from treefold.core.grow.params import UNLIMITED
from treefold.core.predict.walk import find_leaves, walk_inputs
from treefold.core.prune.truncate import truncate
from treefold.core.tree.nodes import LEAF, copy_tree
from treefold.core.tree.pack import pack
from treefold.core.tree.sort_into_leaves import LeafFinder
from treefold.learning.algorithms.registry import ALGORITHMS, make_learner
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.fit import Growth, grow_trees
from treefold.learning.algorithms.tree_fitting.learner import limits_of

N_CASES = int(os.environ.get("TEST_ODD_CASES", "60"))
EXACT = ("cart", "id3", "c45", "random_forest", "extra_trees", "voting_forest")
CHOICES = {
    "max_depth": [1, 3, 8],
    "min_samples_split": [1, 5, 1.0],
    "min_samples_leaf": [1, 2, 7, 0.5],
    "min_weight_fraction_leaf": [0.01, 0.5],
    "max_leaf_nodes": [2, 5, 70],
    "min_impurity_decrease": [1e-3],
    "ccp_alpha": [1e-3, 0.1],
    "max_features": [1, 0.5, 1000],
    "max_samples": [1, 0.3, 1000],
    "bootstrap": [True, False],
    "categorical_split": ["multiway"],
    "pruning": [None, "reduced_error"],
    "validation_fraction": [0.01, 0.99],
    "confidence": [1e-9, 0.5],
    "subtree_raising": [False],
}


def pick(random, options):
    return options[random.integers(len(options))]


def odd_column(random, n_rows):
    is_category = random.random() < 0.4
    if is_category:
        cells = random.integers(pick(random, [1, 2, 32, 33, 64, 65, 400]), size=n_rows) * 1.0
    else:
        cells = random.normal(size=n_rows).round(pick(random, [0, 1, 9]))
        cells *= random.random(n_rows) < pick(random, [0, 0.08, 1, 1])
        cells = pick(random, [cells, abs(cells), cells * 1e300, cells * 1e-300, cells + 1e9])
    cells[random.random(n_rows) < pick(random, [0, 0, 0, 0.03, 0.6, 1])] = np.nan
    if is_category:
        known = ~np.isnan(cells)
        cells[known] = np.unique(cells[known], return_inverse=True)[1]
    return cells, is_category


def odd_weights(random, n_rows):
    weights = pick(
        random,
        [
            np.ones(n_rows),
            np.ones(n_rows),
            random.integers(3, size=n_rows) * 1.0,
            random.random(n_rows),
            10 ** random.uniform(-20, 0, n_rows),
            10 ** random.uniform(-300, 0, n_rows),
        ],
    )
    weights[0] = 1
    return weights * pick(random, [1, 1, 1, 1e-300, 1e300])


def odd_case(seed, choices=CHOICES, algorithms=EXACT, **fixed):
    random = np.random.default_rng(seed)
    n_rows = pick(random, [1, 2, 3, 5, 17, 70, 300, 300, 1000, 5000 if seed % 5 == 0 else 33])
    n_columns = pick(random, [1, 2, 6, 6, 140 if n_rows < 100 else 20])
    cells, is_category = zip(*(odd_column(random, n_rows) for _ in range(n_columns)), strict=True)
    algorithm = pick(random, algorithms)
    n_outputs = 1 if algorithm == "c45" else pick(random, [1, 1, 1, 2, 20])
    given = {
        name: pick(random, options)
        for name, options in choices.items()
        if name in ALGORITHMS[algorithm].accepted and random.random() < 0.2
    }
    if not ALGORITHMS[algorithm].is_single_tree:
        given["n_estimators"] = 2
    if algorithm not in ("id3", "c45") and random.random() < 0.4:
        numbers = random.normal(size=(n_outputs, n_rows)).round(pick(random, [0, 9]))
        scale, offset = pick(random, [(1, 0), (1, 1e9), (1e-90, 0), (1e90, 0)])
        task, targets = "regression", number_targets(numbers * scale + offset)
    else:
        n_classes = pick(random, [1, 2, 2, 3, 300])
        classes = random.integers(n_classes, size=(n_outputs, n_rows))
        task, targets = "classification", class_targets(classes, [n_classes] * n_outputs)
        if "criterion" in ALGORITHMS[algorithm].accepted:
            given["criterion"] = pick(random, ["gini", "entropy"])
        if choices and n_outputs == 1 and random.random() < 0.2:
            given["class_weight"] = "balanced"
    weights = odd_weights(random, n_rows) if choices else np.ones(n_rows)
    training = TrainingData.of(np.column_stack(cells), np.array(is_category), targets, weights, 1)
    rows = training.all_rows
    if random.random() < 0.3:
        rows = rows[: (n_rows + 1) // 2]
    learner = make_learner(algorithm, task, given | fixed)
    return training.known_from(rows), learner, rows


def grow_first(training, learner, limits, rows):
    [tree] = grow_trees(learner, Growth(training, rows, 0), limits, range(1), copy_tree)
    return tree


def whole(training, tree, leaf_map):
    return pack([(tree, leaf_map)], 1, training.targets.slot_start, training.is_category, False)


@pytest.mark.parametrize("seed", range(N_CASES))
def test_predictions_are_sound_and_limits_hold(seed):
    training, learner, rows = odd_case(seed)
    targets, given = training.targets, learner.parameters
    forest = learner.fit(training, rows, seed, 1)
    missing = np.full((1, len(training.is_category)), np.nan)
    predicted = forest.predict(np.vstack([training.matrix, missing]))
    if not learner.is_single_tree and len(rows) == len(training.matrix):
        predicted = np.vstack([predicted, learner.predict_out_of_bag(training, forest, seed, 1)[1]])
    if targets.is_regression:
        slack = 1e-9 * abs(targets.numbers).max()
        assert (predicted >= targets.numbers.min(axis=1) - slack).all()
        assert (predicted <= targets.numbers.max(axis=1) + slack).all()
    else:
        assert predicted.min() >= -1e-12
        np.testing.assert_allclose(np.add.reduceat(predicted, targets.slot_start[:-1], axis=1), 1)
    assert (
        np.isfinite(forest.trees.weight).all()
        and (forest.trees.weight[forest.trees.roots] > 0).all()
    )
    assert np.isfinite(forest.trees.importances()).all()
    assert forest.trees.depths.max() <= (given.max_depth or np.inf)
    assert forest.trees.n_leaves <= learner.n_trees * (given.max_leaf_nodes or np.inf)


@pytest.mark.parametrize("seed", range(N_CASES))
def test_rows_reach_the_leaves_that_growth_put_them_in(seed):
    algorithms = ("cart", "id3", "extra_trees")
    choices = {name: CHOICES[name] for name in CHOICES if name not in ("max_samples", "bootstrap")}
    training, learner, rows = odd_case(seed, choices, algorithms)
    tree = grow_first(training, learner, limits_of([learner], len(rows)), rows)
    sample = learner.population(training, rows)
    leaves = find_leaves(tree.nodes, 0, int(tree.nodes["kind"].max()), training.inputs, sample.rows)
    holed = training.matrix[::-1].copy()
    holed.flat[::7], every = np.nan, training.all_rows[::-1]
    np.testing.assert_array_equal(
        LeafFinder(holed, every).leaves_in(tree.nodes),
        find_leaves(tree.nodes, 0, int(tree.nodes["kind"].max()), walk_inputs(holed), every),
    )
    is_leaf = tree.nodes["kind"] == LEAF
    counts = np.bincount(leaves, minlength=len(is_leaf))
    np.testing.assert_array_equal(counts, tree.stats["n_rows"] * is_leaf)
    if len(tree.nodes) > 1:
        rules, weights = learner.growth_params(len(rows), 1), tree.stats["weight"]
        assert counts[leaves].min() >= rules.min_samples_leaf
        assert weights[leaves].min() >= rules.min_weight_fraction_leaf * weights[0] * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(N_CASES // 2))
def test_an_unlimited_tree_fits_distinct_rows(seed):
    training, learner, rows = odd_case(seed, {}, ("cart", "extra_trees"))
    if learner.fit(training, rows, seed, 1).category_values:
        # A forest learns many categories from other rows' targets, so it cannot recall each row's.
        training, learner, rows = odd_case(seed, {}, ("cart",))
    cells = np.nan_to_num(training.matrix[rows] + 0.0, nan=np.inf)
    _, firsts, counts = np.unique(cells, axis=0, return_index=True, return_counts=True)
    alone, targets = rows[firsts[counts == 1]], training.targets
    predicted = learner.fit(training, rows, seed, 1).predict(training.matrix[alone])
    if targets.is_regression:
        np.testing.assert_allclose(predicted.T, targets.numbers[:, alone], rtol=1e-14)
    else:
        assert (np.take_along_axis(predicted, targets.labels[:, alone].T, axis=1) == 1).all()


@pytest.mark.parametrize("seed", range(N_CASES))
def test_stopping_early_for_few_leaves_changes_no_tree(seed):
    algorithms, n_leaves = ("cart", "random_forest", "extra_trees"), 2 + seed % 20
    training, learner, rows = odd_case(seed, CHOICES, algorithms, max_leaf_nodes=n_leaves)
    limits = limits_of([learner], len(rows))
    loose = limits.copy()
    loose["max_leaf_nodes"] = UNLIMITED
    trees = [grow_first(training, learner, each, rows) for each in (limits, loose)]
    short, full = (whole(training, tree, truncate(tree, limits)[0]) for tree in trees)
    np.testing.assert_array_equal(short.nodes, full.nodes)
    np.testing.assert_array_equal(short.values, full.values)


@pytest.mark.parametrize("seed", range(N_CASES))
def test_a_tree_grown_from_one_with_smaller_leaves_is_the_tree_grown_alone(seed):
    training, learner, rows = odd_case(seed, CHOICES, EXACT[3:])
    limits, sizes = limits_of([learner], len(rows)), dict.fromkeys([1, 2, 7, 30], 1)
    guided = grow_trees(learner, Growth(training, rows, 0), limits, range(1), copy_tree, sizes)
    for size, tree in zip(sizes, guided, strict=True):
        alone = grow_first(training, learner.with_params({"min_samples_leaf": size}), limits, rows)
        ours, theirs = (whole(training, each, truncate(each, limits)[0]) for each in (tree, alone))
        for name in ("nodes", "weight", "impurity", "slots", "values"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


BOOSTING = {
    "max_leaf_nodes": [2, None],
    "max_depth": [1, 3],
    "min_samples_leaf": [1, 1, 2000],
    "l2_regularization": [1.0, 1e300],
    "learning_rate": [1.0],
    "subsample": [1e-9, 0.5],
    "max_features": [1e-9, 0.5],
    "splitter": ["random"],
    "max_bins": [2, 3],
    "early_stopping": [True],
    "validation_fraction": [0.01, 0.99],
}


@pytest.mark.parametrize("seed", range(N_CASES))
def test_boosting_gives_sound_predictions_and_keeps_its_limits(seed):
    training, _, rows = odd_case(seed, algorithms=["c45" if seed % 2 else "cart"])
    random, targets = np.random.default_rng(seed), training.targets
    given = {name: pick(random, each) for name, each in BOOSTING.items() if random.random() < 0.4}
    if seed % 2 == 0:
        numbers = np.abs(random.normal(size=(1, len(training.matrix)))) + 1e-9
        targets = number_targets(numbers * pick(random, [1, 1e-90, 1e90]))
        given["loss"] = pick(random, ["squared_error", "absolute_error", "poisson", "gamma"])
        given["monotonic_cst"] = {"0": int(not training.is_category[0] and seed % 4 == 0)}
    training = replace(
        training, targets=targets, names=list(map(str, range(len(training.is_category))))
    )
    task = "regression" if targets.is_regression else "classification"
    learner = make_learner("gradient_boosting", task, given | {"n_estimators": 3})
    ensemble = learner.fit(training, rows, seed, 1 + seed % 3)
    predicted, trees = ensemble.predict(np.tile(training.matrix, (2, 1))), ensemble.trees
    assert np.isfinite(predicted).all() and np.isfinite(trees.importances()).all()
    assert (trees.weight > 0).all() and np.isfinite(trees.weight).all()
    assert trees.depths.max() <= (learner.parameters.max_depth or np.inf)
    assert trees.n_leaves <= trees.n_trees * (learner.parameters.max_leaf_nodes or np.inf)
    if not targets.is_regression:
        np.testing.assert_allclose(predicted.sum(axis=1), 1)
