"""From a grown tree to a finished one: cut it, prune it and pack it."""

import numpy as np

from treefold.core.cutting import cut
from treefold.core.error_pruning import prune_by_estimate
from treefold.core.folds import hold_out
from treefold.core.forest import Forest, pack
from treefold.core.nodes import Tree
from treefold.core.validation_pruning import Validation, prune_on_validation
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe, limits_of


class Finisher:
    """Serves every recipe with one growth key. Trees must be grown on its `rows`."""

    def __init__(self, problem: Problem, recipe: Recipe, rows: np.ndarray, seed: int) -> None:
        self._problem, self.rows = problem, rows
        self._validation: Validation | None = None
        if recipe.parameters.pruning != "reduced_error":
            return
        given = problem.validation
        rows = rows[problem.weights[rows] > 0]
        if given is None and len(rows) > 1:
            targets = problem.targets
            classes = None if targets.is_regression else targets.classes()[rows]
            parts = hold_out(len(rows), recipe.parameters.validation_fraction, seed, classes)
            self.rows, aside = rows[parts.train], rows[parts.test]
            given = Validation(problem.matrix[aside], targets.take(aside), problem.weights[aside])
        if given is not None:
            self._validation = given._replace(weights=recipe.weigh(problem, self.rows, given))

    def finish(self, grown: Tree, recipe: Recipe) -> Forest:
        tree, problem, parameters = grown, self._problem, recipe.parameters
        [stops] = cut(tree, limits_of([recipe], len(self.rows)))
        if parameters.pruning == "error_based" and not recipe.skips_pruning:
            sample = recipe.population(problem, self.rows)
            settings = (parameters.confidence, parameters.subtree_raising)
            tree = prune_by_estimate(
                tree, stops, problem.columns, problem.targets, sample, *settings
            )
        elif self._validation is not None and not recipe.skips_pruning:
            tree = prune_on_validation(tree, stops, self._validation)
        if tree is not grown:  # The cut has been applied, and raising may have moved its nodes.
            stops = np.arange(len(tree.nodes), dtype=np.uint32)
        return pack(
            tree, stops, problem.targets.slot_start, problem.is_category, recipe.hard_voting
        )
