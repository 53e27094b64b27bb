"""The client against a real service."""

import io
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

import treefold
from tests.support.samples import customers
from treefold import Client
from treefold.client import JobFailed, ServiceWarning
from treefold.errors import Conflict, InvalidInput, NotFound


class Watched(httpx.HTTPTransport):
    """Notes every request, and lets `tamper` replace the answer."""

    def __init__(self, tamper=lambda request, response: response):
        super().__init__(verify=False)
        self.requests, self.tamper = [], tamper

    def handle_request(self, request):
        self.requests.append(request)
        response = super().handle_request(request)
        response.read()
        return self.tamper(request, response)


@pytest.fixture(scope="module")
def searched(client):
    dataset = client.upload(customers().drop(columns="spend"), name="client-customers")
    grid = {"max_depth": [*np.arange(1, 4), None], "min_samples_leaf": range(1, 3)}
    return client.wait(client.search(dataset, "churn", algorithm="cart", grid=grid))


def test_a_frame_keeps_its_types_and_every_bit(client):
    frame = pd.DataFrame(
        {
            "exact": [0.1 + 0.2, np.nextafter(1, 2), np.nan, 5e-324],
            "whole": pd.array([1, None, 2**53 + 1, 4], "Int64"),
            "zip": ["08123", "10001", None, "10001"],
            "grade": pd.Categorical([1, 2, 1, None]),
            "band": pd.cut([1, 5, 9, 1], [0, 4, 10]),
            "flag": [True, None, False, True],
            "mixed": [1, "a", None, "a"],
            "took": pd.to_timedelta([1.5, None, 3, 4], "s"),
        },
        pd.DatetimeIndex(["2024-01-31 09:30", None, "2024-03-01", "2024-04-01"], name="when"),
    )
    dataset = client.upload(frame)
    types = {column.name: column.type for column in dataset.columns}
    assert (types["when"], types["flag"], types["took"]) == ("datetime", "boolean", "number")
    assert {types[name] for name in ("zip", "grade", "band", "mixed")} == {"category"}
    assert [column.n_missing for column in dataset.columns] == [1, 1, 1, 1, 1, 0, 1, 1, 1]
    back = client.rows(dataset)
    np.testing.assert_array_equal(back["exact"], frame["exact"])
    np.testing.assert_array_equal(back["when"], frame.index)
    assert back["whole"][2] == 2**53 + 1
    assert (back["zip"][0], back["band"][0], back["took"][0]) == ("08123", "(0, 4]", 1.5)


def test_predictions_keep_the_index_and_tell_neighbouring_floats_apart(client):
    low = 0.1 + 0.2
    frame = pd.DataFrame({"x": [low, np.nextafter(low, 1)] * 10, "y": [7, 9] * 10})
    frame.index = [f"row {n // 2}" for n in range(20)]
    job = client.train(client.upload(frame), "y", algorithm="cart", model_name="client-floats")
    predicted = client.predict(client.wait(job), frame)
    assert list(predicted) == ["prediction", "probability_7", "probability_9"]
    assert predicted["prediction"].tolist() == frame["y"].tolist()
    assert predicted.index.equals(frame.index)
    assert client.predict("client-floats", frame[:0]).empty


@pytest.mark.parametrize("target", ["spend", ["churn", "plan"], ["spend", "age"]])
def test_a_frames_predictions_equal_a_batchs(client, target):
    frame = customers().assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % 9, "D")
    )
    frame["income"] = frame["income"].astype("float32")
    dataset = client.upload(frame, name="client-several")
    job = client.wait(client.train(dataset, target, params={"n_estimators": 5}))
    client.download_batch(
        client.wait(client.batch(job, dataset)), file := io.BytesIO(), format="parquet"
    )
    predicted = client.predict(job, frame)
    pd.testing.assert_frame_equal(predicted, pd.read_parquet(file), check_exact=True)
    some = frame[:20]
    assert (
        client.explain(job, some).predictions
        == client.predict_rows(job, some.to_dict("records")).predictions
    )


