"""How far new rows, and a model's answers to them, have moved from what training saw."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import orjson

from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import decide
from treefold.schemas.batches import DriftLevel, FeatureDrift
from treefold.schemas.common import ColumnNotice, Notice
from treefold.tables.features.encoder import Encoder

_SAMPLE_ROWS = 20_000  # Of the training rows. More would barely move the deciles.
_N_QUANTILES = 10
# Rarer categories share a bin, since thousands of near-empty bins would differ by chance alone.
_N_CATEGORIES = 20
MOST_EDGES = 2 * _N_QUANTILES + 1
_MODERATE_PSI, _MAJOR_PSI = 0.1, 0.25  # The customary lines.
_CHANCE_DEVIATIONS = 3.72  # Passed by one normal draw in 10,000.
_CELLS_PER_STEP = 1 << 16  # What is counted at once stays in the processor's cache.
LEVELS: tuple[DriftLevel, ...] = ("none", "moderate", "major")


class BinnedColumn(NamedTuple):
    name: str
    is_category: bool
    edges: list[float]  # The upper ends of a number's bins, or the codes that have a bin each.
    counts: list[int]  # In training: for each edge, then for all other values, then missing.


class Bins:
    """Counts are one flat array. Each column has its `BinnedColumn.counts`, and then the unseen."""

    def __init__(self, columns: Sequence[BinnedColumn]) -> None:
        self.columns = list(columns)
        sizes = np.array([len(each.edges) + 3 for each in columns], np.int64)
        self.size, self._starts = int(sizes.sum()), sizes.cumsum() - sizes
        self._unseen = self._starts + sizes - 1
        self._missing, self._other = self._unseen - 1, self._unseen - 2
        self._before = np.array([n for each in columns for n in (*each.counts, 0)], np.int64)
        self._places = {each.name: place for place, each in enumerate(columns)}
        is_category = np.array([each.is_category for each in columns], np.bool_)
        self._categories, self._numbers = np.flatnonzero(is_category), np.flatnonzero(~is_category)

        self._edges = np.full((sizes[self._numbers].max(initial=3) - 3, len(self._numbers)), np.inf)
        for line, place in zip(self._edges.T, self._numbers, strict=True):
            line[: sizes[place] - 3] = self.columns[place].edges
        # Each category's bin by its code. A column's last entry stands for all higher codes.
        tables = [np.empty(0, np.int64)]
        for place in self._categories:
            codes = np.array(self.columns[place].edges, np.int64)
            tables.append(np.full(codes.max(initial=0) + 2, self._other[place]))
            tables[-1][codes] = self._starts[place] + np.arange(len(codes))
        ends = np.cumsum([len(table) for table in tables])
        self._bin_of_code = np.concatenate(tables)
        self._first_code, self._last_code = ends[:-1], ends[1:] - 1

    def count(self, values: np.ndarray, warnings: Iterable[Notice] = ()) -> np.ndarray:
        """`values` has one column for each of ours. The warnings tell unseen from missing."""
        counts = np.zeros(self.size, np.int64)
        step = max(16, _CELLS_PER_STEP // max(1, len(self.columns)))
        for start in range(0, len(values), step):
            block = values[start : start + step]
            numbers, codes = block[:, self._numbers], block[:, self._categories]
            n_below = np.zeros_like(numbers, np.uint8)
            for edges in self._edges:
                n_below += numbers > edges
            entries = np.fmin(codes + self._first_code, self._last_code).astype(np.int64)
            for places, cells, bins in (
                (self._numbers, numbers, self._starts[self._numbers] + n_below),
                (self._categories, codes, self._bin_of_code[entries]),
            ):
                bins = np.where(np.isnan(cells), self._missing[places], bins)
                counts += np.bincount(bins.ravel("K"), minlength=self.size)
        for warning in warnings:
            if isinstance(warning, ColumnNotice) and warning.n_unseen:
                place = self._places[warning.column]
                counts[self._missing[place]] -= warning.n_unseen
                counts[self._unseen[place]] += warning.n_unseen
        return counts

    def compare(self, after: np.ndarray) -> list[FeatureDrift]:
        """Greatest first. Without rows there is nothing to compare."""
        if not after.any():
            return []
        counts = np.array([self._before, after], np.float64)
        n_rows = np.maximum(self._by_column(counts), 1)
        missing, unseen = counts[:, self._missing] / n_rows, after[self._unseen] / n_rows[1]
        counts[:, self._other] += counts[:, self._unseen]
        counts[:, self._unseen] = 0
        is_used = counts.sum(axis=0) > 0
        counts += 0.5  # Half a row in each bin keeps the logarithm finite.
        totals = self._by_column(counts * is_used)
        old, new = counts / totals.repeat(self._unseen + 1 - self._starts, axis=1)
        psi = self._by_column((new - old) * np.log(new / old) * is_used)
        # Two samples of one population give a scaled chi-square. This is its Wilson-Hilferty quantile.
        freedom = np.maximum(self._by_column(is_used.astype(np.int64)) - 1, 1)
        spread = 2 / (9 * freedom)
        chance = freedom * (1 - spread + _CHANCE_DEVIATIONS * np.sqrt(spread)) ** 3
        is_real = psi > chance * (1 / n_rows).sum(axis=0)
        levels = np.searchsorted([_MODERATE_PSI, _MAJOR_PSI], psi) * is_real
        return [
            FeatureDrift(
                feature=self.columns[place].name,
                psi=psi[place],
                drifted=bool(levels[place]),
                level=LEVELS[levels[place]],
                missing_share=missing[1, place],
                training_missing_share=missing[0, place],
                unseen_share=unseen[place] if self.columns[place].is_category else None,
            )
            for place in np.argsort(-psi, kind="stable")
        ]

    def _by_column(self, counts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(counts, self._starts, axis=-1)


def _choose_edges(is_category: bool, values: np.ndarray) -> np.ndarray:
    """The upper ends of a number's bins, or the codes of the categories that have a bin each."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if is_category:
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


