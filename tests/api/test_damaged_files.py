"""Every kind of stored file, damaged in every way, is named and never gives an answer."""

import io

import joblib
import pytest
from fastapi.testclient import TestClient

import treefold
from tests.support.jobs import add_dataset, add_search, claim
from tests.support.samples import customers
from tests.support.service import open_context
from treefold.api.app import create_app
from treefold.errors import DamagedFile
from treefold.operations.jobs.run import run_job

ROWS = {"rows": customers(20).dropna().to_dict("records")}


def zeroed(content):
    middle = len(content) // 2
    return (content[:middle] + bytes(4096) + content[middle + 4096 :])[: len(content)]


DAMAGES = {
    "zeroed": lambda path: path.write_bytes(zeroed(path.read_bytes())),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "missing": lambda path: path.unlink(),
}


class Stored:
    """A dataset, a model and a batch, behind an API that keeps no model in memory."""

    def __init__(self, context, http):
        self.context, self.http = context, http
        self.dataset = add_dataset(context, customers(300))
        job = add_search(context, self.dataset, target="churn", grid={"n_estimators": [10]})
        self.model = self.run(job)["model_id"]
        self.batch = self.new_batch()["id"]

    def run(self, job_id):
        run_job(self.context, claim(self.context, job_id=job_id))
        return self.http.get(f"/v1/jobs/{job_id}").json()

    def new_batch(self):
        body = {"dataset_id": self.dataset}
        return self.run(self.http.post(f"/v1/models/{self.model}/batches", json=body).json()["id"])

    def send(self, call):
        method, path = call.format_map(vars(self)).split()
        body = ROWS if path.endswith(("predict", "explain")) else {} if method == "POST" else None
        return self.http.request(method, path, json=body)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with (
        open_context(tmp_path_factory.mktemp("damage"), model_cache_bytes=0) as context,
        TestClient(create_app(context), base_url="http://127.0.0.1") as http,
    ):
        yield Stored(context, http)


@pytest.fixture
def file_named(stored):
    """Whatever the test does to the file is undone."""
    saved = {}

    def find(pattern):
        [path] = stored.context.settings.data_dir.glob(f"artifacts/*/*/{pattern}")
        saved[path] = path.read_bytes()
        return path

    yield find
    for path, content in saved.items():
        path.write_bytes(content)


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("model.joblib", "POST /v1/models/{model}/predict"),
        ("model.joblib", "POST /v1/models/{model}/explain"),
        ("model.joblib", "GET /v1/models/{model}/download"),
        ("model.joblib", "GET /v1/models/{model}/download?format=onnx"),
        ("evidence.npz", "GET /v1/models/{model}/report"),
        ("table.parquet", "GET /v1/datasets/{dataset}/rows"),
        ("profile.json", "GET /v1/datasets/{dataset}/profile"),
        ("predictions-1.parquet", "GET /v1/jobs/{batch}/download"),
        ("predictions-1.parquet", "GET /v1/jobs/{batch}/download?format=parquet"),
    ],
)
def test_a_request_names_the_damaged_file(stored, file_named, name, call, damage):
    DAMAGES[damage](file_named(name))
    response = stored.send(call)
    assert (response.status_code, response.json()["code"]) == (500, "damaged_file")
    assert name in response.json()["detail"]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_job_fails_with_the_damaged_file_s_name(stored, file_named, damage):
    DAMAGES[damage](file_named("table.parquet"))
    error = stored.new_batch()["error"]
    assert error["code"] == "damaged_file" and "table.parquet" in error["detail"]


def test_a_damaged_report_is_made_again(stored, file_named):
    report = stored.send("GET /v1/models/{model}/report").json()
    DAMAGES["zeroed"](file_named("report.json"))
    assert stored.send("GET /v1/models/{model}/report").json() == report


@pytest.mark.parametrize("damage", ["truncated", "missing"])
@pytest.mark.parametrize(
    "call", ["POST /v1/models/{model}/predict", "GET /v1/models/{model}/download"]
)
def test_a_model_without_checksums_is_not_served_in_part(stored, file_named, call, damage):
    file_named("model.joblib.crc32").unlink()
    assert stored.send(call).is_success
    DAMAGES[damage](file_named("model.joblib"))
    assert stored.send(call).json()["code"] == "damaged_file"


def test_a_downloaded_model_carries_its_own_checksum(stored):
    content = stored.send("GET /v1/models/{model}/download").content
    assert joblib.load(io.BytesIO(content))["algorithm"] == "random_forest"
    assert treefold.load_model(io.BytesIO(content)).algorithm == "random_forest"
    for broken in (zeroed(content), content[:-40], content[:-4096] + bytes(4096), b""):
        with pytest.raises(DamagedFile, match="model file is damaged"):
            treefold.load_model(io.BytesIO(broken))