def test_a_long_frame_goes_in_pieces_that_fit_and_to_one_version(service, client, searched):
    def refuse_large(request, response):
        problem = {"title": "", "status": 413, "code": "request_too_large", "detail": ""}
        return httpx.Response(413, json=problem) if len(request.content) > 8000 else response

    frame, watched = customers(2000, seed=1), Watched(refuse_large)
    frame.loc[1999, "plan"] = "gold"
    with Client(service.url, transport=watched) as limited:
        with pytest.warns(ServiceWarning, match=r"rows from 1,\d+: Column 'plan' holds 'gold'"):
            in_pieces = limited.predict("client-customers", frame)
        with pytest.warns(ServiceWarning, match="row 1999"):
            pd.testing.assert_frame_equal(in_pieces, client.predict(searched, frame))
    assert searched.model_id in watched.requests[-1].url.path
    assert in_pieces.attrs["model_id"] == searched.model_id


def test_candidates_come_as_a_frame(client, searched):
    table = client.candidates(searched)
    assert list(table)[:4] == ["rank", "max_depth", "min_samples_leaf", "mean"]
    assert len(table) == 8 and set(table["max_depth"]) == {1, 2, 3, None}
    assert table["mean"][0] == searched.result["cv"]["mean"] == table["mean"].max()


def test_a_lost_answer_creates_nothing_twice(service, client, tmp_path):
    def lose_every_other(request, response):
        if len(watched.requests) % 2:
            raise httpx.ReadError("The connection was reset")
        return response

    customers().to_csv(path := tmp_path / "client-once.csv", index=False)
    with Client(service.url, transport=(watched := Watched(lose_every_other))) as unlucky:
        dataset = unlucky.upload(path)
        job = unlucky.train(dataset, "churn", algorithm="cart")
        assert [each.id for each in client.datasets(name=path.name)] == [dataset.id]
        assert [each.id for each in client.jobs(dataset_id=dataset.id)] == [job.id]
        client.wait(job)
        unlucky.delete_dataset(dataset)
    assert client.datasets(name=path.name) == []


def test_errors_carry_the_services_message(client, searched):
    with pytest.raises(InvalidInput, match="Did you mean 'churn'") as raised:
        client.search(searched.dataset_id, "chrun")
    assert raised.value.code == "unknown_column"
    with pytest.raises(InvalidInput, match="Did you mean 'separator'"):
        client.upload(b"a,b\n1,2\n", seperator=",")
    with pytest.raises(NotFound):
        client.model("no such?model#")
    with pytest.raises(Conflict, match="already succeeded"):
        client.cancel(searched)
    with pytest.raises(InvalidInput, match="upload"):
        client.search(customers(), "churn")
    with pytest.raises(InvalidInput, match="not an id"):
        client.delete_model("client-customers/aliases/current")


def test_a_failed_job_raises_its_reason(client, searched):
    dataset = client.upload(io.StringIO("age,plan,income,region\nold,pro,1,north\n"))
    with pytest.raises(JobFailed, match="'old' is not a number") as raised:
        client.wait(client.batch(searched, dataset))
    assert (raised.value.code, raised.value.job.state) == ("invalid_value", "failed")


