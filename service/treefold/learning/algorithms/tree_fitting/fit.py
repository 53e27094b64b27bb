"""Grow a learner's trees on all cores."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from treefold.core.grow.grower import Grower
from treefold.core.jit.random import tree_seed
from treefold.core.jit.threads import ordered_map
from treefold.core.predict.ensemble import Ensemble
from treefold.core.prune.truncate import loosest_params
from treefold.core.tree.nodes import Tree, copy_tree
from treefold.core.tree.pack import join
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees, limits_of
from treefold.learning.algorithms.tree_fitting.prune import Pruner

Result = TypeVar("Result")

# Small trees go to a thread in batches of about this many rows, to make the hand-over worthwhile.
_ROWS_PER_BATCH = 30_000
_MAX_BATCH, _FEWEST_BATCHES_PER_THREAD = 16, 5


class Growth(NamedTuple):
    """What trees are grown on."""

    data: TrainingData
    rows: np.ndarray
    seed: int
    n_threads: int = 1


def grow_trees(
    learner: ExactTrees,
    growth: Growth,
    limits: np.ndarray,
    trees: range,
    digest: Callable[[Tree], Result],
    leaf_sizes: Mapping[int, int] | None = None,
) -> Iterator[Result]:
    """Grow each tree far enough for all `limits`, and yield what `digest` makes of it, in order.

    `digest` must copy what it keeps: the next tree overwrites the one that it was given.
    `leaf_sizes` replaces the learner's `min_samples_leaf`: it has each value in rising order, with
    how many trees it needs. A tree is then yielded once for each value that needs it.
    """
    batches, grow = _in_batches(learner, growth, limits, trees, leaf_sizes)
    return chain.from_iterable(
        ordered_map(lambda batch: list(map(digest, grow(batch))), batches, growth.n_threads)
    )


def _in_batches(
    learner: ExactTrees,
    growth: Growth,
    limits: np.ndarray,
    trees: range,
    leaf_sizes: Mapping[int, int] | None = None,
) -> tuple[list[range], Callable[[range], Iterator[Tree]]]:
    """The trees' numbers in batches, and what grows one of those on the thread that calls it."""
    data, rows, seed, n_threads = growth
    growth_params = loosest_params(learner.growth_params(len(rows), len(data.is_category)), limits)
    population = learner.population(data, rows)
    columns, growers = data.columns, dict[int, Grower]()
    needs = leaf_sizes or {growth_params.min_samples_leaf: trees.stop}

    def grow(batch: range) -> Iterator[Tree]:
        thread = threading.get_ident()
        if thread not in growers:
            growers[thread] = Grower(columns, data.targets, growth_params, population)
        for tree in batch:
            sizes = [size for size, n_trees in needs.items() if tree < n_trees]
            yield from growers[thread].grow_each(tree_seed(seed, tree), sizes)

    share = math.ceil(len(trees) / n_threads / _FEWEST_BATCHES_PER_THREAD)
    # A batch's digests are held together, and each of its trees has one for every leaf size.
    size = max(1, min(_ROWS_PER_BATCH // population.n_draws, _MAX_BATCH // len(needs), share))
    return [trees[start : start + size] for start in range(0, len(trees), size)], grow


def fit_trees(learner: ExactTrees, growth: Growth, trees: range) -> Ensemble:
    """A tree depends only on the seed and its number."""
    pruner = Pruner(growth.data, learner, growth.rows, growth.seed)
    limits = limits_of([learner], len(pruner.rows))
    batches, grow = _in_batches(learner, growth._replace(rows=pruner.rows), limits, trees)
    parts = ordered_map(
        lambda batch: pruner.finish(grow(batch), len(batch), learner), batches, growth.n_threads
    )
    return Ensemble(join(parts, len(batches)))


def fit_first_trees(
    data: TrainingData, learners: Sequence[ExactTrees], rows: np.ndarray, seed: int
) -> Iterator[Ensemble]:
    """Each learner's first tree. The learners share a growth key."""
    pruner = Pruner(data, learners[0], rows, seed)
    limits = limits_of(learners, len(pruner.rows))
    sizes = [learner.leaf_size(len(pruner.rows)) for learner in learners]
    needs, growth = dict.fromkeys(sorted(sizes), 1), Growth(data, pruner.rows, seed)
    grown = grow_trees(learners[0], growth, limits, range(1), copy_tree, needs)
    trees = dict(zip(needs, grown, strict=True))
    for learner, size in zip(learners, sizes, strict=True):
        yield Ensemble(pruner.finish([trees[size]], 1, learner))
