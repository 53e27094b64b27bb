"""How much memory a job is likely to need, worked out without touching its data."""

from functools import cache, partial
from typing import Any

from treefold.learning.algorithms.base import TableSize
from treefold.learning.algorithms.registry import ALGORITHMS, Learner, make_learner
from treefold.learning.search.expand_grid import values_to_check
from treefold.schemas.common import AlgorithmName, TaskType
from treefold.schemas.datasets import Dataset
from treefold.schemas.training import Grid, Plan

# A value is held in the table, in the matrix, as a rank, and laid out for walking.
_BYTES_PER_CELL = 28
# Assessing holds a few predictions at once, each a number for every row and class.
_BYTES_PER_VOTE = 24


def estimate_bytes(dataset: Dataset, plan: Plan) -> int:
    """For the grid's largest candidate, which may be the one that wins."""
    n_slots = len(plan.targets)
    if plan.task == "classification":
        n_slots = sum(each.n_distinct for each in dataset.columns if each.name in plan.targets)
    size = TableSize(plan.task, dataset.n_rows, len(plan.features), len(plan.targets), n_slots)
    model_bytes = max(
        ALGORITHMS[name].estimate_model_bytes(partial(values_in_grid, plan, grid, name), size)
        for grid in plan.grids
        for name in values_to_check("algorithm", grid.get("algorithm", [plan.algorithm]))
    )
    per_row = len(plan.features) * _BYTES_PER_CELL + n_slots * _BYTES_PER_VOTE
    return int(dataset.n_rows * per_row + model_bytes)


@cache
def _default_learner(algorithm: AlgorithmName, task: TaskType) -> Learner:
    return make_learner(algorithm, task, {})


def values_in_grid(plan: Plan, grid: Grid, algorithm: AlgorithmName, name: str) -> list[Any]:
    usual = _default_learner(algorithm, plan.task)
    default = getattr(usual.parameters, name)
    if name not in usual.accepted:
        return [default]
    return values_to_check(name, grid[name]) if name in grid else [plan.params.get(name, default)]
