import gzip
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually
from tests.support.workers import is_gone

LIMIT = 200_000


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    limits = {"max_upload_bytes": LIMIT, "max_unpacked_bytes": 2 * LIMIT, "max_columns": 50}
    with Service(tmp_path_factory.mktemp("small"), workers=0, **limits) as running:
        yield running


def rows_of(service, dataset, **paging):
    return service.get(f"/v1/datasets/{dataset['id']}/rows", **paging)["items"]


def files_of(service):
    folders = (service.data_dir / "artifacts", service.data_dir / "scratch")
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def readers_of(service):
    readers = []
    for child in psutil.Process(service.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if not is_gone(child) and child.name() == "treefold-read":
                readers.append(child)
    return readers


def test_a_form_gives_the_file_its_name_and_options(service):
    response = service.http.post(
        "/v1/datasets",
        files={"file": ("prix été.csv", b"zip;price\n1234;1,5\n")},
        data={"types": "zip:category", "sheet": ""},
    )
    dataset = response.json()
    assert response.status_code == 201
    assert service.get(response.headers["location"]) == dataset
    assert rows_of(service, dataset) == [{"zip": "1234", "price": 1.5}]
    assert service.get("/v1/datasets", name="prix été.csv")["items"][0]["id"] == dataset["id"]
    assert service.get("/v1/datasets", name="prix")["total"] == 0


@pytest.mark.parametrize(
    "options",
    [
        {"column_names": "a,b", "missing": "-1,x", "types": "b:category"},
        {"column_names": ["a", "b"], "missing": ["-1", "x"], "types": '{"b": "category"}'},
    ],
)
def test_a_query_takes_lists_in_both_ways(service, options):
    dataset = service.upload(b"1\t2\n-1\tx\n", separator="tab", **options)
    assert rows_of(service, dataset) == [{"a": 1, "b": "2"}, {"a": None, "b": None}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seperator": ";"}, "separator"),
        ({"separator": '"'}, "separator"),
        ({"encoding": "base64"}, "no text encoding"),
        ({"types": "a:nummer"}, "number"),
        ({"types": "c:number"}, "no column 'c'"),
        ({"types": "{"}, "types"),
        ({"column_names": "x"}, "1 names"),
    ],
)
def test_a_bad_option_is_named(service, options, cause):
    response = service.http.post("/v1/datasets", content=b"a,b\n1,2\n", params=options)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_reading_again_gives_a_new_dataset_and_keeps_earlier_options(service):
    first = service.upload(b"day,zip\n01/02/2024,1234\n", types="zip:category")
    assert [warning["code"] for warning in first["warnings"]] == ["ambiguous_date"]
    response = service.http.post(f"/v1/datasets/{first['id']}/reread", json={"day_first": True})
    second = response.json()
    assert response.status_code == 201
    assert (second["sha256"], second["warnings"]) == (first["sha256"], [])
    assert rows_of(service, second) == [{"day": "2024-02-01", "zip": "1234"}]
    assert rows_of(service, first) == [{"day": "2024-01-02", "zip": "1234"}]


def test_pages_of_rows_cross_row_groups(service):
    dataset = service.upload(pd.DataFrame({"n": range(140_000)}))
    for offset in (0, 65_534, 131_072, 139_998, 140_000):
        numbers = [row["n"] for row in rows_of(service, dataset, offset=offset, limit=5)]
        assert numbers == list(range(offset, min(offset + 5, 140_000)))


def test_the_profile_agrees_with_pandas(service):
    frame = customers()
    dataset = service.upload(frame)
    columns = service.get(f"/v1/datasets/{dataset['id']}/profile")["columns"]
    profile = {column["name"]: column for column in columns}
    income, known = profile["income"], frame.income.dropna()
    assert (income["count"], income["n_distinct"]) == (len(known), known.nunique())
    assert [income["mean"], income["std"]] == pytest.approx([known.mean(), known.std()])
    shares = [0.05, 0.25, 0.5, 0.75, 0.95]
    assert list(income["quantiles"].values()) == pytest.approx(known.quantile(shares).tolist())
    edges, counts = income["histogram"]["edges"], income["histogram"]["counts"]
    assert counts == np.histogram(known, edges)[0].tolist()
    top = {each["value"]: each["count"] for each in profile["churn"]["top_values"]}
    assert top == frame.churn.value_counts().to_dict()


