"""Grow once, score many: one fold's scores for learners that share their trees."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treefold.core.data.folds import shuffled
from treefold.core.grow.params import GAIN_RATIO_SPLITS
from treefold.core.jit.threads import blocks
from treefold.core.predict.sum_leaves import add_truncated_values
from treefold.core.prune.truncate import LIMITS, truncate
from treefold.core.tree.hard_votes import to_hard_votes
from treefold.core.tree.nodes import Tree, copy_tree
from treefold.core.tree.sort_into_leaves import LeafFinder
from treefold.learning.algorithms.base import TRAINING_SAMPLE, FoldScoring
from treefold.learning.algorithms.tree_fitting.fit import Growth, fit_first_trees, grow_trees
from treefold.learning.algorithms.tree_fitting.learner import ExactTrees, limits_of
from treefold.learning.scores.metrics import GroundTruth

# Votes held at once. A forest with more limits than fit is grown again for the rest.
_MAX_FOREST_CELLS = 1 << 25
_MAX_TREE_CELLS = 1 << 20
# What tells apart the forests with one growth key, but for their number of trees.
_FOREST = np.dtype([("leaf_size", np.int64), ("limits", LIMITS)], align=True)


class Located(NamedTuple):
    """A grown tree, and the leaf that each scored row reaches in it."""

    tree: Tree
    leaves: np.ndarray


def score_shared_growth(learners: Sequence[ExactTrees], scoring: FoldScoring) -> np.ndarray:
    """Each learner's score on the fold's test rows and on its training rows."""
    fold, truth, seed, first = scoring.fold, scoring.truth, scoring.seed, learners[0]
    data, _ = first.as_grown_on(scoring.data.known_from(fold.train), fold.train, seed)
    seen = fold.train
    if not first.is_single_tree:
        seen = np.sort(seen[shuffled(len(seen), seed)[:TRAINING_SAMPLE]])
    scored = np.concatenate([fold.test, seen]).astype(np.uint32)
    sides = [truth.take(fold.test), truth.take(seen)]
    if first.parameters.pruning or first.splitter == GAIN_RATIO_SPLITS:
        # These are no mere truncations, or rows reach several leaves: finish each candidate's tree.
        matrix = data.matrix[scored]
        predictions = (
            tree.predict(matrix) for tree in fit_first_trees(data, learners, fold.train, seed)
        )
        return np.concatenate([scoring.score(each[None], sides) for each in predictions])
    finder = LeafFinder(data.matrix, scored)

    def locate(tree: Tree) -> Located:
        leaves = finder.leaves_in(tree.nodes)
        kept = copy_tree(tree)
        if first.hard_voting:
            starts, stops = (tree.stats[name].copy() for name in ("value_start", "value_stop"))
            to_hard_votes(
                starts, stops, tree.slots, tree.values, data.targets.slot_start, kept.values
            )
        return Located(kept, leaves)

    growth = Growth(data, fold.train, seed, scoring.n_threads)

    def grow(limits: np.ndarray, needs: dict[int, int]) -> Iterator[Located]:
        return grow_trees(first, growth, limits, range(max(needs.values())), locate, needs)

    limits = limits_of(learners, len(fold.train))
    if first.is_single_tree:
        [located] = grow(limits, {first.leaf_size(len(fold.train)): 1})
        return np.concatenate(list(_score_tree(located, limits, sides, scoring)))
    forests = np.empty(len(learners), _FOREST)
    forests["leaf_size"] = [learner.leaf_size(len(fold.train)) for learner in learners]
    forests["limits"] = limits
    forests, line_of = np.unique(forests, return_inverse=True)
    sizes = np.array([learner.n_trees for learner in learners])
    scores = np.empty((len(learners), 2 + bool(scoring.reported)))
    at_once = max(1, _MAX_FOREST_CELLS // (len(scored) * data.targets.n_slots))
    for start in range(0, len(forests), at_once):
        some = np.flatnonzero(line_of // at_once == start // at_once)
        lines = line_of[some] - start
        block = forests[start : start + at_once]
        for n_trees, totals in _sum_prefixes(grow, block, lines, sizes[some], sides):
            reached = sizes[some] == n_trees
            scores[some[reached]] = scoring.score(totals[lines[reached]] / n_trees, sides)
    return scores


def _sum_prefixes(
    grow: Callable[[np.ndarray, dict[int, int]], Iterator[Located]],
    forests: np.ndarray,
    lines: np.ndarray,
    sizes: np.ndarray,
    sides: Sequence[GroundTruth],
) -> Iterable[tuple[int, np.ndarray]]:
    """The votes of the sorted `forests` after each of `sizes`, which the one at `lines` needs."""
    n_rows, wanted = sum(len(side.weights) for side in sides), set(sizes.tolist())
    totals = np.zeros((len(forests), n_rows, sides[0].targets.n_slots))
    leaf_sizes, starts = np.unique(forests["leaf_size"], return_index=True)
    needs = {
        size: int(sizes[forests["leaf_size"][lines] == size].max()) for size in leaf_sizes.tolist()
    }
    limits = np.ascontiguousarray(forests["limits"])
    parts = list(
        zip(needs.values(), np.split(limits, starts[1:]), np.split(totals, starts[1:]), strict=True)
    )
    trees = grow(limits, needs)
    for n_trees in range(1, max(wanted) + 1):
        for n_needed, own_limits, own_totals in parts:
            if n_trees <= n_needed:
                tree, leaves = next(trees)
                add_truncated_values(tree, truncate(tree, own_limits), leaves, own_totals)
        if n_trees in wanted:
            yield n_trees, totals


def _score_tree(
    located: Located, limits: np.ndarray, sides: Sequence[GroundTruth], scoring: FoldScoring
) -> Iterable[np.ndarray]:
    tree, n_slots = located.tree, sides[0].targets.n_slots
    parts = np.split(located.leaves, [len(sides[0].weights)])
    merged = [_merge_alike(leaves, side) for leaves, side in zip(parts, sides, strict=True)]
    leaves = np.concatenate([leaves for leaves, _ in merged])
    sides = [side for _, side in merged]
    at_once = max(1, _MAX_TREE_CELLS // max(len(leaves) * n_slots, len(tree.nodes)))
    for block in blocks(len(limits), at_once):
        leaf_map = truncate(tree, limits[block.start : block.stop])
        # Most limits in a grid truncate a tree alike, and those are scored once.
        first_alike: dict[bytes, int] = {}
        alike = [
            first_alike.setdefault(line.tobytes(), place) for place, line in enumerate(leaf_map)
        ]
        distinct = list(first_alike.values())
        totals = np.zeros((len(distinct), len(leaves), n_slots))
        add_truncated_values(tree, leaf_map[distinct], leaves, totals)
        yield scoring.score(totals, sides)[np.searchsorted(distinct, alike)]


def _merge_alike(leaves: np.ndarray, truth: GroundTruth) -> tuple[np.ndarray, GroundTruth]:
    """Rows of one class in one leaf are alike under any limits, so one weighted row stands for them."""
    targets = truth.targets
    if targets.is_regression or targets.n_outputs > 1:
        return leaves, truth
    pairs = leaves.astype(np.int64) * targets.n_slots + targets.labels[0]
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    return leaves[firsts], truth.take(firsts)._replace(weights=np.bincount(places, truth.weights))
