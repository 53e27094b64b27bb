"""How far new rows have moved from a model's training rows."""

import math
from dataclasses import dataclass

import numpy as np
import orjson

from treefold.schemas.batches import FeatureDrift
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table

_SAMPLE_ROWS = 20_000
_N_QUANTILES = 10
# Rarer categories share a bin, since thousands of near-empty bins would differ by chance alone.
_N_CATEGORIES = 20
_DRIFTED_PSI = 0.25  # The customary line for a major shift.
_CHANCE_DEVIATIONS = 3.72  # Passed by one normal draw in 10,000.


def _value_columns(encoder: Encoder) -> list[tuple[int, Feature]]:
    """Each feature, and the place of its own value in the matrix."""
    return [
        (place, column.feature)
        for place, column in enumerate(encoder.columns)
        if column.part == "value"
    ]


def _choose_edges(feature: Feature, values: np.ndarray) -> np.ndarray:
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


def _count(feature: Feature, edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A bin for each edge, then one for all other values, and one for missing ones."""
    known = values[~np.isnan(values)]
    places = edges.searchsorted(known)
    if feature.categories is not None:
        places[np.append(edges, -1)[places] != known] = len(edges)
    counts = np.bincount(places, minlength=len(edges) + 2)
    counts[-1] = len(values) - len(known)
    return counts


def drift_reference(encoder: Encoder, matrix: np.ndarray) -> bytes:
    """Each feature's bins and the training rows' counts in them, as JSON."""
    rows: np.ndarray | slice = slice(None)
    if len(matrix) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(matrix), _SAMPLE_ROWS, replace=False))
    reference = {}
    for place, feature in _value_columns(encoder):
        values = matrix[rows, place]
        edges = _choose_edges(feature, values)
        reference[feature.name] = (edges.tolist(), _count(feature, edges, values).tolist())
    return orjson.dumps(reference)


@dataclass
class _FeatureCounts:
    place: int
    feature: Feature
    edges: np.ndarray
    before: np.ndarray
    after: np.ndarray
    n_unseen: int = 0


class DriftMeter:
    """Counts rows as they pass, so that none needs to be kept."""

    def __init__(self, encoder: Encoder, reference: bytes) -> None:
        self._counts, by_name = [], orjson.loads(reference)
        for place, feature in _value_columns(encoder):
            edges, counts = map(np.array, by_name[feature.name])
            self._counts.append(
                _FeatureCounts(place, feature, edges, counts, np.zeros_like(counts))
            )

    def add(self, table: Table, matrix: np.ndarray) -> None:
        for counted in self._counts:
            counts = _count(counted.feature, counted.edges, matrix[:, counted.place])
            if counted.feature.categories is not None:  # The matrix holds an unseen one as missing.
                n_unseen = int(counts[-1]) - table.values(counted.feature.name).null_count
                counts[-2:] += n_unseen, -n_unseen
                counted.n_unseen += n_unseen
            counted.after += counts

    def report(self) -> list[FeatureDrift]:
        return sorted(map(_compare, self._counts), key=lambda drift: -drift.psi)


def _compare(counted: _FeatureCounts) -> FeatureDrift:
    feature, counts = counted.feature, np.array([counted.before, counted.after], float)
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
        unseen_share=None if feature.categories is None else counted.n_unseen / n_rows[1],
    )
