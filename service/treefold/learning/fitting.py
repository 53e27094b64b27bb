"""Grow a recipe's trees on all cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from treefold.core.cutting import loosest_rules
from treefold.core.forest import Forest, join
from treefold.core.growing import Grower
from treefold.core.nodes import Tree, copy_tree
from treefold.core.randomness import tree_seed
from treefold.core.sampling import rows_left_out
from treefold.core.threads import ordered_map
from treefold.learning.finishing import Finisher
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe, limits_of

Result = TypeVar("Result")

# Small trees go to a thread in batches of about this many rows, to make the hand-over worthwhile.
_ROWS_PER_BATCH = 10_000
_MAX_BATCH = 16


def grow_trees(
    problem: Problem,
    recipe: Recipe,
    limits: np.ndarray,
    rows: np.ndarray,
    seed: int,
    trees: range,
    digest: Callable[[Tree], Result],
    n_threads: int,
) -> Iterator[Result]:
    """Grow each tree far enough for all `limits`, and yield what `digest` makes of it, in order.

    `digest` must copy what it keeps: the next tree overwrites the one that it was given.
    """
    rules = loosest_rules(recipe.rules(len(rows), len(problem.is_category)), limits)
    population = recipe.population(problem, rows)
    growers: dict[int, Grower] = {}

    def grow_batch(batch: range) -> list[Result]:
        thread = threading.get_ident()
        if thread not in growers:
            growers[thread] = Grower(problem.columns, problem.targets, rules, population)
        return [digest(growers[thread].grow(tree_seed(seed, tree))) for tree in batch]

    size = max(1, min(_ROWS_PER_BATCH // population.n_draws, _MAX_BATCH, len(trees) // n_threads))
    batches = [trees[start : start + size] for start in range(0, len(trees), size)]
    for results in ordered_map(grow_batch, batches, n_threads):
        yield from results


def fit_forest(
    problem: Problem,
    recipe: Recipe,
    rows: np.ndarray,
    seed: int,
    n_threads: int,
    trees: range | None = None,
) -> Forest:
    """Fit the recipe's trees, or some of them: a tree depends only on the seed and its number."""
    finisher = Finisher(problem, recipe, rows, seed)
    finish, limits = (
        partial(finisher.finish, recipe=recipe),
        limits_of([recipe], len(finisher.rows)),
    )
    trees = trees or range(recipe.n_trees)
    parts = grow_trees(problem, recipe, limits, finisher.rows, seed, trees, finish, n_threads)
    return join(parts, len(trees))


def first_trees(
    problem: Problem, recipes: Sequence[Recipe], rows: np.ndarray, seed: int
) -> Iterator[Forest]:
    """Each recipe's first tree, finished from one growth. The recipes share a growth key."""
    finisher = Finisher(problem, recipes[0], rows, seed)
    limits = limits_of(recipes, len(finisher.rows))
    [tree] = grow_trees(problem, recipes[0], limits, finisher.rows, seed, range(1), copy_tree, 1)
    return (finisher.finish(tree, recipe) for recipe in recipes)


def predict_out_of_bag(
    problem: Problem, recipe: Recipe, forest: Forest, seed: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that some tree left out, and the vote of those trees on each."""
    population = recipe.population(problem, problem.all_rows)
    totals = np.zeros((len(problem.matrix), problem.targets.n_slots))
    n_votes = np.zeros(len(totals))
    if not population.bootstrap and population.n_draws == len(population.rows):
        return problem.all_rows[:0], totals[:0]
    inputs = problem.inputs

    def locate(tree: int) -> tuple[np.ndarray, np.ndarray]:
        rows = rows_left_out(population, tree_seed(seed, tree))
        return rows, forest.leaves(tree, inputs, rows)

    for rows, leaves in ordered_map(locate, range(recipe.n_trees), n_threads):
        forest.add_votes(leaves, rows, totals)
        n_votes[rows] += 1
    voted = np.flatnonzero(n_votes)
    return voted, totals[voted] / n_votes[voted, None]
