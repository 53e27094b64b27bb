"""The candidates of `algorithm: "auto"`: a few boosters that differ widely, and one cheap forest.

Early stopping finds each booster's number of rounds, so a wide grid would add time and little else.
"""

from typing import Any

from treefold.errors import InvalidInput, listed
from treefold.learning.algorithms.base import TableSize
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import RandomForest
from treefold.learning.algorithms.registry import check_parameter_names
from treefold.learning.algorithms.tree_fitting.algorithm import table_cells
from treefold.schemas.common import TaskType
from treefold.schemas.training import Grid, Metric

# From the most work a round to the least, so that the last tasks of a search are short.
_BOOSTERS: dict[str, dict[str, Any]] = {
    # Large trees, for tables with many interactions and little noise.
    "large": {"max_leaf_nodes": 96, "learning_rate": 0.04, "max_features": 0.5, "subsample": 0.8}
    | {"min_samples_leaf": 5, "l2_regularization": 2.0},
    # Random thresholds smooth the steps that trees make of a smooth effect.
    "smooth": {"max_leaf_nodes": 24, "learning_rate": 0.05, "max_features": 0.8, "subsample": 1.0}
    | {"min_samples_leaf": 3, "l2_regularization": 1.0, "splitter": "random"},
    "medium": {"max_leaf_nodes": 16, "learning_rate": 0.04, "max_features": 0.3, "subsample": 0.7}
    | {"min_samples_leaf": 5, "l2_regularization": 3.0},
    # Nearly additive, for small or noisy tables: one for smooth effects, and one for steps.
    "small_smooth": {"max_leaf_nodes": 6, "learning_rate": 0.08, "max_features": 0.5}
    | {"subsample": 0.8, "min_samples_leaf": 5, "l2_regularization": 3.0, "splitter": "random"},
    "small": {"max_leaf_nodes": 4, "learning_rate": 0.08, "max_features": 0.5, "subsample": 0.7}
    | {"min_samples_leaf": 10, "l2_regularization": 3.0},
}
_MOST_ROUNDS, _FEWEST_ROUNDS, _PATIENCE = 2_000, 100, 60
_HIGHEST_RATE = 0.25
_FINAL_STEPS = 3  # For each round that the folds took.
# Work is counted in rows x features x trees a round. Beyond each of these the search shrinks:
_WORK_AT_FULL_LENGTH = 1_500_000  # fewer rounds, at a higher rate
_WORK_FOR_ALL_BOOSTERS = 5_000_000  # two boosters and no forest
_WORK_FOR_TWO_BOOSTERS = 30_000_000  # one booster, whose folds share a sample of the rows
_WORK_IN_SAMPLE, _FEWEST_SAMPLED_ROWS = 10_000_000, 100_000
_MOST_BOOSTED_CLASSES = 100  # Each class takes a tree in every round.
_CELLS_PER_FOREST_TREE = 200_000


def auto_grids(size: TableSize, fixed: dict[str, Any], max_trees: int) -> list[Grid]:
    """Candidates whose algorithm lacks one of the `fixed` parameters are left out."""
    check_parameter_names(fixed, ["gradient_boosting", "random_forest"])
    can_boost = size.n_targets == 1 and fixed.keys() <= set(GradientBoosting.accepted)
    can_bag = fixed.keys() <= set(RandomForest.accepted)
    if not (can_boost or can_bag):
        GradientBoosting.check_n_targets(size.n_targets)
        raise InvalidInput("unknown_parameter", f"No algorithm takes all of {listed(fixed)}.")
    if can_bag and (not can_boost or size.n_slots > _MOST_BOOSTED_CLASSES):
        usual = RandomForest.default_grid(size.task, size.n_rows, size.n_features, fixed)
        grids: list[Grid] = [{"algorithm": ["random_forest"], **usual}]
    else:
        work = _work(size)
        candidates = _boosters(work, fixed, max_trees)
        if can_bag and work <= _WORK_FOR_ALL_BOOSTERS:
            candidates.append(_forest(size))
        grids = [{name: [value] for name, value in each.items()} for each in candidates]
    return [{name: axis for name, axis in grid.items() if name not in fixed} for grid in grids]


def _work(size: TableSize) -> int:
    return size.n_rows * size.n_features * (size.n_slots if size.n_slots > 2 else 1)


def auto_cv_rows(size: TableSize, n_candidates: int) -> int | None:
    """With a lone candidate, folds only settle its rounds. On all rows they would cost four fits."""
    if n_candidates > 1 or _work(size) <= _WORK_FOR_TWO_BOOSTERS:
        return None
    n_rows = max(size.n_rows * _WORK_IN_SAMPLE // _work(size), _FEWEST_SAMPLED_ROWS)
    return n_rows if n_rows < size.n_rows // 2 else None


def _boosters(work: int, fixed: dict[str, Any], max_trees: int) -> list[dict[str, Any]]:
    names = list(_BOOSTERS)
    if fixed.get("loss") == "quantile":  # No metric would rank several for their quantile.
        names = ["medium"]
    elif work > _WORK_FOR_ALL_BOOSTERS:
        names = ["large", "medium"][: 1 + (work <= _WORK_FOR_TWO_BOOSTERS)]
    shrinking = min(max(work / _WORK_AT_FULL_LENGTH, 1) ** 0.6, _MOST_ROUNDS / _FEWEST_ROUNDS)
    shrinking = max(shrinking, _MOST_ROUNDS / max_trees)
    return [
        {"algorithm": "gradient_boosting", **_BOOSTERS[name]}
        | {
            "learning_rate": min(
                round(_BOOSTERS[name]["learning_rate"] * shrinking**0.7, 3), _HIGHEST_RATE
            )
        }
        | {"n_estimators": round(_MOST_ROUNDS / shrinking), "early_stopping": True}
        | {"n_iter_no_change": max(round(_PATIENCE / shrinking), 10)}
        for name in names
    ]


def _forest(size: TableSize) -> dict[str, Any]:
    forest = {"algorithm": "random_forest", "min_samples_leaf": 5}
    share = _CELLS_PER_FOREST_TREE / table_cells(size.n_rows, size.n_features)
    if share < 1:
        forest["max_samples"] = float(f"{share:.2g}")
    return forest | {"max_features": 0.33 if size.task == "regression" else "sqrt"}


def smaller_steps(winner: dict[str, Any], settled: dict[str, Any]) -> dict[str, Any]:
    """The winner's path in more rounds at a lower rate, within the most rounds that it was allowed.

    That averages out more of the trees' randomness, and is affordable for one fit but not for all.
    """
    n_rounds = min(settled["n_estimators"] * _FINAL_STEPS, winner["n_estimators"])
    rate = winner["learning_rate"] * settled["n_estimators"] / n_rounds
    return {"n_estimators": n_rounds, "learning_rate": float(f"{rate:.3g}")}


def auto_ranking(task: TaskType, fixed: dict[str, Any]) -> Metric:
    """These reward every gain in the predictions, so they pick a winner more surely than accuracy."""
    if task == "classification":
        return "log_loss"
    return "mae" if fixed.get("loss") in ("absolute_error", "quantile") else "rmse"
