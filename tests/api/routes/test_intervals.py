"""Prediction intervals: their coverage, the rows that they are made from, and every way to ask."""

import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.support.orders import records
from treefold import load_model
from treefold.cli import app
from treefold.errors import InvalidInput

ENDS = ["interval_low", "interval_high"]
PARAMS = {
    "cart": {},
    "random_forest": {"n_estimators": 50, "max_depth": 8},
    "gradient_boosting": {},
}


def sales(n_rows, seed=0):
    """The shop changes only the noise, so no prediction can tell how wide to be."""
    random = np.random.default_rng(seed)
    size, shop = random.uniform(0, 10, n_rows).round(3), random.choice(["calm", "wild"], n_rows)
    noise = random.normal(size=n_rows) * np.where(shop == "wild", 4, 1)
    return pd.DataFrame({"size": size, "shop": shop, "price": (50 + 3 * size + noise).round(3)})


def is_within(answers, actual):
    return actual.between(answers["interval_low"], answers["interval_high"])


@pytest.fixture(scope="module")
def dataset(service):
    return service.upload(sales(3_000))


@pytest.mark.parametrize("algorithm", PARAMS)
def test_intervals_cover_as_asked_and_widen_with_the_noise(service, client, dataset, algorithm):
    job = service.train(dataset, target="price", algorithm=algorithm, params=PARAMS[algorithm])
    new = sales(6_000, 1)
    for level in (0.6, 0.9):
        answers = client.predict(job["model_id"], new, interval=level)
        by_shop = is_within(answers, new["price"]).groupby(new["shop"]).mean()
        assert by_shop.mean() == pytest.approx(level, abs=0.03)
        assert by_shop.tolist() == pytest.approx([level, level], abs=0.08)
    widths = (answers["interval_high"] - answers["interval_low"]).groupby(new["shop"]).mean()
    assert widths["wild"] > 2.5 * widths["calm"]
    report = service.get(f"/v1/models/{job['model_id']}/report")
    [told] = [each for each in report["intervals"] if each["level"] == 0.9]
    assert told["coverage"] == pytest.approx(0.9, abs=0.04)
    assert told["coverage"] == pytest.approx(np.mean(told["by_fifth"]))
    assert report["metrics"]["mape"]["value"] < report["metrics"]["mape"]["baseline"]


def test_errors_come_from_other_groups(service, client):
    """A random fold would find each customer's other rows, and see almost no error."""

    def visits(seed):
        frame = sales(400, seed).rename_axis("customer").reset_index()
        return pd.concat([frame] * 4, ignore_index=True)

    holdout = {"fraction": 0.2, "kind": "group", "by": "customer"}
    request = {"target": "price", "holdout": holdout, "params": {"n_estimators": 50}}
    job, new = service.train(service.upload(visits(0)), **request), sales(3_000, 1)
    assert is_within(client.predict(job["model_id"], new, interval=0.9), new["price"]).mean() > 0.85


def test_errors_come_from_later_rows_and_serve_a_refit(service, client):
    """The price wanders, which a random fold would interpolate. The last days bring a new shop."""
    frame = sales(1_500).assign(day=np.arange(1_500), price=lambda f: f["price"] + f["day"] / 10)
    frame.loc[1_450:, "shop"] = "added"
    holdout = {"fraction": 0.1, "kind": "time", "by": "day"}
    request = {"algorithm": "cart", "features": ["size", "shop", "day"], "holdout": holdout}
    job = service.train(service.upload(frame), target="price", **request)
    [told] = [each for each in job["result"]["intervals"] if each["level"] == 0.9]
    assert job["plan"]["refit_on_all"] and told["coverage"] > 0.85
    answers = client.predict(job["model_id"], frame.tail(300), interval=0.9)
    assert (answers["interval_high"] - answers["interval_low"]).min() > 20


