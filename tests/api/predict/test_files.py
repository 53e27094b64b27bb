"""Files as bodies and as batches: each row gets its answer, in order."""

import io
import json

import pytest

from tests.support.orders import download, post, run_batch
from tests.tables.read.forms import FORMS, as_workbook, repeated_in_parquet, repeated_in_workbook

MODEL = "/v1/models/lined-up"
HEADER = "age,region,spend\n"
PLAIN = ["20,North,500", "21,South,800"]


@pytest.fixture(scope="module", autouse=True)
def model(service):
    rows = (f"{n},{('North', 'South', 'All')[n % 3]},{n * 30},{n}\n" for n in range(15, 60))
    dataset = service.upload(("age,region,spend,y\n" + "".join(rows)).encode())
    request = {"algorithm": "cart", "holdout": None, "features": HEADER.strip().split(",")}
    service.train(dataset, target="y", task="regression", model_name="lined-up", **request)


def one_by_one(service, lines):
    names = HEADER.strip().split(",")
    rows = [dict(zip(names, line.split(","), strict=True)) for line in lines]
    return service.predict("lined-up", rows)["predictions"]


def batch_of(service, content, **fields):
    job = run_batch(service, "lined-up", content, **fields)
    rows = [json.loads(line) for line in io.BytesIO(download(service, job, "jsonl"))]
    assert job["result"]["n_rows"] == len(rows)
    return job, rows


@pytest.mark.parametrize(
    "lines",
    [
        [",,", PLAIN[0], ",,", PLAIN[1], ",,"],
        [*PLAIN, "41,All,1300"],
        [*PLAIN, "15,South,1", ",,", ",North,"],
    ],
)
def test_blank_sparse_and_summing_rows_get_their_answers(service, lines):
    content, expected = (HEADER + "\n".join(lines) + "\n").encode(), one_by_one(service, lines)
    for route in ("predict", "invocations"):
        answer = post(service, f"{MODEL}/{route}", content=content)
        assert (answer["predictions"], answer["warnings"]) == (expected, [])
    _, rows = batch_of(service, content, keep_columns=["age"])
    assert [row["prediction"] for row in rows] == expected
    assert [str(row["age"] or "") for row in rows] == [line.split(",")[0] for line in lines]


def test_a_skipped_row_that_the_model_cannot_read_is_refused_or_left_empty(service):
    content = f"{HEADER}{PLAIN[0]}\n{HEADER}{PLAIN[1]}\nTotal,,1300\n".encode()
    assert (
        "Row 1, column 'age'" in post(service, f"{MODEL}/predict", 422, content=content)["detail"]
    )
    job, rows = batch_of(service, content, keep_columns=["spend"])
    first, second = one_by_one(service, PLAIN)
    assert [[*row.values()] for row in rows] == [
        [500, first],
        [None, None],
        [800, second],
        [1300, None],
    ]
    assert "cannot read 2" in job["warnings"][0]["message"]


@pytest.mark.parametrize("form", FORMS)
def test_a_body_in_any_format_needs_no_content_type(service, form):
    content = FORMS[form]({"age": [20, 21], "region": ["North", "South"], "spend": [500, 800]})
    answer = post(service, f"{MODEL}/predict", content=content)
    assert answer["predictions"] == one_by_one(service, PLAIN)


def test_a_body_takes_the_options_of_an_upload(service):
    book = as_workbook(a=[["x", "y"], [1, 2]], b=[[20, "North", 500], [21, "South", 800]])
    answer = post(service, f"{MODEL}/predict?sheet=b&column_names=age,region,spend", content=book)
    assert answer["predictions"] == one_by_one(service, PLAIN)


@pytest.mark.parametrize("make", [repeated_in_parquet, repeated_in_workbook])
def test_a_small_file_that_unpacks_to_gigabytes_is_refused(service, make):
    content = make(length=1_000_000, n_rows=10_000)
    assert len(content) < 100_000
    for path, setting in ((f"{MODEL}/predict", "REQUEST"), ("/v1/datasets", "UNPACKED")):
        problem = post(service, path, 413, content=content)
        assert problem["code"] == "unpacked_too_large" and setting in problem["detail"]
