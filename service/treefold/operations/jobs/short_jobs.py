"""Which jobs are short enough for the process that is kept free for them."""

from pydantic import BaseModel

from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.search.expand_grid import values_to_check
from treefold.operations.jobs.memory_estimate import values_in_grid
from treefold.schemas.common import AlgorithmName
from treefold.schemas.training import Grid, Plan
from treefold.store.rows.main import DatasetRow

# Meant as seconds of work. Trees that candidates share count for each, which errs towards long.
_MOST_CELLS_TIMES_TREES = 500_000_000
_MOST_CELLS_TO_PREDICT = 5_000_000
_LEAST_CELLS = 2_000  # A tree on fewer takes no less time.
_COST_OF_A_BOOSTED_TREE = 0.05  # It is small, and most of the rounds allowed are never run.


def is_short(dataset: DatasetRow, plan: BaseModel) -> bool:
    if not isinstance(plan, Plan):
        return dataset.n_rows * dataset.n_columns <= _MOST_CELLS_TO_PREDICT
    n_folds = plan.cv.folds * plan.cv.repeats if plan.cv else 0
    n_fits = 1 + plan.refit_on_all + plan.n_candidates * n_folds * (1 + plan.nested * n_folds)
    n_trees = max(
        _n_trees(plan, grid, name)
        for grid in plan.grids
        for name in values_to_check("algorithm", grid.get("algorithm", [plan.algorithm]))
    )
    n_cells = max(dataset.n_rows * len(plan.features), _LEAST_CELLS)
    return n_cells * n_fits * n_trees <= _MOST_CELLS_TIMES_TREES


def _n_trees(plan: Plan, grid: Grid, name: AlgorithmName) -> float:
    if (algorithm := ALGORITHMS[name]).is_single_tree:
        return 1
    n_trees = max(values_in_grid(plan, grid, name, "n_estimators"))
    return n_trees * (_COST_OF_A_BOOSTED_TREE if algorithm.is_sequential else 1)
