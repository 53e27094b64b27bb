import pytest

from tests.support.jobs import add_dataset, add_search, claim
from tests.support.samples import customers
from tests.support.service import open_context
from treefold.errors import InvalidInput, Unavailable


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with open_context(tmp_path_factory.mktemp("limits"), max_job_bytes=5_000_000) as context:
        yield context, add_dataset(context, customers(2000))


def test_a_full_queue_refuses_until_a_job_starts(store, monkeypatch):
    context, _ = store
    while claim(context):
        pass
    monkeypatch.setattr(context.settings, "max_queued_jobs", 2)
    for _ in range(2):
        add_search(*store, target="churn", algorithm="cart")
    with pytest.raises(Unavailable, match="TREEFOLD_MAX_QUEUED_JOBS"):
        add_search(*store, target="churn", algorithm="cart")
    claim(context)
    add_search(*store, target="churn", algorithm="cart")


@pytest.mark.parametrize(
    "grid",
    [
        {"n_estimators": [10, 200]},
        {"max_depth": [3, None]},
        [{"max_depth": [3]}, {"min_samples_leaf": [1]}],
        {"algorithm": ["cart", "extra_trees"]},
        {"min_samples_leaf": {"start": 1, "stop": 60, "step": 50}},
    ],
)
def test_memory_is_estimated_for_the_largest_candidate(store, grid):
    with pytest.raises(InvalidInput, match="TREEFOLD_MAX_JOB_BYTES"):
        add_search(*store, target="spend", grid=grid)


@pytest.mark.parametrize(
    "grid",
    [
        {"n_estimators": [10, 20]},
        {"max_depth": [3, 6]},
        {"min_samples_leaf": [20, 0.1]},
        {"min_samples_split": [40]},
        {"max_leaf_nodes": [50]},
        {"max_samples": [100, 0.1]},
    ],
)
def test_every_way_to_a_smaller_forest_lowers_the_estimate(store, grid):
    assert add_search(*store, target="spend", grid=grid)
