"""Boosting against slow, plain references."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.support.samples import fit, learner_of, mixed_matrix, training_data
from treefold import BoostingRegressor
from treefold.core.jit.threads import blocks
from treefold.core.predict.leaf_masks import most_mask_bytes
from treefold.core.predict.small_trees import SmallTrees
from treefold.learning.algorithms.base import join_blocks

BOOST = "gradient_boosting"


def table(n_rows, kind, seed=0):
    random = np.random.default_rng(seed)
    matrix, is_category = mixed_matrix(random, n_rows)
    cells = np.nan_to_num(matrix, nan=2)
    signal = (
        np.sin(2 * cells[:, 0])
        + cells[:, 1] / 2 * (cells[:, 4] % 2)
        + random.normal(0, 0.5, n_rows)
    )
    answers = {
        "two": (signal > 0.5) * 1,
        "three": np.digitize(signal, [0, 1]),
        "number": np.exp(signal / 2),
    }
    return training_data(matrix, answers[kind], is_category)


def all_sides(matrix, is_category):
    for cells, is_coded in zip(matrix.T, is_category, strict=True):
        missing, values = np.isnan(cells), np.unique(cells[~np.isnan(cells)])
        sides = [cells <= value for value in values]
        if is_coded:
            sides = [np.isin(cells, some) for n in range(1, 6) for some in combinations(values, n)]
        yield from (side | missing * joined for side in sides for joined in (False, True))


@pytest.mark.parametrize("kind", ["two", "number"])
@pytest.mark.parametrize("seed", range(6))
def test_the_best_split_equals_brute_force_over_the_bins(kind, seed):
    data = table(900, kind, seed)
    kept = [[0, 1, 2, 3, 4], [2, 3], [4], [3, 4], [1], [0, 4]][seed]
    matrix = data.matrix[:, kept].round(1)  # Few enough values for a bin each.
    target = (data.targets.numbers if kind == "number" else data.targets.labels)[0]
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, 900)
    weights /= weights.mean()
    least, l2 = 1 + 40 * (seed % 2), 0 if 4 in kept else 5.0
    data = training_data(matrix, target, data.is_category[kept], weights)
    params = {"max_leaf_nodes": 2, "min_samples_leaf": least, "l2_regularization": l2}
    first, both = (fit(data, BOOST, n_estimators=n, learning_rate=1.0, **params) for n in (1, 2))
    mean = first.predict(matrix)[:, -1]
    gradient, hessian = (
        (mean - target) * weights,
        weights * (mean * (1 - mean) if kind == "two" else 1),
    )

    def gain(side):
        if min(side.sum(), (~side).sum()) < least:
            return -np.inf
        return sum(gradient[s].sum() ** 2 / (hessian[s].sum() + l2) for s in (side, ~side))

    leaves = both.predictor.leaves(1, data.inputs, data.all_rows)
    best = max(map(gain, all_sides(matrix, data.is_category)))
    assert gain(leaves == leaves[0]) == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma", "two", "three"])
def test_it_fits_what_scikit_learn_fits(loss):
    data = table(2000, loss if loss in ("two", "three") else "number")
    matrix, is_number = np.nan_to_num(data.matrix[:, :3]).round(1), data.targets.is_regression
    target = (data.targets.numbers if is_number else data.targets.labels)[0]
    params = {
        "max_leaf_nodes": 6,
        "l2_regularization": 0.0,
        **({"loss": loss} if is_number else {}),
    }
    ours = fit(training_data(matrix, target), BOOST, n_estimators=8, **params).predict(matrix)
    kind = HistGradientBoostingRegressor if is_number else HistGradientBoostingClassifier
    theirs = kind(max_iter=8, **params).fit(matrix, target)
    expected = theirs.predict(matrix)[:, None] if is_number else theirs.predict_proba(matrix)
    np.testing.assert_allclose(ours, expected, rtol=2e-4)


@pytest.mark.parametrize(
    ("params", "share"),
    [({"loss": "absolute_error"}, 0.5), ({"loss": "quantile", "quantile": 0.9}, 0.9)],
)
def test_a_quantile_has_its_share_of_new_rows_below_it(params, share):
    data, new = table(6000, "number"), table(6000, "number", seed=1)
    predicted = fit(data, BOOST, max_leaf_nodes=8, **params).predict(new.matrix)[:, 0]
    assert (new.targets.numbers[0] <= predicted).mean() == pytest.approx(share, abs=0.025)
    assert np.corrcoef(predicted, new.targets.numbers[0])[0, 1] > 0.7


VARIED = {
    "subsample": 0.7,
    "max_features": 0.6,
    "n_estimators": 12,
    "early_stopping": True,
    "n_iter_no_change": 3,
}


@pytest.mark.parametrize(
    ("kind", "own"),
    [("two", {}), ("three", {"splitter": "random"}), ("number", {"loss": "absolute_error"})],
)
def test_any_number_of_threads_gives_the_same_model(kind, own):
    data = table(30_000, kind)
    noise = np.random.default_rng(0).normal(
        size=(30_000, 16)
    )  # Enough bins to share the scans too.
    data = replace(data, matrix=np.hstack([data.matrix, noise]), is_category=np.arange(21) == 4)
    one, *others = (fit(data, BOOST, n, **VARIED, **own).trees for n in (1, 2, 5))
    for other in others:
        assert (other.nodes.tobytes(), other.values.tobytes()) == (
            one.nodes.tobytes(),
            one.values.tobytes(),
        )


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_a_fit_that_other_processes_began_gives_the_same_model(kind):
    data = table(1500, kind)
    learner = learner_of(data, BOOST, **VARIED | {"n_estimators": 400, "learning_rate": 0.5})
    whole, done = learner.fit(data, data.all_rows, 0, 1), []
    for trees in blocks(400, 2):
        # Two processes take turns, so each has some of the earlier rounds and lacks others.
        own = data if trees.start % 4 else replace(data)
        done.append(learner.fit_block(own, 0, trees, [each.ensemble for each in done]))
        if done[-1].n_kept:
            break
    assert 2 < len(done) < 200
    assert (join_blocks(done, len(done)).predict(data.matrix) == whole.predict(data.matrix)).all()


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("two", {}),
        ("number", {}),
        ("number", {"loss": "gamma"}),
        ("number", {"loss": "absolute_error"}),
    ],
)
@pytest.mark.parametrize("positive", [1, 0])
def test_constraints_hold_on_random_rows(kind, own, positive):
    data = replace(
        table(3000, kind), names=list("abcde"), positive=positive if kind == "two" else None
    )
    ensemble = fit(
        data, BOOST, n_estimators=40, subsample=0.8, monotonic_cst={"a": -1, "b": 1}, **own
    )
    random, slot = np.random.default_rng(1), positive if kind == "two" else 0
    rows = random.permuted(data.matrix, axis=0)
    for column, direction in enumerate((-1, 1)):
        higher = rows.copy()
        higher[:, column] += random.exponential(size=len(rows))
        change = direction * (ensemble.predict(higher) - ensemble.predict(rows))[:, slot]
        assert change.min() >= 0 and change.max() > 0.01


def test_early_stopping_sets_aside_whole_groups_or_the_latest_rows():
    data, units = table(1000, "two"), np.random.default_rng(0).integers(50, size=1000)
    train, watched = replace(data, groups=units).set_aside(data.all_rows, 0.2, 0)
    assert 100 < len(watched) < 300 and not set(units[train]) & set(units[watched])
    train, watched = replace(data, times=units).set_aside(data.all_rows, 0.2, 0)
    assert 100 < len(watched) < 300 and units[train].max() < units[watched].min()


def test_copies_in_one_group_do_not_keep_early_stopping_from_stopping():
    once, twice = table(400, "two"), np.arange(1600) % 400
    data = training_data(once.matrix[twice], once.targets.labels[0, twice] * 1, once.is_category)
    params = {"early_stopping": True, "n_estimators": 300, "min_samples_leaf": 2}
    fooled, grouped = (fit(each, BOOST, **params) for each in (data, replace(data, groups=twice)))
    assert grouped.trees.n_trees < 60 < fooled.trees.n_trees


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_a_large_batch_gets_the_answers_of_single_rows(kind):
    data = table(3000, kind)
    ensemble, rows = fit(data, BOOST, n_estimators=20), table(3000, kind, seed=1).matrix
    edges = ensemble.trees.nodes["operand"][ensemble.trees.nodes["column"] == 0]
    rows[:100, 0] = edges[edges < 1e300][:100]
    alone = np.concatenate([ensemble.predict(row[None]) for row in rows[:300]])
    assert (ensemble.predict(rows, n_threads=2)[:300] == alone).all()
    assert isinstance(vars(ensemble.predictor)["small_trees"], SmallTrees)


@pytest.mark.parametrize(
    ("kind", "n_leaves"), [("two", 2), ("two", 16), ("three", 17), ("number", 64)]
)
def test_a_few_rows_get_the_same_answers_from_leaf_masks(kind, n_leaves):
    params = {"n_estimators": 41, "max_leaf_nodes": n_leaves, "min_samples_leaf": 3}
    ensemble, rows = fit(table(1000, kind), BOOST, **params), table(400, kind, seed=1).matrix
    nodes = ensemble.trees.nodes
    edges = nodes["operand"][(nodes["column"] == 0) & (nodes["operand"] < 1e300)][:100]
    rows[: len(edges), 0], rows[-1] = edges, np.nan
    walked = np.zeros((len(rows), ensemble.trees.n_slots))
    ensemble.finish(ensemble.predictor._sum_block(rows, walked, None))
    for n_parts in (1, 10, 400):
        parts = [ensemble.predict(part) for part in np.split(rows, n_parts)]
        assert (np.concatenate(parts) == walked).all()
    masks = vars(ensemble.predictor)["leaf_masks"]
    assert 0 < masks.lines.nbytes <= most_mask_bytes(ensemble.trees)


@pytest.mark.parametrize("algorithm", [BOOST, "random_forest"])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_many_categories_carry_their_signal_and_no_more(algorithm, n_classes):
    random = np.random.default_rng(0)
    matrix = np.column_stack([np.arange(5000) % 200, random.permutation(5000) % 1000]) * 1.0
    signal = random.normal(size=200)[np.arange(5000) % 200]
    answers = signal + random.normal(0, 0.7, 5000)
    if n_classes:
        answers = np.digitize(answers, np.quantile(answers, np.arange(1, n_classes) / n_classes))
    data = training_data(matrix, answers, np.ones(2, bool))
    learner = learner_of(data, algorithm, n_estimators=30, min_samples_leaf=20)
    ensemble = learner.fit(data, data.all_rows[:4000], 0, 1)
    expected = ensemble.predict(matrix[4000:]) @ (np.arange(n_classes) if n_classes else [1])
    assert np.corrcoef(expected, signal[4000:])[0, 1] > 0.88
    assert ensemble.trees.importances()[1] < 0.3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_median_is_learnt_where_most_targets_are_at_their_cap(sign):
    matrix = np.random.default_rng(0).normal(size=(600, 1))
    answers = sign * np.minimum(matrix[:, 0] + 0.4, 0)
    fitted = BoostingRegressor(loss="absolute_error").fit(matrix, answers)
    assert np.abs(fitted.predict(matrix) - answers).mean() < 0.04
