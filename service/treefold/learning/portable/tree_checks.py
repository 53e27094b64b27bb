"""Prove that an ensemble from outside is one that the kernels can walk, since they check no bounds.

core/tree/nodes.py says what each field means. Each step relies on the ones before it.
"""

import numpy as np

from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import (
    LEAF,
    MAX_BRANCHES,
    MAX_SUBSET_LEVELS,
    MISSING_BIT,
    MULTIWAY,
    SHARED,
    SUBSET,
    THRESHOLD,
)
from treefold.learning.portable.archive import require

_LARGEST_SUM, _LARGEST_EXPONENT = 1e300, 700


def check_ensemble(
    ensemble: Ensemble, n_categories: np.ndarray, n_slots: list[int], are_classes: bool
) -> None:
    """`n_categories` is for each matrix column, with -1 for a number; `n_slots` for each target."""
    trees = ensemble.trees
    _check_sizes(trees, len(n_categories), n_slots)
    n_codes = _check_look_ups(ensemble, n_categories)
    n_branches = _check_splits(trees, n_codes)
    _check_shape(trees, n_branches)
    _check_values(ensemble, are_classes)


def _check_sizes(trees: NodeTable, n_columns: int, n_slots: list[int]) -> None:
    n_nodes, roots = len(trees.nodes), trees.roots.astype(np.int64)
    require(0 < n_nodes < 2**32 and len(roots), "it has no trees")
    require(
        roots[0] == 0 and np.diff(roots, append=n_nodes).min() > 0, "the roots are out of order"
    )
    require(
        np.array_equal(trees.slot_start, np.cumsum([0, *n_slots])), "the trees have other targets"
    )
    lengths = {
        "weight": n_nodes,
        "impurity": n_nodes,
        "value_start": n_nodes + 1,
        "slots": len(trees.values),
        "depths": len(roots),
        "is_category": n_columns,
    }
    for name, length in lengths.items():
        require(len(getattr(trees, name)) == length, f"`{name}` has the wrong length")
    require(np.isfinite(trees.weight) & (trees.weight >= 0), "a node's weight is not a weight")
    require(~np.isnan(trees.impurity), "a node's impurity is not a number")
    require(np.abs(trees.decreases) < _LARGEST_SUM, "a column's importance is out of range")


def _check_look_ups(ensemble: Ensemble, n_categories: np.ndarray) -> np.ndarray:
    """Gives the number of codes that trees can meet in each column, or -1 for a number."""
    n_codes = n_categories.copy()
    for column, table in ensemble.category_values.items():
        fits = column < len(n_codes) and len(table) == n_categories[column] + 1 > 0
        require(fits, f"the look-up table of column {column} does not fit its categories")
        require(np.isnan(table[-1]) & ~np.isinf(table), f"column {column} looks up a wrong value")
        n_codes[column] = -1
    is_coded = ensemble.trees.is_category
    require((n_categories >= 0) | ~is_coded, "the trees take a number for a category")
    require(is_coded | (n_codes < 0), "the trees take a category for a number")
    return n_codes