def _bin_columns(kinds: Sequence[tuple[str, bool]], values: np.ndarray) -> list[BinnedColumn]:
    """`kinds` has each column's name, and whether it is a category."""
    columns = []
    for (name, is_category), line in zip(kinds, values.T, strict=True):
        edges = _choose_edges(is_category, line).tolist()
        columns.append(BinnedColumn(name, is_category, edges, [0] * (len(edges) + 2)))
    counts = iter(Bins(columns).count(values).tolist())
    return [
        each._replace(counts=[next(counts) for _ in range(len(each.edges) + 3)][:-1])
        for each in columns
    ]


def _feature_values(encoder: Encoder, matrix: np.ndarray) -> np.ndarray:
    """Without the calendar parts of dates."""
    if len(encoder.columns) == len(encoder.features):
        return matrix
    return matrix[:, [column.part == "value" for column in encoder.columns]]


def drift_reference(encoder: Encoder, matrix: np.ndarray) -> bytes:
    """Each feature's edges and the training rows' counts, as JSON. This is a stored format."""
    if len(matrix) > _SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(len(matrix), _SAMPLE_ROWS, replace=False)
        matrix = matrix[np.sort(rows)]
    kinds = [(each.name, each.categories is not None) for each in encoder.features]
    columns = _bin_columns(kinds, _feature_values(encoder, matrix))
    return orjson.dumps({each.name: (each.edges, each.counts) for each in columns})


def answer_kinds(model: Model) -> list[tuple[str, bool]]:
    """Each target's prediction, and the positive class's probability, named as in a batch."""
    names = list(model.answer_types(with_probabilities=False))
    kinds = [(name, not model.is_regression) for name in names]
    if model.positive is not None:
        kinds.append((f"probability_{model.positive_class}", False))
    return kinds


def _answer_values(model: Model, values: np.ndarray) -> np.ndarray:
    if model.is_regression:
        return values
    lines = [decide(part, model.positive, model.threshold) for part in model.by_target(values)]
    if model.positive is not None:
        lines.append(values[:, model.positive])
    return np.array(lines, np.float64).T


class Drift(NamedTuple):
    features: list[FeatureDrift]
    predictions: list[FeatureDrift]


StoredBins = dict[Literal["features", "predictions"], list[BinnedColumn]]


def choose_bins(model: Model, reference: bytes, held_out: np.ndarray | None) -> StoredBins:
    """`reference` is from `drift_reference`, and `held_out` has answers for rows new to the model."""
    by_name, features = orjson.loads(reference), []
    for feature in model.encoder.features:
        edges, counts = by_name[feature.name]
        if feature.type == "datetime" and edges:
            # Time passes, so only dates before all of training's, and missing ones, are news.
            edges, counts = edges[:1], [counts[0], sum(counts[1:-1]), counts[-1]]
        features.append(BinnedColumn(feature.name, feature.categories is not None, edges, counts))
    if held_out is None:
        return {"features": features, "predictions": []}
    answers = _bin_columns(answer_kinds(model), _answer_values(model, held_out))
    return {"features": features, "predictions": answers}


class DriftMeter:
    """Turns rows into counts, so that none needs to be kept. Counts of any rows may be added up."""

    def __init__(self, stored: StoredBins) -> None:
        self._features, self._predictions = Bins(stored["features"]), Bins(stored["predictions"])

    def zeros(self) -> np.ndarray:
        return np.zeros(self._features.size + self._predictions.size, np.int64)

    def count(
        self, model: Model, matrix: np.ndarray, values: np.ndarray, warnings: Iterable[Notice]
    ) -> np.ndarray:
        features = self._features.count(_feature_values(model.encoder, matrix), warnings)
        if not self._predictions.size:
            return features
        return np.append(features, self._predictions.count(_answer_values(model, values)))

    def compare(self, counts: np.ndarray) -> Drift:
        features, predictions = np.split(counts, [self._features.size])
        return Drift(self._features.compare(features), self._predictions.compare(predictions))
