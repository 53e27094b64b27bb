import numpy as np
import pytest

from treefold.core.data.targets import class_targets, number_targets
from treefold.learning.report.bootstrap import Bootstrap, estimates
from treefold.learning.scores.metrics import GroundTruth, metrics_for, score_many
from treefold.learning.scores.summary import all_scores


def estimate(predictions, truth, units=None):
    scores, n_rows = (
        all_scores(predictions, truth, "mae" if truth.targets.is_regression else "f1"),
        len(predictions),
    )
    bootstrap = Bootstrap(n_rows, predictions.shape[1], n_rows, units, n_threads=1)
    return estimates(
        scores, {}, bootstrap.deviations(list(scores), predictions, truth), truth, n_rows
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_many_weightings_score_as_each_does_alone(n_classes):
    random = np.random.default_rng(0)
    targets = number_targets(random.random((1, 60)))
    predictions = random.random((1, 60, max(n_classes, 1))).round(1)
    if n_classes:
        targets = class_targets(random.integers(0, n_classes, (1, 60)), [n_classes])
    truth = GroundTruth(targets, random.poisson(1, (4, 60)) * 1.0, 1 if n_classes == 2 else None)
    names = metrics_for(not n_classes, n_classes == 2)
    together = score_many(names, predictions, truth)
    for line, weights in enumerate(truth.weights):
        alone = score_many(names, predictions, truth._replace(weights=weights))
        assert [together[name][line] for name in names] == pytest.approx(
            [alone[name][0] for name in names]
        )


def test_intervals_cover_the_true_value_about_as_often_as_they_claim():
    covered = 0
    for seed in range(100):
        truth = GroundTruth(
            number_targets(np.random.default_rng(seed).normal(size=(1, 100))), np.ones(100)
        )
        found = estimate(np.zeros((100, 1)), truth)["mae"]
        covered += found.low <= np.sqrt(2 / np.pi) <= found.high
    assert 88 <= covered <= 99


def test_copies_of_a_subject_do_not_narrow_its_interval():
    actual = np.random.default_rng(0).normal(size=50)
    truth = GroundTruth(number_targets(np.repeat(actual, 9)[None]), np.ones(450))
    by_rows, by_groups = (
        estimate(np.zeros((450, 1)), truth, units)["mae"] for units in (None, np.arange(450) // 9)
    )
    assert (by_groups.high - by_groups.low) / (by_rows.high - by_rows.low) == pytest.approx(
        3, rel=0.2
    )


def test_a_perfect_score_on_few_rows_is_no_certainty():
    classes = np.arange(30) % 2
    found = estimate(
        np.eye(2)[classes], GroundTruth(class_targets(classes[None], [2]), np.ones(30), 1)
    )
    assert (found["accuracy"].low, found["accuracy"].high) == pytest.approx((0.886, 1), abs=1e-3)
    assert found["roc_auc"].low < 0.9
