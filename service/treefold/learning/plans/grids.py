"""The grids that a request searches: its own, one for each algorithm, or the default ones."""

from collections.abc import Iterable
from typing import Any

from treefold.errors import InvalidInput, suggest
from treefold.schemas.parameters import ACCEPTED, Algorithm, Task, is_forest
from treefold.schemas.training import Grid, LearningRequest, Range, SearchRequest

# Tables are measured in rows times features. Columns beyond the first hundred add little work.
_WIDE = 100
_MEDIUM_CELLS, _LARGE_CELLS = 1_000_000, 3_000_000
_MOST_CELLS_PER_TREE = 3_000_000


def choose_grids(
    request: LearningRequest, task: Task, n_rows: int, n_features: int
) -> tuple[Algorithm, list[Grid]]:
    """The first algorithm, and the grids. Where algorithms are compared, each grid names one."""
    asked = request.algorithm
    algorithms = list(dict.fromkeys(asked)) if isinstance(asked, list) else [asked]
    if not isinstance(request, SearchRequest):
        if len(algorithms) > 1:
            raise InvalidInput(
                "invalid_algorithm", "A training fits one algorithm; a search compares several."
            )
        return algorithms[0], [{}]
    if request.grid is None:
        pairs = [
            (algorithm, _default_grid(algorithm, task, n_rows, n_features, request.params))
            for algorithm in algorithms
        ]
        is_named = False
    else:
        grids = request.grid if isinstance(request.grid, list) else [request.grid]
        pairs = [pair for grid in grids for pair in _by_algorithm(grid, algorithms)]
        is_named = any("algorithm" in grid for grid in grids)
    _require_owner(request.params, [algorithm for algorithm, _ in pairs])
    if len(algorithms) == 1 and not is_named:
        return algorithms[0], [grid for _, grid in pairs]
    return pairs[0][0], [{"algorithm": [algorithm], **grid} for algorithm, grid in pairs]


def _by_algorithm(grid: Grid, otherwise: list[Algorithm]) -> list[tuple[Algorithm, Grid]]:
    """Each algorithm gets the axes that it knows, so that none is scored twice over the others."""
    algorithms = grid.get("algorithm", otherwise)
    if isinstance(algorithms, Range) or not algorithms:
        raise InvalidInput("invalid_algorithm", "A grid's `algorithm` is a list of their names.")
    for name in algorithms:
        if not isinstance(name, str) or name not in ACCEPTED:
            hint = suggest(name, ACCEPTED)
            raise InvalidInput("invalid_algorithm", f"There is no algorithm {name!r:.80}. {hint}")
    _require_owner(grid.keys() - {"algorithm"}, algorithms)
    return [
        (algorithm, {name: axis for name, axis in grid.items() if name in ACCEPTED[algorithm]})
        for algorithm in dict.fromkeys(algorithms)
    ]


def _require_owner(names: Iterable[str], algorithms: list[Algorithm]) -> None:
    known = dict.fromkeys(name for algorithm in algorithms for name in ACCEPTED[algorithm])
    for name in sorted(set(names) - known.keys()):
        owners = [other for other, accepted in ACCEPTED.items() if name in accepted]
        raise InvalidInput(
            "unknown_parameter",
            f"{' or '.join(dict.fromkeys(algorithms))} has no parameter {name!r}. "
            + (f"It belongs to {', '.join(owners)}." if owners else suggest(name, known)),
        )


def _default_grid(
    algorithm: Algorithm, task: Task, n_rows: int, n_features: int, fixed: dict[str, Any]
) -> Grid:
    n_cells = n_rows * min(n_features, _WIDE)
    leaves = [1, 5, 20] if n_cells < _LARGE_CELLS else [5, 20]
    grid: Grid
    if algorithm == "c45" and fixed.get("pruning", "error_based") == "error_based":
        grid = {
            "confidence": [0.05, 0.1, 0.25, 0.5],
            "min_samples_leaf": [2, 5, 20][-len(leaves) :],
        }
    elif not is_forest(algorithm):
        grid = {"max_depth": [2, 3, 4, 6, 8, 12, 16, None], "min_samples_leaf": leaves}
    else:
        shares = _feature_counts(task, n_features)
        grid = {
            "min_samples_leaf": leaves,
            "max_features": shares if n_cells < _MEDIUM_CELLS else shares[:1],
            "max_depth": [8, 16, None] if n_cells < _LARGE_CELLS else [16, None],
        }
        if n_cells >= _LARGE_CELLS:
            grid["n_estimators"] = [50]
        if (share := _MOST_CELLS_PER_TREE / n_cells) < 0.5:
            grid["max_samples"] = [float(f"{share:.2g}")]
    return {name: axis for name, axis in grid.items() if name not in fixed}


def _feature_counts(task: Task, n_features: int) -> list[Any]:
    """The cheaper first."""
    if n_features == 1:
        return [1.0]
    if n_features > _WIDE:
        return [0.1, 0.3] if task == "regression" else ["sqrt", 0.2]
    if task == "regression":
        return [0.5, 1.0]
    return ["sqrt", 0.5 if n_features >= 8 else 1.0]
