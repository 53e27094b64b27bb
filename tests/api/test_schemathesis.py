"""Fuzz every route of the running service's OpenAPI document."""

import subprocess
import sys

import pytest

from tests.support.locked import LockedService
from tests.support.samples import customers

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Real ids take requests past the 404s. Deleting them would end that, so DELETE gets made-up ones.
CONFIG = """
[dictionaries]
datasets.values = ["{dataset_id}"]
jobs.values = ["{id}"]
models.values = ["iris", "{model_id}"]
nodes.values = [0, 1, 2]
targets.values = ["species", "petal_width"]

[[operations]]
exclude-method = "DELETE"

[operations.parameters]
"query.wait" = 0
"path.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
"path.job_id" = {{ dictionary = "jobs", probability = 0.8 }}
"path.ref" = {{ dictionary = "models", probability = 0.8 }}
"path.node" = {{ dictionary = "nodes", probability = 0.8 }}
"body.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
"body.target" = {{ dictionary = "targets", probability = 0.8 }}
"""


@pytest.mark.slow
def test_no_request_gives_a_500_or_an_answer_outside_the_schema(tmp_path):
    table = customers(150).dropna()
    iris = table[["age", "income", "spend", "age", "plan"]].set_axis(
        ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"], axis=1
    )
    with LockedService(tmp_path, max_trees=200, max_candidates=50, log_level="error") as service:
        job = service.search(
            service.upload(iris), target="species", algorithm="cart", model_name="iris"
        )
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**job))
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {service.key}", "--checks", CHECKS),
            *("--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "0"),
            *("--request-timeout", "60", "--max-redirects", "0", "--continue-on-failure"),
            *("--suppress-health-check", "all"),
        ]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1500)
        print(ended.stdout, ended.stderr)
        assert ended.returncode == 0
        failed = service.get("/v1/jobs", state="failed", limit=1000)["items"]
        assert [each for each in failed if each["error"]["code"] == "internal_error"] == []
