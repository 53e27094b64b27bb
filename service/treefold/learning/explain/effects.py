"""Partial dependence: the mean prediction over some rows, with one feature set to each value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treefold.errors import InvalidInput, suggest
from treefold.learning.model.model import Model
from treefold.learning.model.outputs import keyed_values
from treefold.schemas.common import Label
from treefold.schemas.explanations import Effect
from treefold.tables.features.feature import UNSEEN, Feature
from treefold.tables.types.dates import calendar_column, date_at, write_date
from treefold.tables.types.durations import write_duration

_N_POINTS, _MOST_CATEGORIES = 20, 100


def place_of_feature(names: Sequence[str], name: str) -> int:
    if name not in names:
        detail = f"The model has no feature {name!r:.80}. {suggest(name, names)}"
        raise InvalidInput("unknown_feature", detail)
    return names.index(name)


def partial_dependence(
    model: Model,
    name: str,
    matrix: np.ndarray,
    values: Sequence[object] | None = None,
    n_threads: int = 1,
) -> Effect:
    """`matrix` holds the encoded rows to average over, and gives the default `values`."""
    place = place_of_feature(model.encoder.names, name)
    if not len(matrix):
        raise InvalidInput(
            "no_rows", "An effect is an average over rows, so it needs at least one."
        )
    feature = model.encoder.features[place]
    columns = np.flatnonzero(model.encoder.feature_of_column == place)
    points = _grid(feature, matrix[:, columns[0]]) if values is None else _read(feature, values)
    settings = np.column_stack([points, *(calendar_column(points, each) for each in feature.parts)])
    changed, means = np.array(matrix, order="C"), np.empty((len(points), model.n_slots))
    for setting, mean in zip(settings, means, strict=True):
        changed[:, columns] = setting
        mean[:] = model.predict_values(changed, n_threads).mean(axis=0)
    predictions: list[Any] = (
        keyed_values(model, means) if model.positive is None else means[:, model.positive].tolist()
    )
    return Effect(
        feature=name,
        type=feature.type,
        values=[_written(feature, point) for point in points.tolist()],
        predictions=predictions,
        positive_class=model.positive_class,
        n_rows=len(matrix),
    )


def _grid(feature: Feature, cells: np.ndarray) -> np.ndarray:
    """Numbers are ones that rows really hold, so that counts stay whole and days stay days."""
    known = cells[~np.isnan(cells)]
    if feature.categories is not None:
        counts = np.bincount(known.astype(np.int64), minlength=len(feature.categories))
        return np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]).astype(np.float64)
    distinct, shares = np.unique(known), (np.arange(_N_POINTS) + 0.5) / _N_POINTS
    if len(distinct) <= _N_POINTS:
        return distinct
    points = np.unique(np.quantile(known, shares, method="nearest"))
    if len(points) < _N_POINTS / 2:  # Most rows hold one value, such as 0.
        points = np.union1d(points, np.quantile(distinct, shares[::2], method="nearest"))
    return points


def _read(feature: Feature, values: Sequence[object]) -> np.ndarray:
    points = feature.encode_list(given := list(values))
    is_unseen = (points == UNSEEN) & (feature.categories is not None)
    if len(wrong := np.flatnonzero(is_unseen | np.isnan(points))):
        detail = f"{given[wrong[0]]!r:.80} is no value of {feature.name!r} that the model knows."
        raise InvalidInput("invalid_value", detail)
    return points


def _written(feature: Feature, point: float) -> Label:
    """As a prediction takes it."""
    if feature.categories is not None:
        return feature.categories[int(point)]
    if feature.type == "datetime":
        return write_date(date_at(point))
    if "clock" in feature.conventions:
        return write_duration(point)
    return int(point) if point.is_integer() and abs(point) < 2**53 else point
