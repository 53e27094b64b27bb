import pytest

from tests.support.jobs import add_dataset, add_search, claim, job_of
from tests.support.samples import customers
from tests.support.service import open_context
from treefold.errors import InvalidInput, Unavailable
from treefold.operations.jobs import memory_limit
from treefold.operations.jobs.run import run_job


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


def test_without_the_setting_a_job_must_fit_the_machine_that_runs_it(context, monkeypatch):
    monkeypatch.setattr(memory_limit, "machine_bytes", lambda: 1_000_000)
    dataset_id = add_dataset(context, customers(2000))
    with pytest.raises(InvalidInput, match="its container has 1,000,000"):
        add_search(context, dataset_id, target="spend", algorithm="random_forest")
    context.settings.workers = 0
    job_id = add_search(context, dataset_id, target="spend", algorithm="random_forest")
    run_job(context, claim(context))
    assert job_of(context, job_id).error["code"] == "job_too_large"


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": 500}),
        ("0::/pod/box", {"pod/memory.max": 500, "pod/box/memory.max": "max"}),
        ("5:cpu,cpuacct:/\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 500}),
    ],
)
def test_limits_are_found_in_either_version_of_cgroups(tmp_path, groups, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert list(memory_limit.cgroup_limits(tmp_path)) == [500]
