import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from treefold.core.data.targets import class_targets, number_targets
from treefold.learning.scores.metrics import GroundTruth, metrics_for, score


def peer_score(name, classes, shares, weights):
    decided, options = shares.argmax(axis=1), {"sample_weight": weights}
    if name == "log_loss":
        return peer.log_loss(classes, shares, **options)
    if name == "brier":
        return peer.brier_score_loss(classes == 0, shares[:, 0], **options)
    if name in ("roc_auc", "average_precision") and shares.shape[1] == 2:
        return getattr(peer, f"{name}_score")(classes == 0, shares[:, 0], **options)
    if name == "roc_auc":
        return peer.roc_auc_score(classes, shares, multi_class="ovr", **options)
    if name.endswith("accuracy"):
        return getattr(peer, f"{name}_score")(classes, decided, **options)
    rate, _, average = name.partition("_")
    options |= {"average": average} if average else {"pos_label": 0}
    return getattr(peer, f"{rate}_score")(classes, decided, zero_division=0, **options)


@given(seed=st.integers(0, 2**31), n_classes=st.sampled_from([2, 4]), weighted=st.booleans())
def test_class_metrics_equal_scikit_learns(seed, n_classes, weighted):
    random = np.random.default_rng(seed)
    classes = np.append(np.arange(n_classes), random.integers(0, n_classes, 12))
    votes = random.multinomial(3, random.dirichlet(np.ones(n_classes)), (2, len(classes))) / 3
    weights = random.uniform(0.1, 2, len(classes)) if weighted else np.ones(len(classes))
    truth = GroundTruth(
        class_targets(classes[None], [n_classes]), weights, 0 if n_classes == 2 else None
    )
    for name in metrics_for(False, n_classes == 2):
        assert score(name, votes, truth)[1] == pytest.approx(
            peer_score(name, classes, votes[1], weights)
        )


@given(seed=st.integers(0, 2**31), n_outputs=st.integers(1, 3), offset=st.sampled_from([0, 1e9]))
def test_number_metrics_equal_scikit_learns(seed, n_outputs, offset):
    random = np.random.default_rng(seed)
    actual, answers = random.normal(size=(2, 30, n_outputs)) + offset
    weights = random.uniform(0.1, 2, 30)
    truth = GroundTruth(number_targets(actual.T), weights)
    for name, function, sign in [
        ("r2", peer.r2_score, 1),
        ("neg_mean_squared_error", peer.mean_squared_error, -1),
        ("mape", peer.mean_absolute_percentage_error, 1),
        ("rmse", peer.root_mean_squared_error, 1),
        ("neg_mean_absolute_error", peer.mean_absolute_error, -1),
    ]:
        expected = sign * function(actual, answers, sample_weight=weights)
        assert score(name, answers[None], truth)[0] == pytest.approx(expected)
