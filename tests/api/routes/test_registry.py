"""Descriptions, aliases' history, and tidying."""

import pytest

from tests.support.orders import run_batch
from tests.support.samples import customers
from treefold.errors import Conflict, InvalidInput, NotFound


@pytest.fixture(scope="module")
def add_version(client):
    dataset = client.upload(customers())

    def add(name, target="churn", features=("age", "plan"), **fields):
        request = {"algorithm": "cart", "model_name": name, "features": features, **fields}
        return client.wait(client.train(dataset, target, **request))

    return add


def test_a_list_has_descriptions_tags_and_scores(service, client, add_version):
    job = add_version("described", scoring="neg_log_loss")
    add_version("described", holdout=None)
    client.describe("described@1", "<b>First</b>", tags={"team": "web", "a.b": "\0", "old": ""})
    assert client.describe("described@1", tags={"old": None}).description == "<b>First</b>"
    second, first = client.models(name="described")
    assert (first.holdout_score, second.holdout_score) == (
        job.result["holdout"]["neg_log_loss"],
        None,
    )
    assert (first.tags.keys(), first.target_names) == ({"team", "a.b"}, ["churn"])
    for tag, n_found in (("team", 1), ("team=web", 1), ("a.b", 1), ("team=", 0), ("old", 0)):
        assert len(client.models(name="described", tag=tag)) == n_found
    for tags in ({"a b": "c"}, {f"k{n}": "" for n in range(50)}):
        with pytest.raises(InvalidInput):
            client.describe("described", tags=tags)
    for page in ("/ui/models?name=described", "/ui/models/described/use"):
        assert "&lt;b&gt;First" in service.http.get(page).text


def test_rollbacks_go_ever_further_back_and_a_repeated_one_counts_once(
    service, client, add_version
):
    for job in [add_version("rolled") for _ in range(3)]:
        client.promote(job)
    client.delete_alias("rolled", "current")
    for _ in range(2):
        again = service.http.post(
            "/v1/models/rolled/aliases/current/rollback", headers={"Idempotency-Key": "rolled"}
        )
        assert (again.status_code, again.json()["version"]) == (200, 3)
    assert "Roll current back to version 2" in service.http.get("/ui/models/rolled/use").text
    assert [client.rollback("rolled").version for _ in range(2)] == [2, 1]
    with pytest.raises(Conflict, match="no earlier version"):
        client.rollback("rolled")
    assert [(each.version, each.reason) for each in reversed(client.history("rolled"))] == [
        *[(1, "first_version"), (2, "promotion"), (3, "promotion"), (None, "removal")],
        *[(3, "rollback"), (2, "rollback"), (1, "rollback")],
    ]
    client.promote("rolled@3")
    client.delete_model("rolled@1")
    with pytest.raises(Conflict, match="rolled@1, has been deleted"):
        client.rollback("rolled")
    with pytest.raises(NotFound, match="Did you mean 'current'"):
        client.history("rolled", "curent")


def test_another_target_needs_force_and_new_features_warn(client, add_version):
    add_version("guarded")
    wider = client.promote(add_version("guarded", features=["age", "income"]))
    assert [(each.code, "'income'" in each.message) for each in wider.warnings] == [
        ("new_features", True)
    ]
    other = add_version("guarded", target="spend", features=["age"])
    with pytest.raises(Conflict, match="regression of 'spend'"):
        client.promote(other)
    assert client.model("guarded").version == 2
    assert client.promote(other, "new").warnings == []
    assert [each.code for each in client.promote(other, force=True).warnings] == ["other_target"]


def test_pruning_spares_what_is_in_use(client, add_version):
    jobs = [add_version("pruned") for _ in range(7)]
    client.promote(jobs[1])
    client.promote(jobs[2])
    client.predict_rows("pruned@4", customers(1))
    client.monitoring("pruned@4")
    assert client.prune_models("pruned", keep=0, older_than_days=1).deleted == []
    trial = client.prune_models("pruned", keep=2, dry_run=True)
    assert (trial.deleted, list(trial.spared)) == (
        ["pruned@1", "pruned@5"],
        ["pruned@2", "pruned@4"],
    )
    assert len(client.models(name="pruned")) == 7
    assert client.prune_models("pruned", keep=2).deleted == trial.deleted
    assert [each.version for each in client.models(name="pruned")] == [7, 6, 4, 3, 2]


def test_a_deleted_job_takes_its_predictions_and_leaves_its_model_whole(service, client):
    dataset = client.upload(customers().drop(columns="spend"))
    request = {"algorithm": "cart", "grid": {"max_depth": [1, 3]}, "model_name": "orphaned"}
    search = client.wait(client.search(dataset, "churn", **request))
    batch = run_batch(service, "orphaned", customers(20))["id"]
    folder = service.data_dir / "artifacts" / "jobs" / batch
    assert folder.exists()
    for job in (search, batch):
        client.delete_job(job)
        with pytest.raises(NotFound):
            client.delete_job(job)
    assert not folder.exists()
    assert len(client.report("orphaned").validation_curves[0].points) == 2
    assert client.wait(client.retrain("orphaned", dataset)).kind == "search"
    assert "/ui/jobs/job_" not in service.http.get("/ui/models/orphaned").text
