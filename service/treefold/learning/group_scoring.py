"""Grow once, score many: one fold's scores for recipes that share their trees."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from treefold.core.cutting import cut
from treefold.core.folds import Fold, shuffled
from treefold.core.nodes import Tree, copy_tree
from treefold.core.threads import blocks
from treefold.core.voting import add_cut_votes, harden
from treefold.core.walking import find_leaves
from treefold.learning.fitting import first_trees, grow_trees
from treefold.learning.metrics import Truth, score
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe, limits_of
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
        matrix = problem.matrix[scored]
        predictions = (
            tree.predict(matrix) for tree in first_trees(problem, recipes, fold.train, seed)
        )
        return np.concatenate([_score_sides(each[None], sides, metric) for each in predictions])
    inputs = problem.inputs

    def locate(tree: Tree) -> Located:
        leaves = find_leaves(tree.nodes, 0, int(tree.nodes["kind"].max()), inputs, scored)
        kept = copy_tree(tree)
        if first.hard_voting:
            starts, stops = (tree.facts[name].copy() for name in ("value_start", "value_stop"))
            harden(starts, stops, tree.slots, tree.values, problem.targets.slot_start, kept.values)
        return Located(kept, leaves)

    def grow(limits: np.ndarray, n_trees: int) -> Iterable[Located]:
        return grow_trees(
            problem, first, limits, fold.train, seed, range(n_trees), locate, n_threads
        )

    limits = limits_of(recipes, len(fold.train))
    if not is_forest(first.algorithm):
        [located] = grow(limits, 1)
        return np.concatenate(list(_score_tree(located, limits, sides, metric)))
    cuts, cut_of = np.unique(limits, return_inverse=True)
    sizes, scores = np.array([recipe.n_trees for recipe in recipes]), np.empty((len(recipes), 2))
    at_once = max(1, _MAX_FOREST_CELLS // (len(scored) * problem.targets.n_slots))
    for start in range(0, len(cuts), at_once):
        some, in_block = cuts[start : start + at_once], cut_of // at_once == start // at_once
        wanted = set(sizes[in_block].tolist())
        for n_trees, lines in _score_prefixes(grow(some, max(wanted)), some, wanted, sides, metric):
            reached = in_block & (sizes == n_trees)
            scores[reached] = lines[cut_of[reached] - start]
    return scores


def _score_sides(predictions: np.ndarray, sides: Sequence[Truth], metric: str) -> np.ndarray:
    parts = np.split(predictions, [len(sides[0].weights)], axis=1)
    return np.column_stack([score(metric, *pair) for pair in zip(parts, sides, strict=True)])


def _score_prefixes(
    trees: Iterable[Located],
    cuts: np.ndarray,
    sizes: set[int],
    sides: Sequence[Truth],
    metric: str,
) -> Iterable[tuple[int, np.ndarray]]:
    totals = np.zeros(
        (len(cuts), sum(len(side.weights) for side in sides), sides[0].targets.n_slots)
    )
    for n_trees, (tree, leaves) in enumerate(trees, start=1):
        add_cut_votes(tree, cut(tree, cuts), leaves, totals)
        if n_trees in sizes:
            yield n_trees, _score_sides(totals / n_trees, sides, metric)


def _score_tree(
    located: Located, cuts: np.ndarray, sides: Sequence[Truth], metric: str
) -> Iterable[np.ndarray]:
    tree, n_slots = located.tree, sides[0].targets.n_slots
    parts = np.split(located.leaves, [len(sides[0].weights)])
    merged = [_merge_alike(leaves, side) for leaves, side in zip(parts, sides, strict=True)]
    leaves = np.concatenate([leaves for leaves, _ in merged])
    sides = [side for _, side in merged]
    at_once = max(1, _MAX_TREE_CELLS // max(len(leaves) * n_slots, len(tree.nodes)))
    for block in blocks(len(cuts), at_once):
        stops = cut(tree, cuts[block.start : block.stop])
        # Most limits in a grid cut a tree alike, and those are scored once.
        first_alike: dict[bytes, int] = {}
        twins = [first_alike.setdefault(line.tobytes(), place) for place, line in enumerate(stops)]
        distinct = list(first_alike.values())
        totals = np.zeros((len(distinct), len(leaves), n_slots))
        add_cut_votes(tree, stops[distinct], leaves, totals)
        yield _score_sides(totals, sides, metric)[np.searchsorted(distinct, twins)]


def _merge_alike(leaves: np.ndarray, truth: Truth) -> tuple[np.ndarray, Truth]:
    """Rows of one class in one leaf are alike under every cut, so one weighted row stands for them."""
    targets = truth.targets
    if targets.is_regression or targets.n_outputs > 1:
        return leaves, truth
    pairs = leaves.astype(np.int64) * targets.n_slots + targets.labels[0]
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    return leaves[firsts], truth.take(firsts)._replace(weights=np.bincount(places, truth.weights))
