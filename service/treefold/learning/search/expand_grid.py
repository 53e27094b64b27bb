"""Grids of parameter values, and the candidates in them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate, product
from random import Random
from typing import Any

from treefold.errors import InvalidInput, suggest
from treefold.learning.algorithms.registry import ALGORITHMS, Learner, make_learner
from treefold.schemas.training import Grid, Plan, Range
from treefold.tables.features.feature import Feature

Axis = list[Any] | Range


def count_candidates(grids: Sequence[Grid]) -> int:
    """Counts without expanding."""
    return sum(math.prod(_count_values(*pair) for pair in grid.items()) for grid in grids)


def _count_values(name: str, axis: Axis) -> int:
    if isinstance(axis, Range):
        start, stop, step = (Decimal(str(bound)) for bound in (axis.start, axis.stop, axis.step))
        count = math.ceil((stop - start) / step)
    else:
        count = len(axis)
    if count < 1:
        raise InvalidInput(
            "empty_grid",
            f"The grid has no value for {name!r}; `stop` is excluded.",
            field=f"grid.{name}",
        )
    return count


def _value_at(axis: Axis, place: int) -> Any:
    if not isinstance(axis, Range):
        return axis[place]
    # Decimal steps give 0.3 where floats would give 0.30000000000000004.
    value = Decimal(str(axis.start)) + place * Decimal(str(axis.step))
    return (
        int(value) if isinstance(axis.start, int) and isinstance(axis.step, int) else float(value)
    )


def values_to_check(name: str, axis: Axis) -> list[Any]:
    """All of a list, and the two ends of a range: if these are valid, every value is."""
    if isinstance(axis, Range):
        return [_value_at(axis, 0), _value_at(axis, _count_values(name, axis) - 1)]
    return axis


def expand(
    asked: Grid | list[Grid], most: int | None = None, seed: int = 0
) -> list[dict[str, Any]]:
    """In grid order: the last parameter varies fastest. Beyond `most`, a seeded sample."""
    grids = asked if isinstance(asked, list) else [asked]
    if most is not None and count_candidates(grids) > most:
        return _sample(grids, most, seed)
    candidates: list[dict[str, Any]] = []
    for grid in grids:
        axes = [
            [(name, _value_at(axis, place)) for place in range(_count_values(name, axis))]
            for name, axis in grid.items()
        ]
        candidates += map(dict, product(*axes))
    return candidates


def _sample(grids: Sequence[Grid], n_candidates: int, seed: int) -> list[dict[str, Any]]:
    starts = [0, *accumulate(count_candidates([grid]) for grid in grids)]
    # Floyd's sampling, on Python's integers, since a grid's size may pass 64 bits.
    random, numbers = Random(seed), set[int]()
    for highest in range(starts[-1] - n_candidates, starts[-1]):
        drawn = random.randint(0, highest)
        numbers.add(highest if drawn in numbers else drawn)
    candidates = []
    for number in sorted(numbers):
        which = bisect_right(starts, number) - 1
        rest, backwards = number - starts[which], []
        for name, axis in reversed(grids[which].items()):
            rest, place = divmod(rest, _count_values(name, axis))
            backwards.append((name, _value_at(axis, place)))
        candidates.append(dict(reversed(backwards)))
    return candidates


def learner_for(plan: Plan, candidate: dict[str, Any], targets: Sequence[Feature]) -> Learner:
    """Where algorithms are compared, each takes those of the plan's `params` that it knows."""
    algorithm, params = candidate.get("algorithm", plan.algorithm), plan.params | candidate
    if "algorithm" in candidate:
        params = {
            name: value for name, value in params.items() if name in ALGORITHMS[algorithm].accepted
        }
    learner = make_learner(algorithm, plan.task, params)
    if not isinstance(learner.class_weight, dict):
        return learner

    if len(targets) > 1:
        raise InvalidInput(
            "invalid_parameter",
            "With several targets class_weight must be 'balanced'.",
            field="params.class_weight",
        )
    weights = [1.0] * len(targets[0].categories or ())
    for label, weight in learner.class_weight.items():
        weights[class_number(targets[0], label, "params.class_weight")] = weight
    if not any(weights):
        raise InvalidInput(
            "invalid_parameter",
            "class_weight gives every class a weight of zero.",
            field="params.class_weight",
        )
    return replace(learner, slot_weights=tuple(weights))


def class_number(target: Feature, label: object, field: str) -> int:
    code = target.encode_value(label)
    if not code >= 0:
        hint = suggest(label, target.categories or ())
        raise InvalidInput(
            "unknown_class",
            f"{field.removeprefix('params.')}: {target.name!r} has no class {label!r}. {hint}",
            field=field,
        )
    return int(code)