def test_every_route_has_a_method(service, searched, tmp_path):
    with Client(service.url, transport=(watched := Watched())) as client:
        dataset = client.upload(b"1;x\n2;NA\n", header=False, column_names=["a,b", "c"], missing=[])
        assert client.rows(dataset, offset=1).to_dict("index") == {1: {"a,b": 2, "c": "NA"}}
        assert client.reread(dataset, types={"a,b": "category"}).columns[0].type == "category"
        assert client.profile(dataset, column=["c"]).columns[0].n_distinct == 2
        assert len(client.histograms(searched.dataset_id, "churn").groups) == 2
        client.delete_dataset(dataset)
        assert dataset.id not in [each.id for each in client.datasets()]
        fresh = client.upload(customers(seed=2).drop(columns="spend"))
        second = client.wait(client.retrain(searched, fresh))
        assert client.promote(second, "next").aliases == ["next"]
        assert [each.id for each in client.models(alias="next", job_id=second.id)] == [
            second.model_id
        ]
        client.delete_alias("client-customers", "next")
        assert client.rollback("client-customers", "next").version == 2
        client.delete_alias("client-customers", "next")
        assert len(client.history("client-customers", "next")) == 4
        assert client.describe(second, "Newer", tags={"by": "me"}).tags == {"by": "me"}
        assert client.prune_models("client-customers", dry_run=True).deleted == []
        assert client.prune_jobs(dry_run=True).deleted == []
        client.delete_model(second)
        client.delete_job(second)
        assert client.wait(client.evaluate(searched, fresh)).result["n_rows"] > 300
        assert client.report(searched).n_rows == 80
        assert client.splits(searched).splits[0].feature in client.draw(searched, max_depth=1)
        assert client.tree(searched).n_nodes == searched.result["size"]["n_nodes"]
        client.download_model(searched, tmp_path / "model.joblib")
        client.download_model(searched, tmp_path / "model.portable", format="portable")
        assert client.import_model(tmp_path / "model.portable", "client-copy").version == 1
        row = customers()[:1]
        [offline] = treefold.load_model(tmp_path / "model.joblib").predict(row)
        assert client.predict(searched, row)["prediction"][0] == offline
        assert client.explain(searched, row).predictions == [offline]
        assert client.effects(searched, "plan").values == ["basic", "plus", "pro"]
        client.download_batch(client.wait(client.batch(searched, fresh)), tmp_path / "rows.csv")
        assert len(pd.read_csv(tmp_path / "rows.csv")) == 400
        slow = client.search(fresh, "churn", params={"n_estimators": 5000})
        assert client.cancel(slow).state == "cancelled"
        with pytest.raises(JobFailed, match="cancelled"):
            client.wait(slow)
        assert client.jobs(state=["cancelled"], dataset_id=fresh.id)[0].id == slow.id
        assert client.leaderboard(searched, limit=1)[0].rank == 1
        client.predict_rows(searched, row, ids=row.index)
        assert client.outcomes(searched, row.index, row["churn"]).n_matched == 1
        assert client.monitoring(searched, since=pd.Timestamp("2020-01-01")).outcomes.n_rows == 1
        assert client.keys() == client.webhooks() == []
        for refused in (
            lambda: client.create_key(["all"]),  # A key would lock the shared service.
            lambda: client.revoke_key("key_0"),
            lambda: client.create_webhook(service.url),  # No host is listed.
            lambda: client.deliveries("hook_0"),
            lambda: client.delete_webhook("hook_0"),
            lambda: client.train(fresh, "none"),
        ):
            with pytest.raises((InvalidInput, NotFound)):
                refused()
        paths = client.request("GET", "/openapi.json").json()["paths"]
    called = [f"{each.method} {each.url.path}" for each in watched.requests]
    routes = [f"{verb.upper()} {path}" for path in paths for verb in paths[path] if "/v1/" in path]
    missed = [
        route.rpartition("/")[2]
        for route in routes
        if not any(re.fullmatch(re.sub("{.*?}", "[^/]+", route), each) for each in called)
    ]
    assert sorted(missed) == ["events", "invocations", "ping"]  # For browsers and for MLflow.


def test_the_client_and_help_load_no_numerical_library(service, searched):
    script = f"""
import sys, treefold.cli
assert not {{"httpx", "pydantic", "numpy"}} & set(sys.modules)
client = treefold.Client({service.url!r})
client.report({searched.model_id!r})
assert not {{"pandas", "numpy"}} & set(sys.modules)
client.predict({searched.model_id!r}, client.rows({searched.dataset_id!r}))
assert not {{"numba", "sklearn", "fastapi", "sqlalchemy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_type_checkers_see_every_lazy_name():
    stub = Path(treefold.__file__).with_suffix(".pyi").read_text()
    homes = {name: home for home, name in re.findall(r"from (\S+) import \w+ as (\w+)", stub)}
    assert homes == treefold._HOMES
