import json

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import customers

PART_READERS = {"month": "month", "weekday": "day_of_week", "hour": "hour"}


def visits(n_rows=500):
    """Customers with a date that matters, a flag, and a category of many levels."""
    random, table = np.random.default_rng(5), customers(n_rows)
    seen = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 17_000, n_rows), "h")
    busy = (seen.day_of_week > 4) | (seen.month < 3) | (seen.hour > 20)
    return table.assign(
        seen=seen.strftime("%Y-%m-%dT%H:%M:%SZ").where(random.random(n_rows) > 0.1, None),
        member=random.choice(["Yes", "No"], n_rows),
        shop=[f"shop {number:02}" for number in random.integers(0, 70, n_rows)],
        churn=np.where(busy, "Maybe", table["churn"]),
        spend=table["spend"] + 30 * busy,
    )


FEATURES = ["age", "plan", "income", "region", "seen", "member", "shop"]


def rows_of(table):
    """With one row of missing values alone, and one of categories that training did not see."""
    rows = table[FEATURES].astype(object).where(table.notna(), None).to_dict("records")
    return [*rows, dict.fromkeys(FEATURES), rows[0] | {"plan": "gold", "shop": "new"}]


@pytest.fixture(scope="module")
def train(service):
    dataset = service.upload(visits())

    def train(algorithm, target="churn", **params):
        request = {"algorithm": algorithm, "target": target, "params": params}
        return service.train(dataset, features=FEATURES, **request)["model_id"]

    return train


def explain(service, model, rows):
    response = service.http.post(f"/v1/models/{model}/explain", json={"rows": rows})
    assert response.status_code == 200, response.text
    return response.json()


def flat(amounts):
    return (
        [x for each in amounts.values() for x in flat(each)]
        if isinstance(amounts, dict)
        else [amounts]
    )


def meets(condition, value):
    """A reading of the documented condition that owes nothing to the engine."""
    operator, threshold = condition["operator"], condition["threshold"]
    if value is None:
        return condition["missing_share"] == 1
    if operator in ("known", "missing"):
        return operator == "known"
    if operator == "in":
        return value in condition["categories"]
    if condition["part"] != "value":
        value = getattr(pd.Timestamp(value), PART_READERS[condition["part"]])
    elif condition["feature"] == "seen":
        value, threshold = pd.Timestamp(value), pd.Timestamp(threshold)
    return (value > threshold) == (operator == ">")


@pytest.mark.parametrize(
    ("algorithm", "target", "params"),
    [
        ("c45", "churn", {}),
        ("random_forest", "spend", {"n_estimators": 10}),
        ("voting_forest", "churn", {"n_estimators": 10}),
        ("extra_trees", ["churn", "region"], {"n_estimators": 5}),
    ],
)
def test_contributions_add_up_to_the_prediction(service, algorithm, target, params):
    features = [name for name in FEATURES if name not in target]
    request = {"algorithm": algorithm, "target": target, "params": params, "features": features}
    model = service.train(service.upload(visits()), **request)["model_id"]
    rows = rows_of(visits()[:40])
    answer, predicted = explain(service, model, rows), service.predict(model, rows)
    assert answer["predictions"] == predicted["predictions"]
    assert answer["probabilities"] == predicted.get("probabilities")
    assert "unseen_category" in [warning["code"] for warning in answer["warnings"]]
    assert (answer["paths"] is None) == (algorithm != "c45")
    totals = answer["probabilities"] or answer["predictions"]
    for total, parts in zip(totals, answer["contributions"], strict=True):
        assert list(parts) == features
        added = np.sum([flat(each) for each in (answer["base_value"], *parts.values())], axis=0)
        assert added == pytest.approx(flat(total), abs=1e-10)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("cart", {}),
        ("id3", {}),
        ("extra_trees", {"n_estimators": 1}),
        ("id3", {"pruning": "reduced_error"}),
    ],
)
def test_the_trees_conditions_lead_each_row_along_its_path(service, train, algorithm, params):
    model, table = train(algorithm, **params), visits()
    view = service.get(f"/v1/models/{model}/tree", max_depth=1000)
    nodes, rows = {node["id"]: node for node in view["nodes"]}, rows_of(table)[:-1]
    assert len(nodes) == view["n_nodes"]
    answer = explain(service, model, rows)
    for row, path, shares in zip(rows, answer["paths"], answer["probabilities"], strict=True):
        node = nodes[0]
        for step in path["steps"]:
            value = row[step["feature"]]
            assert (step["node"], step["value"]) == (node["id"], value)
            if step["operator"] == "missing" and value is not None:
                value = None  # Only the held-out rows have this category.
            assert meets(step, value)
            [node] = [
                nodes[each] for each in node["children"] if meets(nodes[each]["condition"], value)
            ]
        assert (node["id"], node["children"]) == (path["node"], [])
        assert node["probabilities"] == pytest.approx(shares)
    assert nodes[0]["probabilities"] == pytest.approx(answer["base_value"])


def test_a_path_speaks_in_the_users_words(service):
    days = pd.date_range("2024-01-01", periods=140).repeat(2)
    table = pd.DataFrame({"day": days, "sky": ["sun", "rain"] * 140})
    table["trip"] = np.where((days.day_of_week > 4) & (table["sky"] == "sun"), "go", "stay")
    job = service.train(service.upload(table), target="trip", algorithm="cart", holdout=None)
    rows = [{"day": "2024-03-02", "sky": "sun"}, {"day": None, "sky": "sun", "note": ["ignored"]}]
    paths = explain(service, job["model_id"], rows)["paths"]
    assert [[step["text"] for step in path["steps"]] for path in paths] == [
        ["weekday of day > Friday", "sky = sun"],
        ["day is missing"],
    ]


