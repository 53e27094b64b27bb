"""Grow once, score many: one fold's scores for recipes that share their trees."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from treefold.core.cutting import Limits, cut, limit_table
from treefold.core.folds import Fold, shuffled
from treefold.core.nodes import Tree, copy_tree
from treefold.core.threads import blocks
from treefold.core.voting import add_cut_votes, harden
from treefold.core.walking import find_leaves
from treefold.learning.finishing import Finisher
from treefold.learning.fitting import grow_trees
from treefold.learning.metrics import Truth, score
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.schemas.parameters import is_forest

FOREST_TRAINING_SAMPLE = 2_000
# Votes held at once. A forest with more cuts than fit is grown again for the rest.
_MAX_FOREST_CELLS = 1 << 25
_MAX_TREE_CELLS = 1 << 20


class Located(NamedTuple):
    """A grown tree, and the leaf that each scored row reaches in it."""

    tree: Tree
    leaves: np.ndarray


def score_group(
    problem: Problem,
    recipes: Sequence[Recipe],
    fold: Fold,
    truth: Truth,
    metric: str,
    seed: int,
    n_threads: int,
) -> np.ndarray:
    """Each recipe's score on the fold's test rows and on its training rows: (n_recipes, 2)."""
    problem, first = problem.known_from(fold.train), recipes[0]
    seen = fold.train
    if is_forest(first.algorithm):
        seen = np.sort(seen[shuffled(len(seen), seed)[:FOREST_TRAINING_SAMPLE]])
    scored = np.concatenate([fold.test, seen]).astype(np.uint32)
    sides = [truth.take(fold.test), truth.take(seen)]
    if first.parameters.pruning or first.algorithm == "c45":
        # These are no mere cuts, or rows reach several leaves: finish each candidate's tree.
        finisher, matrix = Finisher(problem, first, fold.train, seed), problem.matrix[scored]
        cuts = [recipe.limits(len(finisher.rows)) for recipe in recipes]
        [tree] = grow_trees(problem, first, cuts, finisher.rows, seed, range(1), copy_tree, 1)
        predictions = (finisher.finish(tree, recipe).predict(matrix) for recipe in recipes)
        return np.concatenate([_score_sides(each[None], sides, metric) for each in predictions])
    inputs = problem.inputs

    def locate(tree: Tree) -> Located:
        leaves = find_leaves(tree.nodes, 0, int(tree.nodes["kind"].max()), inputs, scored)
        kept = copy_tree(tree)
        if first.hard_voting:
            starts, stops = (tree.facts[name].copy() for name in ("value_start", "value_stop"))
            harden(starts, stops, tree.slots, tree.values, problem.targets.slot_start, kept.values)
        return Located(kept, leaves)

    def grow(limits: Sequence[Limits], n_trees: int) -> Iterable[Located]:
        return grow_trees(
            problem, first, limits, fold.train, seed, range(n_trees), locate, n_threads
        )

    keys = [(recipe.limits(len(fold.train)), recipe.n_trees) for recipe in recipes]
    sizes: dict[Limits, set[int]] = defaultdict(set)
    for limits, n_trees in keys:
        sizes[limits].add(n_trees)
    cuts = list(sizes)
    if not is_forest(first.algorithm):
        [located] = grow(cuts, 1)
        by_cut = dict(zip(cuts, _score_tree(located, cuts, sides, metric), strict=True))
        return np.array([by_cut[limits] for limits, _ in keys])
    scores: dict[tuple[Limits, int], np.ndarray] = {}
    at_once = max(1, _MAX_FOREST_CELLS // (len(scored) * problem.targets.n_slots))
    for block in blocks(len(cuts), at_once):
        some = cuts[block.start : block.stop]
        wanted = set().union(*(sizes[limits] for limits in some))
        for n_trees, lines in _score_prefixes(grow(some, max(wanted)), some, wanted, sides, metric):
            scores.update(
                ((limits, n_trees), line) for limits, line in zip(some, lines, strict=True)
            )
    return np.array([scores[key] for key in keys])


def _score_sides(predictions: np.ndarray, sides: Sequence[Truth], metric: str) -> np.ndarray:
    parts = np.split(predictions, [len(sides[0].weights)], axis=1)
    return np.column_stack([score(metric, *pair) for pair in zip(parts, sides, strict=True)])


def _score_prefixes(
    trees: Iterable[Located],
    cuts: Sequence[Limits],
    sizes: set[int],
    sides: Sequence[Truth],
    metric: str,
) -> Iterable[tuple[int, np.ndarray]]:
    table = limit_table(cuts)
    totals = np.zeros(
        (len(cuts), sum(len(side.weights) for side in sides), sides[0].targets.n_slots)
    )
    for n_trees, (tree, leaves) in enumerate(trees, start=1):
        add_cut_votes(tree, cut(tree, table), leaves, totals)
        if n_trees in sizes:
            yield n_trees, _score_sides(totals / n_trees, sides, metric)


def _score_tree(
    located: Located, cuts: Sequence[Limits], sides: Sequence[Truth], metric: str
) -> Iterable[np.ndarray]:
    tree, table, n_slots = located.tree, limit_table(cuts), sides[0].targets.n_slots
    parts = np.split(located.leaves, [len(sides[0].weights)])
    merged = [_merge_alike(leaves, side) for leaves, side in zip(parts, sides, strict=True)]
    leaves = np.concatenate([leaves for leaves, _ in merged])
    sides = [side for _, side in merged]
    at_once = max(1, _MAX_TREE_CELLS // max(len(leaves) * n_slots, len(tree.nodes)))
    for block in blocks(len(cuts), at_once):
        stops = cut(tree, table[block.start : block.stop])
        # Most limits in a grid cut a tree alike, and those are scored once.
        first_alike: dict[bytes, int] = {}
        twins = [first_alike.setdefault(line.tobytes(), place) for place, line in enumerate(stops)]
        distinct = list(first_alike.values())
        totals = np.zeros((len(distinct), len(leaves), n_slots))
        add_cut_votes(tree, stops[distinct], leaves, totals)
        yield from _score_sides(totals, sides, metric)[np.searchsorted(distinct, twins)]


def _merge_alike(leaves: np.ndarray, truth: Truth) -> tuple[np.ndarray, Truth]:
    """Rows of one class in one leaf are alike under every cut, so one weighted row stands for them."""
    targets = truth.targets
    if targets.is_regression or targets.n_outputs > 1:
        return leaves, truth
    pairs = leaves.astype(np.int64) * targets.n_slots + targets.labels[0]
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    return leaves[firsts], truth.take(firsts)._replace(weights=np.bincount(places, truth.weights))
