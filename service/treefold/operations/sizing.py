"""How much memory a job is likely to need, worked out without touching its data."""

from typing import Any

from treefold.learning.grids import telling_values
from treefold.schemas.parameters import ACCEPTED, Algorithm, resolve_parameters
from treefold.schemas.training import Grid, Plan
from treefold.store.rows import DatasetRow

# A value is held in the table, in the matrix, as a rank, and laid out for walking.
_BYTES_PER_CELL = 28
# A leaf comes with one inner node, and holds at least one value for each target.
_BYTES_PER_LEAF, _BYTES_PER_VALUE = 56, 10
# Assessing holds a few predictions at once, each a number for every row and class.
_BYTES_PER_VOTE = 24
# A fully grown regression tree has a leaf for each row. Classes let it stop sooner, even if
# they are noise.
_LEAVES_PER_ROW_OF_TWO_CLASSES, _LEAVES_PER_ROW_OF_MORE = 0.3, 0.7
_DISTINCT_SHARE_OF_BOOTSTRAP = 0.632


def estimate_bytes(dataset: DatasetRow, plan: Plan) -> int:
    """For the grid's largest candidate, which may be the one that wins."""
    n_slots, leaves_per_row = len(plan.targets), 1.0
    if plan.task == "classification":
        n_slots = sum(
            each["n_distinct"] for each in dataset.columns if each["name"] in plan.targets
        )
        leaves_per_row = _LEAVES_PER_ROW_OF_TWO_CLASSES if n_slots == 2 else _LEAVES_PER_ROW_OF_MORE
    per_row = len(plan.features) * _BYTES_PER_CELL + n_slots * _BYTES_PER_VOTE
    per_leaf = _BYTES_PER_LEAF + len(plan.targets) * _BYTES_PER_VALUE
    n_leaves = max(
        _most_leaves(plan, grid, algorithm, dataset.n_rows, leaves_per_row)
        for grid in plan.grids
        for algorithm in telling_values("algorithm", grid.get("algorithm", [plan.algorithm]))
    )
    return int(dataset.n_rows * per_row + n_leaves * per_leaf)


def _most_leaves(
    plan: Plan, grid: Grid, algorithm: Algorithm, n_rows: int, leaves_per_row: float
) -> float:
    usual = resolve_parameters(algorithm, plan.task, {})

    def values(name: str) -> list[Any]:
        if name not in ACCEPTED[algorithm]:
            return [getattr(usual, name)]
        if name in grid:
            return telling_values(name, grid[name])
        return [plan.params.get(name, getattr(usual, name))]

    def rows(name: str) -> list[float]:
        shares = (1.0 if value is None else value for value in values(name))
        return [value * n_rows if isinstance(value, float) else value for value in shares]

    drawn = max(rows("max_samples"))
    if all(values("bootstrap")):
        drawn = min(drawn, n_rows * _DISTINCT_SHARE_OF_BOOTSTRAP)
    limits = [drawn * leaves_per_row, drawn / min(rows("min_samples_leaf"))]
    limits.append(2 * drawn / min(rows("min_samples_split")))
    if None not in values("max_depth"):
        limits.append(2 ** min(max(values("max_depth")), 64))
    if None not in values("max_leaf_nodes"):
        limits.append(max(values("max_leaf_nodes")))
    return max(values("n_estimators")) * min(limits)
