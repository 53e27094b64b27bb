"""On a very large table, the folds of the default search share a sample of the training rows."""

import numpy as np
import pandas as pd
import pytest

from tests.support.jobs import add_dataset, add_search, claim
from treefold.learning.algorithms.base import TableSize
from treefold.learning.plan import auto_search
from treefold.operations.jobs.jobs import get_job
from treefold.operations.jobs.kinds.training import open_job_data
from treefold.operations.jobs.run import run_job


@pytest.mark.parametrize(
    ("n_rows", "n_candidates", "cv_rows"),
    [(10**6, 2, None), (10**7, 1, 500_000), (10**7, 4, None)],
)
def test_only_a_lone_candidate_is_folded_on_a_sample(n_rows, n_candidates, cv_rows):
    size = TableSize("classification", n_rows, 20, 1, 2)
    assert auto_search.auto_cv_rows(size, n_candidates) == cv_rows


@pytest.mark.parametrize(("rare_share", "n_folded"), [(0.5, 3000), (0.1, 10_000), (0.01, 16_000)])
def test_the_sample_keeps_enough_of_each_class_and_the_model_learns_from_all_rows(
    context, monkeypatch, rare_share, n_folded
):
    limits = {"_WORK_FOR_ALL_BOOSTERS": 1, "_WORK_FOR_TWO_BOOSTERS": 1, "_WORK_IN_SAMPLE": 1}
    for name, value in (limits | {"_FEWEST_SAMPLED_ROWS": 3000, "_MOST_ROUNDS": 100}).items():
        monkeypatch.setattr(auto_search, name, value)
    random = np.random.default_rng(0)
    x, shops = random.normal(size=20_000), random.integers(50, size=20_000)
    signal = x + shops % 2 + random.normal(0, 0.2, len(x))
    frame = pd.DataFrame({"x": x, "shop": [f"s{each}" for each in shops]})
    frame["y"] = signal > np.quantile(signal, 1 - rare_share)
    request = {"target": "y", "scoring": "roc_auc", "cv": {"kind": "stratified"}}
    job_id = add_search(context, add_dataset(context, frame), **request)
    run_job(context, claim(context))
    job = get_job(context, job_id)
    job_data = open_job_data(context, job.training_plan, 1)
    tested = np.concatenate([fold.test for fold in job_data.folds])
    assert len(tested) == len(set(tested)) == pytest.approx(n_folded, rel=0.01)
    assert all({*fold.train, *fold.test} == set(tested) for fold in job_data.folds)
    result = job.training_result
    assert result.n_rows["train"] == 16_000
    assert result.cv.mean > 0.97 and result.holdout["roc_auc"] > 0.97