def test_a_c45_path_ends_where_the_row_is_shared(service, train):
    [path] = explain(service, train("c45"), [dict.fromkeys(FEATURES)])["paths"]
    [step] = path["steps"]
    assert path["node"] == 0
    assert step["text"] == f"{step['feature']} is missing, so every branch counts by its weight"


def test_text_cut_in_the_middle_of_a_character_is_an_unseen_category(service):
    request = {"target": "churn", "features": ["plan"], "algorithm": "id3"}
    model = service.train(service.upload(customers()), **request)["model_id"]
    body, headers = (
        json.dumps({"rows": [{"plan": "pro\ud83d"}]}),
        {"content-type": "application/json"},
    )
    response = service.http.post(f"/v1/models/{model}/explain", content=body, headers=headers)
    [step] = response.json()["paths"][0]["steps"]
    assert (step["text"], step["value"]) == ("plan is missing", "pro?")


def test_too_many_or_bad_rows_are_refused(service, train):
    url, row = f"/v1/models/{train('cart', max_depth=2)}/explain", rows_of(visits())[0]
    for rows, status, words in [
        ([row] * 1001, 413, "up to 1,000 rows"),
        ([], 422, "rows"),
        ([{"age": 3}], 422, "plan"),
        ([row | {"age": "old"}], 422, "'age'"),
    ]:
        response = service.http.post(url, json={"rows": rows})
        assert (response.status_code, words in response.json()["detail"]) == (status, True)


@pytest.mark.parametrize(
    ("algorithm", "target", "params"),
    [
        ("cart", "churn", {"class_weight": "balanced", "min_samples_leaf": 0.02}),
        ("cart", "spend", {"max_depth": 4}),
        ("id3", "churn", {}),
        ("c45", "churn", {"pruning": None}),
    ],
)
def test_a_nodes_table_holds_the_split_that_the_tree_made(
    service, train, algorithm, target, params
):
    model = train(algorithm, target, **params)
    nodes = service.get(f"/v1/models/{model}/tree", max_depth=4)["nodes"]
    inner = [node for node in nodes if node["children"]]
    for node in (inner[0], inner[2], inner[-1]):
        table = service.get(f"/v1/models/{model}/tree/nodes/{node['id']}/splits")
        assert (table["weight"], table["impurity"]) == pytest.approx(
            (node["weight"], node["impurity"])
        )
        assert sorted(split["feature"] for split in table["splits"]) == sorted(FEATURES)
        [chosen] = [split for split in table["splits"] if split["chosen"]]
        children = [nodes[child] for child in node["children"]]
        after = sum(child["weight"] * child["impurity"] for child in children) / node["weight"]
        assert chosen["score"] == pytest.approx(after, rel=1e-6, abs=1e-6)
        assert [branch["condition"]["text"] for branch in chosen["branches"]] == [
            child["condition"]["text"] for child in children
        ]
        assert algorithm == "c45" or chosen is table["splits"][0]


def test_the_titanics_root_has_the_published_scores(service, data):
    order = np.random.RandomState(0).permutation(999)
    rest = np.random.RandomState(1).permutation(order[:799])
    published = {"sex": 0.360, "pclass": 0.436, "fare": 0.448, "embarked": 0.460}
    published |= {"parch": 0.473, "sibsp": 0.479, "age": 0.488}
    job = service.train(
        service.upload(data / "seeds/titanic_manifest.csv"),
        target="survived",
        features=sorted(published),
        categorical=["pclass", "sibsp", "parch"],
        algorithm="cart",
        params={"max_depth": 3, "categorical_split": "multiway", "pruning": "reduced_error"},
        holdout={"rows": {"validation": rest[599:].tolist(), "test": order[799:].tolist()}},
    )
    table = service.get(f"/v1/models/{job['model_id']}/tree/nodes/0/splits")
    assert (table["n_rows"], round(table["impurity"], 3)) == (599, 0.492)
    scores = [(split["feature"], round(split["score"], 3)) for split in table["splits"]]
    assert scores == list(published.items())


def test_splits_use_the_rows_of_a_refitted_search_until_they_are_deleted(service, train):
    dataset = service.upload(customers(150, seed=8))
    request = {"algorithm": "cart", "grid": {"criterion": ["entropy"]}, "refit_on_all": True}
    tree = f"/v1/models/{service.search(dataset, target='churn', **request)['model_id']}/tree"
    table = service.get(f"{tree}/nodes/0/splits")
    assert (table["n_rows"], table["criterion"]) == (150, "entropy")
    assert service.http.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    forest = f"/v1/models/{train('random_forest', n_estimators=2)}/tree"
    for url, status, code in [
        (f"{tree}/nodes/0/splits", 409, "dataset_deleted"),
        (f"{tree}/nodes/99999/splits", 404, "node_not_found"),
        (f"{forest}/nodes/0/splits", 422, "not_a_single_tree"),
    ]:
        response = service.http.get(url)
        assert (response.status_code, response.json()["code"]) == (status, code)
    assert service.get(tree)["nodes"]
