"""Score the answers that a model gave against what was later reported."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treefold.core.data.targets import class_targets, number_targets
from treefold.errors import InvalidInput, suggest
from treefold.learning.model.model import Model
from treefold.learning.report.labels import widen
from treefold.learning.scores.metrics import GroundTruth
from treefold.learning.scores.summary import all_scores
from treefold.schemas.training import Scores
from treefold.tables.features.feature import UNSEEN, Feature
from treefold.tables.features.scalars import shown


def read_outcome(
    targets: Sequence[Feature], given: Mapping[str, Any], row: int, new_classes: bool
) -> dict[str, Any] | None:
    """Each target's number, or its label as the model spells it. None if any is missing."""
    outcome: dict[str, Any] = {}
    for target in targets:
        value = given[target.name]
        if math.isnan(code := target.encode_value(value, row)):
            return None
        if target.categories is None:
            value = code
        elif code != UNSEEN:
            value = target.categories[int(code)]
        elif not new_classes:
            raise InvalidInput(
                "unknown_labels",
                f"Row {row}: {shown(value)} is no class of {target.name!r}. "
                f"{suggest(value, target.categories)} If it is a new one, set `new_classes`.",
            )
        outcome[target.name] = value
    return outcome


def live_scores(
    model: Model, values: np.ndarray, outcomes: Sequence[Mapping[str, Any]], scoring: str
) -> tuple[int, Scores]:
    """How many rows are scored, and the scores. Outcomes of other versions' targets are left out."""
    lines = np.array(
        [[_code(target, each.get(target.name)) for each in outcomes] for target in model.outputs]
    )
    is_known = ~np.isnan(lines).any(axis=0)
    if not is_known.any():
        return 0, {}
    lines, values = lines[:, is_known], values[is_known]
    if model.is_regression:
        targets = number_targets(lines)
    else:  # All of a target's new classes count as one more.
        sizes, is_new = np.diff(model.ensemble.trees.slot_start), lines == UNSEEN
        targets = class_targets(np.where(is_new, sizes[:, None], lines), sizes + is_new.any(axis=1))
        values = widen(values, model.ensemble.trees.slot_start, targets)
    truth = GroundTruth(targets, np.ones(len(values)), model.positive, model.threshold)
    return len(values), all_scores(values, truth, scoring)


def _code(target: Feature, value: object) -> float:
    try:
        return target.encode_value(value)
    except InvalidInput:
        return math.nan
