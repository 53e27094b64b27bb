"""Comparing a retrained model with the current one."""

import numpy as np
import pandas as pd
import pytest

from tests.support.jobs import add_dataset, claim, run_undisturbed
from treefold.errors import Conflict, InvalidInput
from treefold.operations.jobs.jobs import get_job
from treefold.operations.jobs.kinds.retraining import retrain
from treefold.operations.jobs.run import run_job
from treefold.operations.models.aliases import delete_alias, list_moves
from treefold.operations.models.registry import delete_model, get_model
from treefold.schemas.common import Paging
from treefold.schemas.models import RetrainRequest


def sales(n_days, turn=10**6):
    """Ten rows a day. From day `turn` on, price works the other way."""
    random, day = np.random.default_rng(0), np.arange(2000) // 10
    price = random.random(2000).round(4)
    sold = np.where(day < turn, 10, -10) * price + random.normal(0, 1, 2000)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"when": when, "price": price, "sold": sold.round(4)})[: 10 * n_days]


def train(context, frame, **request):
    usual = {"algorithm": "cart", "grid": {"max_depth": [5]}, "features": ["when", "price"]}
    run_undisturbed(
        context, add_dataset(context, frame), target="sold", model_name="m", **usual | request
    )


def start(context, frame, **fields):
    return retrain(context, "m", RetrainRequest(dataset_id=add_dataset(context, frame), **fields))


def finish(context, job):
    run_job(context, claim(context, job_id=job.id))
    job = get_job(context, job.id)
    assert job.state == "succeeded", job.error
    assert get_model(context, job.model_id).result == job.result
    return job.training_result.comparison, [each.code for each in job.warnings]


BY_TIME = {
    "holdout": {"fraction": 0.2, "by": "when", "kind": "time"},
    "cv": {"kind": "time", "column": "when", "folds": 2},
}


@pytest.mark.parametrize("algorithm", ["cart", "gradient_boosting"])
def test_after_a_time_split_only_the_newest_rows_decide(context, algorithm):
    train(context, sales(100), algorithm=algorithm, **BY_TIME)
    assert get_model(context, "m").plan["refit_on_all"]
    job = start(context, sales(200, turn=100), promote=True)
    found, _ = finish(context, job)
    assert (found.n_rows, found.is_no_worse, found.promoted) == (400, True, True)
    assert get_model(context, "m").version == 2
    move = list_moves(context, "m", "current", Paging()).items[0]
    assert (move.reason, move.by) == ("retraining", job.id)


def test_rows_that_the_current_version_saw_are_left_out(context):
    train(context, sales(190), **BY_TIME)
    found, _ = finish(context, start(context, sales(200), compare=True))
    assert (found.n_rows, found.promoted) == (100, False)
    assert abs(found.score - found.current_score) < 0.3  # Neither has seen the answers.
    found, codes = finish(context, start(context, sales(190), promote=True))
    assert (found.n_rows, found.is_no_worse, "not_promoted" in codes) == (0, None, True)
    assert get_model(context, "m").version == 1


@pytest.mark.parametrize("scoring", ["r2", "rmse", "neg_mean_absolute_error"])
def test_a_worse_version_is_kept_but_not_promoted(context, scoring):
    train(context, sales(100), scoring=scoring, **BY_TIME)
    spoilt = sales(200)[1000:]
    spoilt.loc[:1799, "sold"] = spoilt.loc[:1799, "sold"].to_numpy()[::-1]
    found, codes = finish(context, start(context, spoilt, promote=True))
    assert (found.is_no_worse, found.promoted, "not_promoted" in codes) == (False, False, True)
    assert get_model(context, "m").version == 1


def test_an_alias_that_moved_meanwhile_is_left_alone(context):
    train(context, sales(100), features=["price"], holdout={"fraction": 0.2}, cv={"kind": "kfold"})
    job = start(context, sales(200, turn=100)[1000:], promote=True)
    delete_alias(context, "m", "current")
    with pytest.raises(Conflict, match=job.id):
        delete_model(context, "m@1")
    found, codes = finish(context, job)
    assert (found.is_no_worse, found.promoted, "not_promoted" in codes) == (True, False, True)


def test_a_comparison_needs_a_holdout(context):
    train(context, sales(20), holdout=None)
    with pytest.raises(InvalidInput, match="no holdout"):
        start(context, sales(40), compare=True)
