"""95% intervals by the bootstrap. A resample is a line of row weights, so all are scored in bulk."""

import math

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.core.jit.threads import blocks, ordered_map
from treefold.learning.scores.metrics import (
    FOR_CLASSES,
    FOR_TWO_CLASSES,
    GroundTruth,
    plain_name,
    score_many,
)
from treefold.schemas.reports import Estimate, Interval
from treefold.schemas.training import Scores

_Z = 1.959964
# The work is rows times classes times resamples, so a large holdout is sampled and resampled less.
_MOST_CELLS, _FEWEST_ROWS = 400_000, 500
_CELLS_OVER_RESAMPLES, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 10_000_000, 200, 1_000
_CELLS_AT_ONCE = 100_000
_SHARES = {*FOR_CLASSES, *FOR_TWO_CLASSES} - {"log_loss"}


class Bootstrap:
    """Draws the same resamples for every model, so that their differences are paired.

    `units` are resampled whole. Many rows are sampled first, and the spread scaled to `n_total`.
    """

    def __init__(
        self,
        n_rows: int,
        n_slots: int,
        n_total: int,
        units: np.ndarray | None,
        n_threads: int,
        most_resamples: int = _MOST_RESAMPLES,
    ) -> None:
        self._rows = sample_of(n_rows, max(_FEWEST_ROWS, _MOST_CELLS // n_slots))
        self._n_threads, n_sampled = n_threads, len(self._rows)
        # More rows of the same groups would narrow an interval by less, so theirs is left as it is.
        self._scale = math.sqrt(n_sampled / n_total) if units is None else 1
        self._units = np.unique(
            self._rows if units is None else units[self._rows], return_inverse=True
        )[1]
        affordable = _CELLS_OVER_RESAMPLES // (n_sampled * n_slots)
        n_resamples = min(max(affordable, _FEWEST_RESAMPLES), most_resamples)
        self._blocks = blocks(n_resamples, max(1, _CELLS_AT_ONCE // n_sampled))

    def deviations(
        self, names: list[str], predictions: np.ndarray, truth: GroundTruth
    ) -> dict[str, np.ndarray]:
        """How far each resample's score lies from the rows' own; NaN where it is undefined."""
        predictions, truth = predictions[None, self._rows], truth.take(self._rows)
        n_units = int(self._units.max()) + 1
        if n_units < 2:
            return {name: np.empty(0) for name in names}

        def score_block(block: range) -> dict[str, np.ndarray]:
            drawn = np.random.default_rng(block.start).integers(n_units, size=(len(block), n_units))
            drawn += n_units * np.arange(len(block))[:, None]
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            weights = counts[:, self._units] * truth.weights
            return score_many(names, predictions, truth._replace(weights=weights))

        parts = list(ordered_map(score_block, self._blocks, self._n_threads))
        return {
            name: self._scale * (np.concatenate([part[name] for part in parts]) - own)
            for name, own in score_many(names, predictions, truth).items()
        }


def interval(value: float | None, deviations: np.ndarray) -> Interval:
    defined = deviations[np.isfinite(deviations)]
    if value is None or not len(defined):
        return Interval(value=value)
    below, above = np.quantile(defined, [0.025, 0.975]).tolist()
    return Interval(value=value, low=value + min(below, 0), high=value + max(above, 0))


def estimates(
    scores: Scores,
    baseline: Scores,
    deviations: dict[str, np.ndarray],
    truth: GroundTruth,
    n_total: int,
) -> dict[str, Estimate]:
    found = {}
    for name, value in scores.items():
        bounds = interval(value, deviations[name])
        low, high = bounds.low, bounds.high
        if (
            value is not None
            and low is not None
            and high is not None
            and plain_name(name) in _SHARES
        ):
            # Resamples of rows that are all right are all right too, which is no certainty.
            if name == "accuracy" or value in (0, 1):
                counted = n_total if name == "accuracy" else _rarest_count(truth, n_total)
                least, most = _wilson(value, counted)
                low, high = min(low, least), max(high, most)
            low, high = max(low, 0), min(high, 1)
        found[name] = Estimate(value=value, low=low, high=high, baseline=baseline.get(name))
    return found


def _rarest_count(truth: GroundTruth, n_total: int) -> float:
    counts = np.bincount(truth.targets.labels.ravel())
    return float(counts[counts > 0].min() * n_total / len(truth.weights))


def _wilson(share: float, n_rows: float) -> tuple[float, float]:
    pull = _Z**2 / n_rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return centre - reach, centre + reach