def test_histograms_are_split_by_the_target(service):
    frame = customers().assign(day=pd.date_range("2024-01-01", periods=400))
    path = f"/v1/datasets/{service.upload(frame)['id']}/histograms"
    answer = service.get(path, target="churn")
    columns = {column["name"]: column for column in answer["columns"]}
    assert "churn" not in columns
    for place, group in enumerate(answer["groups"]):
        rows = frame[frame.churn == group["label"]]
        income, plan = columns["income"], columns["plan"]
        expected = np.histogram(rows.income.dropna(), income["edges"])[0].tolist()
        assert income["counts"][place] == expected
        assert income["missing"][place] == rows.income.isna().sum()
        assert plan["counts"][place] == [(rows.plan == value).sum() for value in plan["values"]]
        assert sum(columns["day"]["counts"][place]) == group["count"] == len(rows)
    quartiles = service.get(path, target="spend", column="age")
    assert [group["count"] for group in quartiles["groups"]] == pytest.approx([100] * 4, abs=1)
    assert [column["name"] for column in quartiles["columns"]] == ["age"]
    assert "'churn'" in service.http.get(path, params={"target": "chrun"}).json()["detail"]


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


def in_chunks(content):
    return (content[start : start + 50_000] for start in range(0, len(content), 50_000))


def test_refused_uploads_leave_nothing_on_disk(small):
    before, long = files_of(small), b"1,2\n" * LIMIT
    form = {"content-type": "multipart/form-data; boundary=x"}
    opening = b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    for request, status, code in [
        ({"content": long}, 413, "upload_too_large"),
        ({"content": in_chunks(long)}, 413, "upload_too_large"),
        ({"files": {"file": long[: LIMIT + 1]}}, 413, "upload_too_large"),
        ({"content": in_chunks(opening + long * 2), "headers": form}, 413, "upload_too_large"),
        ({"content": gzip.compress(long)}, 413, "unpacked_too_large"),
        ({"content": zipped(long)}, 413, "unpacked_too_large"),
        ({"content": b"1," * 50 + b"1\n"}, 422, "too_many_columns"),
        ({"content": json.dumps([dict.fromkeys(range(51), 1)])}, 422, "too_many_columns"),
        ({"content": opening + b"a,b\n1,2\n", "headers": form}, 422, "bad_form"),
        ({"content": b"no form", "headers": form}, 422, "bad_form"),
        ({"files": {"table": b"a\n1\n"}}, 422, "no_file"),
        ({"files": {"file": b"a\n1\n"}, "data": {"heder": "true"}}, 422, "unknown_field"),
        ({"content": b"a,b\n1,2\n3\n"}, 422, "bad_line"),
        ({"content": b""}, 422, "empty_file"),
    ]:
        response = small.http.post("/v1/datasets", **request)
        assert (response.status_code, response.json()["code"]) == (status, code)
    assert files_of(small) == before
    assert small.http.post("/v1/datasets", files={"file": long[:LIMIT]}).status_code == 201


def test_the_reader_is_a_low_priority_child_whose_death_is_a_clean_error(small):
    small.upload(b"a\n1\n")
    [child] = readers_of(small)
    assert child.nice() > psutil.Process(small.process.pid).nice()
    before = files_of(small)
    child.suspend()
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(small.http.post, "/v1/datasets", content=b"a\n2\n")
        eventually(lambda: len(list((small.data_dir / "scratch").iterdir())) == 2)
        assert small.get("/v1/datasets")["total"] > 0
        assert small.upload(b"a\n3\n")["n_rows"] == 1  # By a second child.
        child.kill()
        response = stuck.result()
    assert (response.status_code, response.json()["code"]) == (503, "reader_stopped")
    assert len({path.parent for path in files_of(small) - before}) == 1
    assert small.upload(b"a\n4\n")["n_rows"] == 1


def test_the_reader_ends_with_a_killed_service(tmp_path):
    with Service(tmp_path, workers=0) as service:
        [child] = eventually(lambda: readers_of(service))
        service.process.kill()
        eventually(lambda: is_gone(child))


def test_a_file_whose_line_ends_curl_dropped_is_refused(service):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    joined, whole, records = (
        service.http.post("/v1/datasets", content=body, headers=headers)
        for body in ("a,b1,23,4", "a,b\n1,2\n3,4", '[{"a": 1}]')
    )
    assert joined.json()["code"] == "no_line_ends"
    assert whole.status_code == records.status_code == 201