def _check_splits(trees: NodeTable, n_codes: np.ndarray) -> np.ndarray:
    """Gives each node's number of branches."""
    kind, operand, column, missing = (
        trees.nodes[name] for name in ("kind", "operand", "column", "missing")
    )
    require(kind <= MULTIWAY, "a node is of an unknown kind")
    require(column < len(n_codes), "a node tests a column that is not there")
    is_leaf, is_threshold, is_subset, is_multiway = (
        kind == each for each in (LEAF, THRESHOLD, SUBSET, MULTIWAY)
    )
    require(~is_leaf | ((operand == np.inf) & (column == 0) & (missing == 0)), "a leaf has a test")
    require(is_leaf | np.isfinite(operand), "a split's operand is not finite")

    masks, codes = operand[is_subset], n_codes[column[is_subset]]
    require((masks % 1 == 0) & (masks // 2**MISSING_BIT == 1), "a subset is not a mask")
    require((codes >= 0) & (codes <= MAX_SUBSET_LEVELS), "a subset does not fit its column")
    has_subsets = np.bincount(column[is_subset], minlength=len(n_codes)) > 0
    is_beside = is_threshold & has_subsets[column]  # These may only set the missing values apart.
    require(operand[is_beside] >= n_codes[column[is_beside]], "a column has two kinds of split")

    ways, codes = operand[is_multiway], n_codes[column[is_multiway]]
    fits = (codes > 0) & (ways == codes) & (ways <= MAX_BRANCHES)
    require(fits, "a split has not one branch for each category")
    is_mixed = is_multiway.any() and is_subset.any() and not trees.shares_rows
    require(not is_mixed, "the trees have two kinds of split on categories")

    n_branches = np.where(is_leaf, 0, 2)
    n_branches[is_multiway] = ways
    may_share = (missing == SHARED) & (trees.n_trees == 1)
    require(is_leaf | (missing < n_branches) | may_share, "missing values take no branch")
    return n_branches


def _check_shape(trees: NodeTable, n_branches: np.ndarray) -> None:
    """Every node but a root has one parent, which comes before it in the same tree."""
    places, roots = np.arange(len(n_branches)), trees.roots.astype(np.int64)
    sizes, child = np.diff(roots, append=len(places)), trees.nodes["child"].astype(np.int64)
    is_leaf, splits = n_branches == 0, np.flatnonzero(n_branches)
    require(child[is_leaf] == places[is_leaf], "a leaf leads elsewhere")
    ends = np.repeat(roots + sizes, sizes)
    is_within = (child > places) & (child + n_branches <= ends)
    require(is_leaf | is_within, "a branch leads out of its tree, or back up it")
    require(n_branches.sum() == len(places) - len(roots), "a node has no parent, or several")
    counts = n_branches[splits]
    firsts = counts.cumsum() - counts
    children = np.repeat(child[splits] - firsts, counts) + np.arange(counts.sum())
    above = places.copy()
    above[children] = np.repeat(splits, counts)
    require(
        np.array_equal(np.flatnonzero(above == places), roots), "a node has no parent, or several"
    )
    weights = np.bincount(above[children], trees.weight[children], len(places))
    require(is_leaf | (weights > 0), "no training row took a split")
    # Each round doubles the steps that have been counted, so even a chain takes few.
    depth = (above != places).astype(np.int64)
    while (more := depth[above]).any():
        depth, above = depth + more, above[above]
    require(np.maximum.reduceat(depth, roots) == trees.depths, "a tree's depth is misstated")


def _check_values(ensemble: Ensemble, are_classes: bool) -> None:
    trees, base = ensemble.trees, ensemble.base
    starts, n_slots = trees.value_start.astype(np.int64), trees.n_slots
    counts, is_leaf = np.diff(starts), trees.nodes["kind"] == LEAF
    are_ranges = starts[0] == 0 and starts[-1] == len(trees.values)
    require(
        are_ranges & np.where(is_leaf, counts > 0, counts == 0), "values and leaves do not match"
    )
    require(trees.slots < n_slots, "a leaf answers for a class that is not there")
    leaf = np.repeat(np.arange(np.count_nonzero(is_leaf)), counts[is_leaf])
    require(np.diff(np.sort(leaf * n_slots + trees.slots)) > 0, "a leaf answers twice for a class")
    require(np.abs(trees.values) < _LARGEST_SUM / trees.n_trees, "a leaf's value is out of range")
    require(are_classes or not trees.hard_voting, "only classes can be voted for")
    n_targets = len(trees.slot_start) - 1
    if base is None:
        require(ensemble.link == "identity", "an average has a link")
        if not are_classes:
            require(counts[is_leaf] == n_targets, "a leaf lacks a target")
            return
        require(len(leaf) >= (leaf[-1] + 1) * n_targets, "a leaf lacks a target")
        target = trees.slot_start.searchsorted(trees.slots, "right") - 1
        totals = np.bincount(leaf * n_targets + target, trees.values, (leaf[-1] + 1) * n_targets)
        require(trees.values >= 0, "a leaf has a negative share")
        require(np.abs(totals - 1) < 1e-4, "a leaf's shares do not add up to 1")
        return
    require(
        len(base) == n_slots and (np.abs(base) < _LARGEST_SUM).all(), "the base is out of range"
    )
    fits = (ensemble.link == "softmax") == are_classes and n_targets == 1 and not trees.hard_voting
    require(fits and not trees.shares_rows, "the link does not fit the target")
    require(counts[is_leaf] == 1, "a boosted leaf has several values")
    if ensemble.link == "exp":
        highest = np.maximum.reduceat(trees.values, starts[trees.roots]).sum() + base.max()
        require(highest < _LARGEST_EXPONENT, "its predictions could be infinite")
