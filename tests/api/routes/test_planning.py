"""Defaults that do not mislead, and the warnings and refusals that go with them."""

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import customers


def train(service, table, target="churn", **request):
    return service.train(service.upload(table), target=target, algorithm="cart", **request)


def warning(job, code):
    return " ".join(each["message"] for each in job["warnings"] if each["code"] == code)


def refusal(service, table, **request):
    body = {"dataset_id": service.upload(table)["id"], "target": "churn", "algorithm": "cart"}
    response = service.http.post("/v1/searches", json=body | request)
    assert response.status_code == 422, response.text
    return response.json()["detail"]


def with_rare(n_rare, others=("No",)):
    return customers().assign(churn=["Rare"] * n_rare + [*others * 400][: 400 - n_rare])


def test_identifiers_and_empty_columns_are_left_out_but_prices_stay(service):
    table = customers().assign(
        price=np.sort(np.random.default_rng(0).choice(900_000, 400, replace=False)),
        mass=np.arange(400) / 7,
    )
    cluttered = table.assign(
        instant=range(1, 401), OrderID=np.arange(400) * 977, country="NL", remark=None
    )
    job, clean = train(service, cluttered), train(service, table)
    assert clean["plan"]["features"] == [*table.drop(columns="churn")]
    assert job["plan"]["features"] == [*clean["plan"]["features"], "country"]
    assert "'OrderID', 'instant', 'remark'" in warning(job, "columns_left_out")
    assert "'country'" in warning(job, "constant_columns")
    kept = train(service, cluttered, features=[*clean["plan"]["features"], "country", "remark"])
    assert kept["result"]["holdout"] == clean["result"]["holdout"]


def test_rows_without_a_target_are_counted(service):
    table = customers()
    table.loc[:6, "churn"] = None
    job = train(service, table)
    assert warning(job, "rows_without_target").startswith("7 rows")
    assert sum(job["result"]["n_rows"].values()) == 393


@pytest.mark.parametrize(
    ("table", "scoring"),
    [
        (with_rare(120), "accuracy"),
        (with_rare(60), "roc_auc"),
        (with_rare(30, ("a", "b")), "balanced_accuracy"),
    ],
)
def test_the_default_metric_heeds_rare_classes(service, table, scoring):
    assert train(service, table)["result"]["scoring"] == scoring


def test_a_class_with_fewer_rows_than_folds_gets_a_warning_or_a_refusal_that_names_it(service):
    assert "'Rare'" in warning(train(service, with_rare(3, ("a", "b")), cv={}), "rare_class")
    assert "Class 'Rare'" in refusal(service, with_rare(3), cv={"folds": 5})
    assert "Class 'Rare'" in refusal(service, with_rare(1))
    job = train(service, with_rare(3), cv={}, holdout=None)
    assert job["plan"]["cv"]["folds"] == 3
    assert "'Rare'" in warning(job, "fewer_folds")


@pytest.mark.parametrize(
    ("n_values", "task", "warns"),
    [
        (2, "classification", False),
        (5, "classification", True),
        (15, "regression", True),
        (99, "regression", False),
    ],
)
def test_whole_numbers_that_could_be_either_task_get_a_warning(service, n_values, task, warns):
    job = train(service, customers().assign(churn=np.arange(400) % n_values))
    assert (job["result"]["task"], bool(warning(job, "task_inferred"))) == (task, warns)


@pytest.mark.parametrize("task", [None, "regression"])
def test_a_stray_word_in_a_numeric_target_is_shown(service, task):
    table = customers().astype({"spend": object})
    table.loc[17, "spend"] = "pending"
    assert "'pending' in row 17" in refusal(service, table, target="spend", task=task)


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -2], "negative, -2, in row 1"),
        ([1, None], "missing in row 1"),
        ([0, 0], "zero in every row"),
    ],
)
def test_impossible_weights_are_refused(service, weights, words):
    assert words in refusal(service, customers().assign(w=weights * 200), weight="w")


def test_a_dates_parts_count_towards_max_features(service):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 37 % 300, "D")
    table = customers()[["churn"]].assign(day=days)
    train(service, table, params={"max_features": 3})
    assert "only 3 features" in refusal(service, table, params={"max_features": 4})


def test_columns_that_give_the_target_away_are_named(service):
    table = customers(1000)
    assert not warning(train(service, table), "possible_leak")
    reason = np.where(table["churn"] == "Yes", np.resize(["price", "moved"], 1000), None)
    assert "from 'reason'." in warning(train(service, table.assign(reason=reason)), "possible_leak")
    tip = np.arange(1000) % 13
    for total in (table["spend"] + tip, table["spend"] * (tip + 1)):
        job = train(service, table.assign(tip=tip + 1, total=total), "total")
        assert "from 'spend', 'tip'." in warning(job, "possible_leak")


def test_a_category_with_thousands_of_levels_costs_little_accuracy(service):
    table = customers(6000)
    shop = [f"shop {number}" for number in np.random.default_rng(1).integers(0, 2000, 6000)]
    request = {"target": "churn", "params": {"n_estimators": 30}}
    plain = service.train(service.upload(table), **request)
    noisy = service.train(service.upload(table.assign(shop=shop)), categorical=["shop"], **request)
    assert "shop" in noisy["plan"]["features"]
    assert noisy["result"]["holdout"]["accuracy"] > plain["result"]["holdout"]["accuracy"] - 0.015