def test_held_out_rows_take_no_part(service, client):
    frame = sales(400).assign(part=["train"] * 300 + ["test"] * 100)
    changed = frame.assign(price=frame["price"].where(frame["part"] == "train", 999))
    request = {"target": "price", "algorithm": "cart", "holdout": {"column": "part"}}
    first, second = (
        client.predict(
            service.train(service.upload(each), **request)["model_id"], frame, interval=0.9
        )
        for each in (frame, changed)
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize("targets", [["price"], ["price", "size"]])
def test_every_way_gives_the_same_intervals(service, client, dataset, tmp_path, targets):
    model = service.train(dataset, target=targets, params={"n_estimators": 5})["model_id"]
    frame, file, table = sales(20, 2), tmp_path / "model.joblib", tmp_path / "rows.csv"
    expected = client.predict(model, frame, interval=0.8)
    suffix = "_price" if len(targets) > 1 else ""
    pairs = expected[[end + suffix for end in ENDS]].to_numpy().tolist()
    for answer in (client.predict_rows, client.explain):
        found = answer(model, records(frame), interval=0.8).intervals
        assert [each["price"] if suffix else each for each in found] == pairs
    kinds = {"size": "FP64", "shop": "BYTES"}
    inputs = [
        {"name": name, "shape": [20], "datatype": kind, "data": frame[name].tolist()}
        for name, kind in kinds.items()
    ]
    body = {"inputs": inputs, "parameters": {"interval": 0.8}}
    outputs = service.http.post(f"/v2/models/{model}/infer", json=body).json()["outputs"]
    assert {each["name"]: each["data"] for each in outputs} == expected.to_dict("list")

    client.download_model(model, file)
    pd.testing.assert_frame_equal(load_model(file).predict_interval(frame, 0.8), expected)
    frame.to_csv(table, index=False)
    for source in (model, str(file)):  # A batch, and the file alone.
        words = ["predict", source, str(table), "--interval", "0.8"]
        printed = CliRunner().invoke(app, words, env={"TREEFOLD_URL": service.url}).stdout
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected)

    portable = service.http.get(f"/v1/models/{model}/download?format=portable").content
    imported = service.http.post("/v1/models?name=moved-intervals", content=portable).json()["id"]
    pd.testing.assert_frame_equal(client.predict(imported, frame, interval=0.8), expected)
    assert 'id="level"' in service.http.get(f"/ui/models/{model}/predict").text
    assert "In the worst fifth" in service.http.get(f"/ui/models/{model}/report").text


def test_what_cannot_be_given_is_refused(service, client, dataset, tmp_path):
    def trained(table, **request):
        return service.train(table, algorithm="cart", **{"target": "price"} | request)["model_id"]

    few, frame = trained(service.upload(sales(19)), holdout=None), sales(3)
    assert client.predict(few, frame, interval=0.95)[ENDS].notna().all(axis=None)
    for model, level, code in [
        (few, 0.951, "interval_too_high"),
        (few, 90, "invalid_request"),
        (trained(dataset, intervals=False), 0.9, "no_intervals"),
        (trained(service.upload(sales(6))), 0.5, "no_intervals"),
        (trained(dataset, target="shop"), 0.9, "invalid_interval"),
    ]:
        for ask in (client.predict, client.batch):
            with pytest.raises(InvalidInput) as refusal:
                ask(model, frame if ask == client.predict else dataset["id"], interval=level)
            assert refusal.value.code == code

    client.download_model(few, file := tmp_path / "model.joblib")
    plain = joblib.load(file) | {"format_version": 1}
    del plain["error_models"]
    with pytest.raises(InvalidInput, match="no out-of-fold errors"):
        load_model(io.BytesIO(pickle.dumps(plain))).predict_interval(frame)


def test_mape_is_undefined_for_a_target_of_zero(service):
    counts = service.upload(sales(100).assign(price=np.arange(100.0) % 60))
    job = service.train(counts, target="price", algorithm="cart")
    assert job["result"]["train"]["mape"] is None
    body = {"dataset_id": counts["id"], "target": "price", "scoring": "mape"}
    assert service.http.post("/v1/searches", json=body).json()["code"] == "undefined_score"
