"""A model's values as JSON gives them: keyed by label, and with several targets by target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treefold.learning.model.model import Model


def keyed_values(model: Model, values: np.ndarray) -> list[Any]:
    """For each line of `values` (n, n_slots): a number, or an amount for each label."""
    by_target: list[list[Any]] = []
    for keys, part in zip(model.label_keys, model.by_target(values), strict=True):
        if model.is_regression:
            by_target.append(part[:, 0].tolist())
        else:
            by_target.append([dict(zip(keys, line, strict=True)) for line in part.tolist()])
    return _by_line(model, by_target)


def answers(model: Model, values: np.ndarray) -> list[Any]:
    return _by_line(model, model.answers(values))


def intervals(model: Model, bounds: np.ndarray) -> list[Any]:
    """`bounds` is (n, n_targets, 2)."""
    return _by_line(model, bounds.swapaxes(0, 1).tolist())


def _by_line(model: Model, by_target: Sequence[list[Any]]) -> list[Any]:
    if len(by_target) == 1:
        return by_target[0]
    names = [output.name for output in model.outputs]
    return [dict(zip(names, line, strict=True)) for line in zip(*by_target, strict=True)]