@pytest.mark.parametrize(
    ("file", "target", "leak"),
    [
        ("seeds/titanic_manifest.csv", "survived", "'boat'"),
        ("seeds/iris.csv", "species", None),
        ("seeds/data_banknote_authentication.csv", "column_5", None),
        ("real/agaricus-lepiota.data", "column_1", None),
    ],
)
def test_easy_tables_are_not_taken_for_leaks(service, data, file, target, leak):
    dataset = service.upload(data / file)
    for algorithm in ("cart", "random_forest"):
        found = warning(service.train(dataset, target=target, algorithm=algorithm), "possible_leak")
        assert leak in found if leak else not found


def test_a_search_of_the_telco_table_needs_only_its_target(service, data):
    job = service.search(service.upload(data / "real/telco_customer_churn.csv"), target="Churn")
    assert job["result"]["holdout"]["roc_auc"] == pytest.approx(0.84, abs=0.02)
    assert "customerID" not in job["plan"]["features"]


def test_the_bike_table_is_scored_on_later_dates_and_its_leak_is_named(service, data):
    dataset = service.upload(data / "real/bike_sharing_hour.csv")
    job = service.search(dataset, target="cnt", params={"n_estimators": 10})
    assert (job["plan"]["holdout"]["kind"], job["plan"]["holdout"]["by"]) == ("time", "dteday")
    assert "'casual', 'registered'." in warning(job, "possible_leak")
    assert "'instant'" in warning(job, "columns_left_out")


def test_a_few_patients_stay_a_feature_but_get_the_advice_on_groups(service):
    job = train(service, customers().assign(patient=np.arange(400) % 8))
    assert "patient" in job["plan"]["features"]
    assert "'patient'" in warning(job, "repeated_identifier")


def test_a_target_too_large_to_square_is_refused(service):
    table = customers()
    table.loc[3, "spend"] = -1e300
    assert "-1e+300" in refusal(service, table, target="spend")


def test_a_nameless_index_is_left_out_but_years_and_indices_stay(service):
    table = customers().assign(year=range(1600, 2000), heat_index=np.arange(400) * 7)
    indexed = table.set_axis(np.arange(400) * 13).reset_index(names="")
    assert train(service, indexed)["plan"]["features"] == [*table.drop(columns="churn")]


def test_held_out_values_do_not_choose_the_features(service):
    table = customers().assign(instant=np.arange(400.0), country=1.0)
    changed = table.copy()
    changed.loc[300:, ["instant", "country"]] = 0.5
    holdout = {"rows": {"test": list(range(300, 400))}}
    request = {"target": "churn", "holdout": holdout, "params": {"n_estimators": 5}}
    jobs = [service.train(service.upload(each), **request) for each in (table, changed)]
    rows = service.get(f"/v1/datasets/{jobs[0]['dataset_id']}/rows")["items"]
    first, second = (service.predict(job["model_id"], rows)["probabilities"] for job in jobs)
    assert first == second


def test_shuffled_copies_get_a_warning_and_natural_twins_none(service):
    shuffled = {"cv": {"kind": "kfold"}}
    doubled = train(service, pd.concat([customers()] * 2), **shuffled)
    assert "100%" in warning(doubled, "duplicate_rows")
    coarse = customers()[["churn"]].assign(size=np.arange(400) % 7)
    assert not warning(train(service, coarse, **shuffled), "duplicate_rows")


@pytest.mark.parametrize("labels", [["2024-01-01", "2024-02-01"], [0.5, 1.5]])
def test_two_dates_or_fractions_are_classes(service, labels):
    job = train(service, customers().assign(churn=labels * 200))
    assert job["result"]["positive_class"] in labels


@pytest.mark.parametrize("values", [2.5, [f"user {number}" for number in range(400)]])
def test_a_constant_or_an_identifier_is_no_target(service, values):
    assert "nothing to learn" in refusal(service, customers().assign(churn=values))


@pytest.mark.parametrize("kind", ["", "application/x-www-form-urlencoded", "text/plain"])
def test_json_needs_no_content_type(service, kind):
    body = f'{{"dataset_id": "{service.upload(customers())["id"]}", "target": "churm"}}'
    response = service.http.post("/v1/trainings", content=body, headers={"content-type": kind})
    assert response.json()["code"] == "unknown_column"


def test_sorted_dates_as_labels_give_no_order_in_time(service):
    labels = np.repeat([f"2024-0{month}-01" for month in range(1, 5)], 100)
    assert train(service, customers().assign(churn=labels))["plan"]["holdout"]["kind"] == "random"


def test_a_refused_model_name_is_explained_in_words(service):
    body = {"dataset_id": "ds_0", "target": "churn", "model_name": "My model"}
    refusal = service.http.post("/v1/trainings", json=body).json()
    assert "'My model' is not a valid name. Use up to 100 ASCII letters" in refusal["detail"]
