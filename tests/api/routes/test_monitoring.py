"""Monitoring and outcomes, over HTTP."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

from tests.support.orders import FEATURES, orders, post, records, run_batch, tensors, train


def ask(service, ref, frame, **more):
    return post(service, f"/v1/models/{ref}/predict", json={"rows": records(frame), **more})


def tell(service, ref, ids, values, status=200, **more):
    body = {"ids": list(ids), "values": list(values), **more}
    return post(service, f"/v1/models/{ref}/outcomes", status, json=body)


def watch(service, ref, **period):
    return service.get(f"/v1/models/{ref}/monitoring", **period)


def metric(service, name, model):
    [line] = [
        each
        for each in service.http.get("/metrics").text.splitlines()
        if each.startswith(f'{name}{{model="{model}"}}')
    ]
    return float(line.split()[-1])


def test_every_route_is_counted_and_only_what_moved_has_drifted(service):
    train(service, "watched", frame=orders(2000))
    empty = watch(service, "watched")
    assert (empty["n_rows"], empty["drift"], empty["outcomes"]["metrics"]) == (0, [], {})
    rows = orders(300, seed=5)[FEATURES]
    rows["income"] *= 0.5
    rows["joined"] = rows["joined"].str.replace("202", "203")  # Ten years on.
    rows.loc[:149, "plan"] = "gold"
    base = "/v1/models/watched"
    ask(service, "watched", rows)
    post(
        service,
        f"{base}/predict",
        content=rows.to_csv(index=False),
        headers={"Content-Type": "text/csv"},
    )
    post(service, f"{base}/invocations", json={"dataframe_records": records(rows)})
    post(service, "/v2/models/watched/infer", json={"inputs": tensors(rows)})
    batch = run_batch(service, "watched", rows)
    post(service, f"{base}/predict", 422, json={"rows": [{}]})

    seen = watch(service, "watched")
    assert seen["n_rows"] == sum(each["n_rows"] for each in seen["volume"]) == 1500
    drift = {each["feature"]: each for each in seen["drift"]}
    assert {name for name, each in drift.items() if each["drifted"]} == {"income", "plan"}
    assert (drift["plan"]["unseen_share"], drift["plan"]["missing_share"]) == (0.5, 0)
    assert drift["income"]["missing_share"] == pytest.approx(rows["income"].isna().mean())
    assert {each["feature"] for each in batch["result"]["drift"] if each["drifted"]} == {
        "income",
        "plan",
    }
    assert metric(service, "treefold_predictions_total", "watched") == 1500
    assert metric(service, "treefold_drifted_features", "watched") == 2
    assert watch(service, "watched", until="2020-01-01T00:00:00Z")["n_rows"] == 0
    assert watch(service, "watched", since="0001-01-01T00:00:00")["n_rows"] == 1500
    assert (
        service.http.get(f"{base}/monitoring?since=2021-01-01&until=2020-01-01").status_code == 422
    )
    assert "Major drift" in service.http.get("/ui/models/watched/monitoring").text


def test_outcomes_score_the_version_that_answered(service):
    first = train(service, "judged")
    rows, ids = orders(200, seed=3), [f"c{n}" for n in range(200)]
    answer = ask(service, "judged", rows[FEATURES], ids=ids)
    train(service, "judged", seed=1)
    service.http.put("/v1/models/judged/aliases/current", json={"version": 2}).raise_for_status()

    told = tell(service, "judged", [*ids[:150], "other"], [*(rows["churn"][:150] == "Yes"), "No"])
    assert told == {"n_rows": 151, "n_matched": 150, "unmatched_ids": ["other"]}
    live = watch(service, "judged@1")["outcomes"]
    assert (live["n_answers"], live["n_rows"]) == (200, 150)
    assert live["holdout"] == first["result"]["holdout"]
    truth, chances = rows["churn"][:150], [each["Yes"] for each in answer["probabilities"][:150]]
    assert live["metrics"]["accuracy"] == pytest.approx(
        accuracy_score(truth, answer["predictions"][:150])
    )
    assert live["metrics"]["roc_auc"] == pytest.approx(roc_auc_score(truth, chances))
    assert watch(service, "judged@2")["outcomes"]["n_rows"] == 0
    assert "Is it still right?" in service.http.get("/ui/models/judged@1/monitoring").text

    tell(service, "judged", ["c0"], [None])
    ask(service, "judged@1", rows[FEATURES][:1], ids=["c1"])  # Its old outcome no longer applies.
    assert watch(service, "judged@1")["outcomes"]["n_rows"] == 148
    assert "Did you mean 'Yes'" in tell(service, "judged", ["c2"], ["Yess"], 422)["detail"]
    tell(service, "judged", ids, ["Maybe"] * 200, new_classes=True)
    assert watch(service, "judged@1")["outcomes"]["metrics"]["accuracy"] == 0


def test_a_batch_keeps_answers_and_a_dataset_brings_outcomes(service):
    train(service, "spent", target="spend")
    rows = orders(300, seed=4).assign(id=[f"{n:04}" for n in range(300)])
    rows["income"] += 60
    run_batch(service, "spent", rows[:200], id_column="id")
    ask(service, "spent", rows[FEATURES][200:], ids=list(rows["id"][200:]))
    body = {"dataset_id": service.upload(rows[["id", "spend"]])["id"]}
    assert post(service, "/v1/models/spent/outcomes", json=body)["n_matched"] == 300
    seen = watch(service, "spent")
    expected = mean_absolute_error(
        rows["spend"], ask(service, "spent", rows[FEATURES])["predictions"]
    )
    assert seen["outcomes"]["metrics"]["mae"] == pytest.approx(expected)
    assert [(each["feature"], each["level"]) for each in seen["prediction_drift"]] == [
        ("prediction", "major")
    ]
    assert "is not a number" in tell(service, "spent", [1], ["much"], 422)["detail"]
    post(service, "/v1/models/spent/outcomes", 422, json=body | {"id_column": "key"})
    no_target = {"dataset_id": service.upload(rows[["id", "income"]])["id"]}
    assert (
        post(service, "/v1/models/spent/outcomes", 422, json=no_target)["code"] == "missing_target"
    )


def test_several_targets_and_whole_numbers_as_ids(service):
    train(service, "watched-pair", target=["churn", "plan"], features=["age", "income", "floor"])
    rows = orders(50, seed=6)
    said = pd.DataFrame(ask(service, "watched-pair", rows, ids=list(range(50)))["predictions"])
    tell(service, "watched-pair", map(str, range(50)), records(rows[["churn", "plan"]]))
    right = np.mean(said.to_numpy() == rows[["churn", "plan"]].to_numpy())
    assert watch(service, "watched-pair")["outcomes"]["metrics"]["accuracy"] == pytest.approx(right)
    assert tell(service, "watched-pair", [1], ["Yes"], 422)["code"] == "missing_target"


@pytest.mark.parametrize("ids", [[], ["a", "b"], [None], [1.5], [True], [""], ["x" * 201], "a"])
def test_ids_must_name_each_row(service, churn, row, ids):
    body = {"rows": [row], "ids": ids}
    assert "ids" in post(service, f"/v1/models/{churn}/predict", 422, json=body)["detail"]
