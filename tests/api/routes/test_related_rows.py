"""The split that a job chooses where the request leaves it open, and the scores beside it."""

import numpy as np
import pandas as pd
import pytest

from tests.support.jobs import add_dataset, add_search, claim
from tests.support.orders import post
from tests.support.samples import customers
from treefold.operations.jobs.jobs import get_job
from treefold.operations.jobs.kinds.training import open_job_data
from treefold.operations.jobs.run import run_job

FOREST = {"target": "label", "algorithm": "random_forest", "params": {"n_estimators": 10}}
START = pd.Timestamp("2023-01-01")


def people(n_rows=300, seed=0):
    """Nothing but remembering a person predicts the label."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 6)).round(5)).add_prefix("x")
    return table.assign(label=random.integers(0, 2, n_rows))


def snapshots(noise):
    """Each person four times. `noise` has a value for each of the six features."""
    table = pd.concat([people()] * 4).reset_index(names="person")
    table[[f"x{n}" for n in range(6)]] += np.random.default_rng(1).normal(0, noise, (1200, 6))
    return table


def diary(n_rows=1200):
    """Ten rows a day, in order, which share a level that nothing foretells."""
    random, days = np.random.default_rng(0), np.arange(n_rows) // 10
    level = random.normal(size=n_rows)[days] + random.normal(0, 0.2, n_rows)
    return people(n_rows)[["x0"]].assign(date=START + pd.to_timedelta(days, "D"), label=level)


def train(service, table, **request):
    return service.train(service.upload(table), **FOREST | request)


def retrain(service, job, table):
    body = {"dataset_id": service.upload(table)["id"]}
    return service.finish(post(service, f"/v1/models/{job['model_id']}/retrain", 202, json=body))


def split_of(job):
    related = job["plan"]["related_rows"] or {}
    return job["plan"]["holdout"]["kind"], related.get("by"), *related.get("columns", ())


def others(job):
    return {each["condition"]: each for each in job["result"]["other_scores"]}


def messages(job):
    return {each["code"]: each["message"] for each in job["warnings"]}


def coded(table):
    return table.assign(ref=table["person"].map("R{:03}".format)).drop(columns="person")


@pytest.mark.parametrize(
    ("table", "related"),
    [
        (snapshots(0).drop(columns="person"), ["copies"]),
        (snapshots(0.02).drop(columns="person"), ["copies"]),
        (snapshots(0.02), ["identifier", "person"]),
        (snapshots(0.02).replace({"person": {7: np.nan}}), ["identifier", "person"]),
        (coded(snapshots([0, 0, 0, 2, 2, 2])), ["identifier", "ref"]),
    ],
)
def test_relatives_stay_on_one_side_of_the_holdout_and_the_folds(service, table, related):
    job = train(service, table, cv={"folds": 3})
    assert split_of(job) == ("group", *related)
    assert max(job["result"]["holdout"]["accuracy"], job["result"]["cv"]["mean"]) < 0.65
    assert others(job)["random_split"]["value"] > 0.8
    assert job["plan"]["features"] == [f"x{n}" for n in range(6)]
    assert "cv.kind 'kfold'" in messages(job)["grouped_rows"]
    assert not messages(job).keys() & {"repeated_identifier", "duplicate_rows", "possible_leak"}
    model = service.get(f"/v1/models/{job['model_id']}")
    assert (model["plan"], model["warnings"]) == (job["plan"], job["warnings"])


@pytest.mark.parametrize("request_", [{}, {"algorithm": "cart", "grid": {"max_depth": [1, None]}}])
def test_a_random_splits_claim_is_that_of_the_candidate_that_remembers(service, request_):
    table = people()
    table["label"] ^= (table["x0"] > 0) & (table["label"] == 0)
    job = service.search(service.upload(pd.concat([table] * 3)), target="label", **request_)
    assert others(job)["random_split"]["value"] > 0.93


def test_intervals_count_a_row_and_its_copies_once(service):
    job = train(service, pd.concat([people()] * 9))
    report = service.get(f"/v1/models/{job['model_id']}/report")
    accuracy = report["metrics"]["accuracy"]
    assert accuracy["high"] - accuracy["low"] > 0.2  # It would be 0.085 for 540 separate rows.
    assert report["other_scores"] == job["result"]["other_scores"]


def test_an_oversampled_class_is_scored_on_other_originals(service):
    table = people(1000).assign(label=np.arange(1000) % 25 == 0)
    job = train(service, pd.concat([table, *[table[table["label"]]] * 23]), scoring="roc_auc")
    assert job["result"]["holdout"]["roc_auc"] < 0.75 < 0.99 < others(job)["random_split"]["value"]


def test_a_small_table_that_is_there_twice_needs_no_measuring(service):
    assert split_of(train(service, pd.concat([people(40)] * 2))) == ("group", "copies")


def in_parts(table):
    dates = table["date"].dt
    parts = {"year": dates.year, "month": dates.month_name(), "day": dates.day}
    return table.drop(columns="date").assign(**parts)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (diary().iloc[np.roll(np.arange(1200), -1)], ["date"]),
        (diary().sample(frac=1, random_state=0), ["date"]),
        (in_parts(diary()), ["year", "month", "day"]),
        (in_parts(diary()).sample(frac=1, random_state=0), ["year", "month", "day"]),
    ],
)
def test_neighbours_in_time_are_scored_on_later_dates(service, table, columns):
    job = train(service, table, cv={"folds": 3})
    assert split_of(job) == ("time", "date", *columns)
    assert max(job["result"]["holdout"]["r2"], job["result"]["cv"]["mean"]) < 0.1
    assert others(job)["random_split"]["value"] > 0.6
    assert (job["result"]["n_rows"]["test"], job["plan"]["refit_on_all"]) == (240, True)


def test_the_same_people_month_after_month_are_grouped_though_sorted(service):
    table = snapshots(0.02).assign(month=START + pd.to_timedelta(np.arange(1200) // 300 * 31, "D"))
    job = train(service, table)
    assert split_of(job) == ("group", "identifier", "person")
    assert ("time_ordered" in messages(job), job["plan"]["refit_on_all"]) == (False, False)


def test_time_order_stays_where_it_keeps_the_copies_together_too(service):
    table = pd.concat([people(1200).assign(date=diary()["date"])] * 2).sort_values("date")
    assert split_of(train(service, table)) == ("time", "date", "date")


def test_groups_too_few_to_score_leave_a_random_split_and_say_so(service):
    table = people(600).assign(label=np.arange(600) == 0)
    job = train(service, pd.concat([table, table, *[table[:1]] * 20]), cv={"folds": 5})
    assert split_of(job) == ("random", None)
    assert "Class True" in messages(job)["related_rows_split"]


def test_a_branch_and_a_date_of_joining_are_features(service):
    random, table = np.random.default_rng(5), customers(3000)
    branch, days = random.integers(200, size=3000), random.integers(700, size=3000)
    table = table.assign(
        branch=[f"B{each:03}" for each in branch],
        floor_space=random.normal(size=200)[branch],
        joined=START + pd.to_timedelta(days, "D"),
        tenure=700 - days,
        label=table["age"] + days / 20 + random.normal(0, 15, 200)[branch],
    )
    job = train(service, table)
    assert (split_of(job), job["warnings"], others(job)) == (("random", None), [], {})
    assert "branch" in job["plan"]["features"]


def test_given_held_out_rows_stay_as_they_are_while_the_folds_keep_copies_together(service):
    table = pd.concat([people(), people(), people(100, seed=1)])
    job = train(service, table, cv={}, holdout={"rows": {"test": list(range(600, 700))}})
    assert (job["plan"]["cv"]["kind"], job["result"]["n_rows"]["test"]) == ("stratified_group", 100)
    assert job["result"]["cv"]["mean"] < 0.65


@pytest.mark.parametrize(
    ("column", "kinds"),
    [
        ("person", ("group", "group", 5)),
        ("date", ("time", "time", 5)),
        ("fold", ("column", "random", 3)),
    ],
)
def test_a_column_with_no_kind_means_what_it_holds(service, column, kinds):
    table = snapshots(0).assign(date=diary()["date"].to_numpy(), fold=np.arange(1200) % 3)
    plan = train(service, table.sample(frac=1, random_state=0), cv={"column": column})["plan"]
    assert (plan["cv"]["kind"], plan["holdout"]["kind"], plan["cv"]["folds"]) == kinds


def test_retraining_keeps_the_kind_of_split(service):
    by_date, by_copies = train(service, diary()), train(service, pd.concat([people()] * 2))
    unrelated = diary().assign(label=people(1200)["x1"]).sample(frac=1, random_state=0)
    assert split_of(retrain(service, by_date, unrelated)) == ("time", "date", "date")
    assert split_of(retrain(service, by_copies, people())) == ("group", "copies")
    at_random = train(service, unrelated)
    assert split_of(retrain(service, at_random, unrelated.sort_values("date"))) == ("random", None)
    # Nobody asked for that split, so it gives way where it would flatter.
    assert split_of(retrain(service, at_random, diary())) == ("time", "date", "date")


def test_learners_are_told_each_rows_group_or_time(context):
    def training_data(table, **request):
        job_id = add_search(context, add_dataset(context, table), **FOREST, grid={}, **request)
        run_job(context, claim(context, job_id=job_id))
        return open_job_data(context, get_job(context, job_id).training_plan, 1).training.data

    by_group = training_data(pd.concat([people()] * 2))
    by_time = training_data(diary(), cv={"kind": "time", "column": "date"})
    assert np.array_equal(*np.split(by_group.groups, 2))
    assert np.bincount(by_group.groups).min() == 2
    assert by_time.times.tolist() == (np.arange(960) // 10).tolist()
    assert (by_group.times, by_time.groups) == (None, None)


def test_a_file_whose_last_rows_differ_gets_both_figures(service):
    table = people(1500)
    table["label"] = np.where(table.index < 1150, table["x0"], table["x1"]) > 0
    job = train(service, table)
    assert split_of(job) == ("random", None)
    assert others(job)["last_rows"]["value"] < 0.65 < 0.8 < job["result"]["holdout"]["accuracy"]
    assert "cv.kind 'time'" in messages(job)["last_rows_differ"]
    for reordered in (table.sample(frac=1, random_state=0), table.sort_values("label")):
        assert not others(train(service, reordered))
    assert not others(train(service, table, cv={"kind": "kfold"}))


def test_a_leak_that_hides_behind_another_is_named_too(service):
    table = people(1500)
    rate = table["x0"] + np.random.default_rng(1).normal(size=1500)
    table = table.assign(label=rate, step=(rate * 10).round(), grade=rate.round())
    job = train(service, table)
    without = others(job)["without_columns"]
    assert without["columns"] == ["step", "grade"]
    obeyed = train(service, table, exclude=without["columns"])
    assert obeyed["result"]["holdout"]["r2"] == pytest.approx(without["value"], abs=0.03)
    assert "possible_leak" not in messages(obeyed)


@pytest.mark.parametrize(
    "grid", [{"n_estimators": [300], "early_stopping": [True]}, {"n_estimators": [3, 300]}]
)
def test_a_booster_finds_its_own_rounds_without_the_leak(service, grid):
    table = people(1000)
    label = table.drop(columns="label").sum(axis=1) > 0
    table = table.assign(label=label, leak=label ^ (table.index % 100 == 0))
    params = {"max_leaf_nodes": 2, "learning_rate": 0.5}
    request = {"target": "label", "algorithm": "gradient_boosting", "cv": {"folds": 2}}
    request |= {"params": params, "grid": grid}
    job = service.search(dataset := service.upload(table), **request)
    assert job["result"]["params"]["n_estimators"] < 100
    obeyed = service.search(dataset, exclude=["leak"], **request)
    assert others(job)["without_columns"]["value"] == pytest.approx(
        obeyed["result"]["holdout"]["accuracy"], abs=0.05
    )


def test_a_column_filled_in_for_one_class_is_named_though_it_settles_few_rows(service):
    table = people(600)
    job = train(
        service, table.assign(refund=table["x0"].where((table["label"] == 1) & (table["x1"] > 0.5)))
    )
    assert "one class have a value in 'refund'" in messages(job)["possible_leak"]


def test_a_score_that_may_be_the_baselines_says_so_in_jobs_and_evaluations(service):
    code, table = "no_better_than_baseline", people(600)
    job = train(service, table)
    accuracy = service.get(f"/v1/models/{job['model_id']}/report")["metrics"]["accuracy"]
    assert f"{accuracy['low']:.3g} to {accuracy['high']:.3g}, includes" in messages(job)[code]
    good = train(service, table.assign(label=table["x0"] + table["x1"] > 0))
    assert code not in messages(good)
    new = people(300, seed=1)
    body = {"dataset_id": service.upload(new.assign(label=new["x0"] + new["x1"] < 0))["id"]}
    evaluation = post(service, f"/v1/models/{good['model_id']}/evaluations", 202, json=body)
    assert "lies below" in messages(service.finish(evaluation))[code]


def test_the_titanic_manifest_names_boat_and_body(service, data):
    job = train(service, data / "seeds/titanic_manifest.csv", target="survived")
    without = others(job)["without_columns"]
    assert without["columns"] == ["boat", "body"]
    assert without["value"] == pytest.approx(0.79, abs=0.05)
