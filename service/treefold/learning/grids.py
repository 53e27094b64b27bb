"""Grids of parameter values, and the candidates in them."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import Any

from treefold.errors import InvalidInput, suggest
from treefold.learning.recipes import Recipe
from treefold.schemas.parameters import Algorithm, Task, is_forest, resolve_parameters
from treefold.schemas.training import Grid, Range
from treefold.tables.features import Feature


def default_grid(algorithm: Algorithm) -> Grid:
    if is_forest(algorithm):
        return {"min_samples_leaf": [1, 5, 20], "max_depth": [8, 16, None]}
    return {"max_depth": [2, 3, 4, 6, 8, 12, None], "min_samples_leaf": [1, 5, 20]}


def count_candidates(grid: Grid) -> int:
    """Counts without expanding."""
    return math.prod(_count_values(name, axis) for name, axis in grid.items())


def _count_values(name: str, axis: list[Any] | Range) -> int:
    if isinstance(axis, Range):
        start, stop, step = (Decimal(str(bound)) for bound in (axis.start, axis.stop, axis.step))
        count = math.ceil((stop - start) / step)
    else:
        count = len(axis)
    if count < 1:
        raise InvalidInput("empty_grid", f"The grid has no value for {name!r}; `stop` is excluded.")
    return count


def _values(name: str, axis: list[Any] | Range) -> list[Any]:
    if not isinstance(axis, Range):
        return axis
    # Decimal steps give 0.3 where floats would give 0.30000000000000004.
    kind, start, step = (
        type(axis.start + axis.step),
        Decimal(str(axis.start)),
        Decimal(str(axis.step)),
    )
    return [kind(start + place * step) for place in range(_count_values(name, axis))]


def expand(grid: Grid) -> list[dict[str, Any]]:
    """In grid order: the last parameter varies fastest."""
    axes = [_values(name, axis) for name, axis in grid.items()]
    return [dict(zip(grid, values, strict=True)) for values in product(*axes)]


def make_recipe(
    algorithm: Algorithm, task: Task, params: dict[str, Any], targets: Sequence[Feature]
) -> Recipe:
    parameters = resolve_parameters(algorithm, task, params)
    if not isinstance(parameters.class_weight, dict):
        return Recipe(algorithm, parameters)
    if len(targets) > 1:
        raise InvalidInput(
            "invalid_parameter", "With several targets class_weight must be 'balanced'."
        )
    weights = [1.0] * len(targets[0].categories or ())
    for label, weight in parameters.class_weight.items():
        weights[class_number(targets[0], label, "class_weight")] = weight
    if not any(weights):
        raise InvalidInput("invalid_parameter", "class_weight gives every class a weight of zero.")
    return Recipe(algorithm, parameters, tuple(weights))


def class_number(target: Feature, label: object, field: str) -> int:
    code = target.encode_value(label)
    if not code >= 0:
        hint = suggest(label, target.categories or ())
        raise InvalidInput(
            "unknown_class", f"{field}: {target.name!r} has no class {label!r}. {hint}"
        )
    return int(code)
