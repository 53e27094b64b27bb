"""Compile or load kernels before a request needs them."""

import numpy as np
from filelock import FileLock

from treefold.core.compiling import CACHE_ROOT
from treefold.core.folds import Fold
from treefold.core.forest import Forest
from treefold.core.nodes import NODE, SHARED
from treefold.core.shapley import contributions
from treefold.core.targets import class_targets
from treefold.core.tracing import find_ends
from treefold.core.walking import LANES
from treefold.learning.fitting import fit_forest, predict_out_of_bag
from treefold.learning.group_scoring import score_group
from treefold.learning.metrics import Truth
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.schemas.parameters import resolve_parameters


def _lock(name: str) -> FileLock:
    """Numba numbers its cache files without a lock, and only one process needs to compile."""
    CACHE_ROOT.mkdir(parents=True, exist_ok=True)
    return FileLock(CACHE_ROOT / f"{name}.lock")


def warm_prediction() -> None:
    with _lock("prediction"):
        for missing in (0, SHARED):
            Forest(
                roots=np.zeros(1, np.uint32),
                nodes=np.array([(np.inf, 0, 0, 0, missing)], NODE),
                weight=np.ones(1, np.float32),
                impurity=np.zeros(1, np.float32),
                value_start=np.arange(2, dtype=np.uint32),
                slots=np.zeros(1, np.uint16),
                values=np.ones(1),
                decreases=np.zeros((1, 1)),
                depths=np.zeros(1, np.uint32),
                slot_start=np.arange(2),
                is_category=np.zeros(1, np.bool_),
                hard_voting=True,
            ).predict(np.full((1, 1), np.nan))


def warm_training() -> None:
    rows = np.arange(8)
    truth = Truth(class_targets(rows[None] % 2, [2]), np.ones(8))
    recipe = Recipe(
        "random_forest", resolve_parameters("random_forest", "classification", {"n_estimators": 2})
    )
    with _lock("training"):
        problem = Problem.of(
            rows[:, None] * 1.0, np.zeros(1, np.bool_), truth.targets, truth.weights, 1
        )
        forest = fit_forest(problem, recipe, rows, seed=0, n_threads=1)
        warm_prediction()
        forest.predict(np.zeros((LANES, 1)))  # Enough rows to be coded.
        predict_out_of_bag(problem, recipe, forest, seed=0, n_threads=1)
        score_group(problem, [recipe], Fold(rows[:6], rows[6:]), truth, "accuracy", 0, 1)
        for pruning in ("error_based", "reduced_error"):
            pruned = Recipe(
                "c45", resolve_parameters("c45", "classification", {"pruning": pruning})
            )
            fit_forest(problem, pruned, rows, seed=0, n_threads=1)
        # The API loads these when asked, which is quick once they have been compiled.
        contributions(forest, np.zeros(1, np.int64), problem.matrix, are_shares=True)
        find_ends(forest.nodes, problem.matrix)
