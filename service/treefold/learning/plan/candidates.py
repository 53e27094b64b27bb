"""The grids that a request searches: its own, one for each algorithm, or the default ones."""

from typing import Any

from treefold.errors import InvalidInput, suggest
from treefold.learning.algorithms.base import TableSize
from treefold.learning.algorithms.registry import ALGORITHMS, check_parameter_names
from treefold.learning.plan.auto_search import auto_grids
from treefold.schemas.common import AlgorithmName
from treefold.schemas.training import AlgorithmChoice, Grid, LearningRequest, Range, SearchRequest


def choose_grids(
    request: LearningRequest, size: TableSize, max_trees: int
) -> tuple[AlgorithmChoice, list[Grid]]:
    """The first algorithm, and the grids. Where algorithms are compared, each grid names one."""
    asked = request.algorithm or "random_forest"
    if isinstance(request, SearchRequest) and request.grid is None:
        is_plain = not (request.algorithm or request.params or request.params_from_job)
        if is_plain or asked == "auto":
            return "auto", auto_grids(size, request.params, max_trees)
    if asked == "auto":
        raise InvalidInput(
            "invalid_algorithm",
            "The algorithm 'auto' is a search with candidates of its own. Post it to /v1/searches "
            "without a grid, or name another algorithm.",
            field="algorithm",
        )
    algorithms = list(dict.fromkeys(asked)) if isinstance(asked, list) else [asked]
    if not isinstance(request, SearchRequest):
        if len(algorithms) > 1:
            raise InvalidInput(
                "invalid_algorithm",
                "A training fits one algorithm; a search compares several.",
                field="algorithm",
            )
        return algorithms[0], [{}]
    if request.grid is None:
        pairs = [
            (algorithm, _default_grid(algorithm, size, request.params)) for algorithm in algorithms
        ]
        is_named = False
    else:
        grids = request.grid if isinstance(request.grid, list) else [request.grid]
        pairs = [pair for grid in grids for pair in _by_algorithm(grid, algorithms)]
        is_named = any("algorithm" in grid for grid in grids)
    check_parameter_names(request.params, [algorithm for algorithm, _ in pairs])
    if len(algorithms) == 1 and not is_named:
        return algorithms[0], [grid for _, grid in pairs]
    return pairs[0][0], [{"algorithm": [algorithm], **grid} for algorithm, grid in pairs]


def _by_algorithm(grid: Grid, otherwise: list[AlgorithmName]) -> list[tuple[AlgorithmName, Grid]]:
    """Each algorithm gets the axes that it knows, so that none is scored twice over the others."""
    algorithms = grid.get("algorithm", otherwise)
    if isinstance(algorithms, Range) or not algorithms:
        raise InvalidInput(
            "invalid_algorithm",
            "A grid's `algorithm` is a list of their names.",
            field="grid.algorithm",
        )
    for name in algorithms:
        if not isinstance(name, str) or name not in ALGORITHMS:
            hint = suggest(name, ALGORITHMS)
            raise InvalidInput(
                "invalid_algorithm",
                f"There is no algorithm {name!r:.80}. {hint}",
                field="grid.algorithm",
            )
    check_parameter_names(grid.keys() - {"algorithm"}, algorithms)
    return [
        (
            algorithm,
            {name: axis for name, axis in grid.items() if name in ALGORITHMS[algorithm].accepted},
        )
        for algorithm in dict.fromkeys(algorithms)
    ]


def _default_grid(algorithm: AlgorithmName, size: TableSize, fixed: dict[str, Any]) -> Grid:
    grid = ALGORITHMS[algorithm].default_grid(size.task, size.n_rows, size.n_features, fixed)
    return {name: axis for name, axis in grid.items() if name not in fixed}
