"""The probability from which the positive class is best predicted."""

import numpy as np

from treefold.learning.scores.metrics import ClassCounts, GroundTruth, rank_scores, score_counts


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
