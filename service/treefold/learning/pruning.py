"""A tree's size and error before and after pruning."""

import numpy as np

from treefold.core.forest import Forest
from treefold.learning.assessment import measure
from treefold.learning.fitting import fit_forest
from treefold.learning.metrics import score_many
from treefold.learning.recipes import Recipe
from treefold.learning.workbench import Workbench
from treefold.schemas.parameters import is_forest
from treefold.schemas.training import Pruning, PruningStage


def describe_pruning(
    bench: Workbench, recipe: Recipe, pruned: Forest, threshold: float | None
) -> Pruning | None:
    if is_forest(recipe.algorithm) or not recipe.is_pruned:
        return None
    problem = bench.training.problem
    grown = fit_forest(problem, recipe.unpruned(), problem.all_rows, bench.plan.seed, n_threads=1)
    stages = {tree: PruningStage(size=measure(tree), error={}) for tree in (grown, pruned)}
    for name, rows in zip(("train", "validation", "holdout"), bench.split, strict=True):
        if not len(rows):
            continue
        matrix, truth = (
            bench.training.encoding.encode_table(bench.table, rows).matrix,
            bench.truth.take(rows)._replace(threshold=threshold),
        )
        is_regression = truth.targets.is_regression
        for tree, stage in stages.items():
            predictions = tree.predict(matrix, bench.n_threads)[None]
            metric, outputs = (
                "mse" if is_regression else "accuracy",
                range(truth.targets.n_outputs),
            )
            scores = np.array(
                [score_many([metric], predictions, truth, each)[metric] for each in outputs]
            )
            stage.error[name] = float(np.mean(scores if is_regression else 1 - scores))
    return Pruning(before=stages[grown], after=stages[pruned])
