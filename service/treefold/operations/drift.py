"""How far new rows have moved from a model's training rows."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import orjson

from treefold.learning.model import Model
from treefold.operations.context import Context
from treefold.schemas.batches import FeatureDrift
from treefold.tables.encoding import Encoding
from treefold.tables.features import Feature
from treefold.tables.table import Table

_SAMPLE_ROWS = 20_000
_N_QUANTILES = 10
# Rarer categories share a bin, since thousands of near-empty bins would differ by chance alone.
_N_CATEGORIES = 20
_DRIFTED_PSI = 0.25  # The customary line for a major shift.
_CHANCE_DEVIATIONS = 3.72  # Passed by one normal draw in 10,000.


def _reference_key(model_id: str) -> str:
    return f"models/{model_id}/drift.json"


def _watched(encoding: Encoding) -> list[tuple[int, Feature]]:
    """Each feature, and the place of its own value in the matrix."""
    return [
        (place, column.feature)
        for place, column in enumerate(encoding.columns)
        if column.part == "value"
    ]


def _choose_marks(feature: Feature, values: np.ndarray) -> np.ndarray:
    """The upper ends of a number's bins, or the codes of the categories that have a bin each."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if feature.categories is not None:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:_N_CATEGORIES]])
    if not len(distinct):
        return distinct
    ends = distinct
    if len(distinct) > _N_QUANTILES:
        totals = counts.cumsum()
        places = totals.searchsorted(totals[-1] * np.arange(1, _N_QUANTILES + 1) / _N_QUANTILES)
        # A value that fills whole quantiles gets a bin to itself.
        common = places[counts[places] * _N_QUANTILES > totals[-1]]
        ends = distinct[np.union1d(places, np.maximum(common - 1, 0))]
    return np.append(np.nextafter(distinct[0], -np.inf), ends)


def _count(feature: Feature, marks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A bin for each mark, then one for all other values, and one for gaps."""
    known = values[~np.isnan(values)]
    places = marks.searchsorted(known)
    if feature.categories is not None:
        places[np.append(marks, -1)[places] != known] = len(marks)
    counts = np.bincount(places, minlength=len(marks) + 2)
    counts[-1] = len(values) - len(known)
    return counts


def keep_drift_reference(context: Context, model_id: str, model: Model, matrix: np.ndarray) -> None:
    """Called with the encoded training rows, before the model is published."""
    rows: np.ndarray | slice = slice(None)
    if len(matrix) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(matrix), _SAMPLE_ROWS, replace=False))
    reference = {}
    for place, feature in _watched(model.encoding):
        values = matrix[rows, place]
        marks = _choose_marks(feature, values)
        reference[feature.name] = (marks.tolist(), _count(feature, marks, values).tolist())
    with context.artifacts.write(_reference_key(model_id)) as file:
        file.write(orjson.dumps(reference))


@dataclass
class _Watch:
    place: int
    feature: Feature
    marks: np.ndarray
    before: np.ndarray
    after: np.ndarray
    n_unseen: int = 0


class DriftMeter:
    """Counts rows as they pass, so that none needs to be kept."""

    def __init__(self, context: Context, model_id: str, encoding: Encoding) -> None:
        self._watches = []
        with suppress(FileNotFoundError), context.artifacts.open(_reference_key(model_id)) as file:
            reference = orjson.loads(file.read())
            for place, feature in _watched(encoding):
                marks, counts = map(np.array, reference[feature.name])
                self._watches.append(_Watch(place, feature, marks, counts, np.zeros_like(counts)))

    def add(self, table: Table, matrix: np.ndarray) -> None:
        for watch in self._watches:
            counts = _count(watch.feature, watch.marks, matrix[:, watch.place])
            if watch.feature.categories is not None:  # The matrix holds an unseen one as a gap.
                n_unseen = int(counts[-1]) - table.values(watch.feature.name).null_count
                counts[-2:] += n_unseen, -n_unseen
                watch.n_unseen += n_unseen
            watch.after += counts

    def report(self) -> list[FeatureDrift] | None:
        """None for a model that was stored without a reference."""
        return sorted(map(_compare, self._watches), key=lambda drift: -drift.psi) or None


def _compare(watch: _Watch) -> FeatureDrift:
    feature, counts = watch.feature, np.array([watch.before, watch.after], float)
    n_rows = np.maximum(counts.sum(axis=1), 1)
    # Half a row in each bin keeps the logarithm finite.
    shares = counts[:, counts.any(axis=0)] + 0.5
    shares /= shares.sum(axis=1, keepdims=True)
    psi = float(((shares[1] - shares[0]) * np.log(shares[1] / shares[0])).sum())
    # Two samples of one population give a scaled chi-square; this is its Wilson-Hilferty quantile.
    freedom = max(shares.shape[1] - 1, 1)
    spread = 2 / (9 * freedom)
    chance = freedom * (1 - spread + _CHANCE_DEVIATIONS * math.sqrt(spread)) ** 3
    return FeatureDrift(
        feature=feature.name,
        psi=psi,
        drifted=psi > max(_DRIFTED_PSI, chance * float((1 / n_rows).sum())),
        missing_share=counts[1, -1] / n_rows[1],
        training_missing_share=counts[0, -1] / n_rows[0],
        unseen_share=None if feature.categories is None else watch.n_unseen / n_rows[1],
    )
