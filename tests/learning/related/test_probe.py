import numpy as np
import pytest

from treefold.core.data.targets import class_targets
from treefold.learning.related.probe import Probe

GROUPS = np.arange(300) // 3


@pytest.mark.parametrize(("is_easy", "n_forests"), [(True, 3), (False, 6)])
def test_random_folds_are_fitted_only_where_they_could_show_a_gap(is_easy, n_forests, monkeypatch):
    values = np.random.default_rng(0).normal(size=(100, 2))[GROUPS]
    labels = values[:, 0 if is_easy else 1] > 0
    probe = Probe(values[:, :1], class_targets(labels[None], [2]), seed=0, n_threads=1)
    fitted, fit = [], probe.fit
    monkeypatch.setattr(probe, "fit", lambda rows: fitted.append(rows) or fit(rows))
    assert probe.gap_by_group(GROUPS, is_pilot=False).flatters != is_easy
    assert len(fitted) == n_forests
