"""The probability from which the positive class is best predicted."""

import numpy as np

from treefold.learning.scores.metrics import ClassCounts, GroundTruth, rank_scores, score_counts
from treefold.schemas.training import Costs


def best_threshold(metric: str, shares: np.ndarray, truth: GroundTruth) -> float:
    """Midway between two predicted probabilities. Of equally good ones, the nearest to 0.5."""
    assert truth.positive is not None
    is_positive = truth.targets.classes() == truth.positive
    ranking = rank_scores(shares[:, truth.positive], is_positive, truth.weights)
    # The first choice, above every probability, flags no row.
    true, false = (np.append(0, sums) for sums in ranking[1:])
    bounds = np.concatenate([[1], ranking.thresholds, [0]])
    thresholds = (bounds[:-1] + bounds[1:]) / 2
    flagged, actual = true + false, np.array([false[-1], true[-1]])
    counts = ClassCounts(
        hits=np.column_stack([false[-1] - false, true]),
        predicted=np.column_stack([flagged[-1] - flagged, flagged]),
        actual=np.broadcast_to(actual, (len(true), 2)),
    )
    scores = score_counts(metric, counts, positive=1)
    if thresholds[0] <= ranking.thresholds[0]:  # No threshold lies above a probability of 1.
        scores[0] = -np.inf
    best = thresholds[scores >= scores.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def cheapest_threshold(costs: Costs, shares: np.ndarray, truth: GroundTruth) -> float:
    """The break-even point if it is within two standard errors of the cheapest threshold.

    It is right for calibrated probabilities, and free of noise. Where the rows prove it wrong, as
    after class weights, the middle one of the thresholds within one error is steadier than the best.
    """
    assert truth.positive is not None
    is_positive, own = truth.targets.classes() == truth.positive, shares[:, truth.positive]
    at_stake = np.where(is_positive, 1 - costs.break_even, costs.break_even) * truth.weights
    at_stake /= at_stake.max()
    ranking, squares = (rank_scores(own, is_positive, each) for each in (at_stake, at_stake**2))
    # The first choice flags no row, and each later one flags the rows of one more probability.
    totals = np.append(0, ranking.false_positives - ranking.true_positives)
    variances = np.append(0, squares.false_positives + squares.true_positives)
    highs, lows = np.append(1, ranking.thresholds), np.append(ranking.thresholds, 0)
    if highs[1] == 1:  # No threshold lies above a probability of 1.
        totals[0] = np.inf
    best = totals.argmin()
    # Two choices differ only in the rows between them, so those alone make the difference's noise.
    excess, error = totals - totals[best], np.sqrt(np.abs(variances - variances[best]))
    is_near = excess <= error
    # The cheapest of thousands looks better than it is, so beating one error proves too little.
    if ((excess <= 2 * error) & (lows < costs.break_even) & (costs.break_even <= highs)).any():
        return costs.break_even
    middle = np.flatnonzero(is_near)[is_near.sum() // 2]
    return float(lows[middle] + highs[middle]) / 2
