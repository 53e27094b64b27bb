"""The Compose file as `docker-compose` reads it. No image is built."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def compose_config(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "dask", "config"]
    return subprocess.run(
        [*command, "--format", "json"],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def test_there_is_no_default_password():
    refused = compose_config()
    assert refused.returncode != 0 and "POSTGRES_PASSWORD" in refused.stderr


def test_only_the_api_is_published_and_only_on_loopback():
    services = json.loads(compose_config(POSTGRES_PASSWORD="p@ss/word").stdout)["services"]
    published = [
        (name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())
    ]
    assert published == [("api", "127.0.0.1")]
    for name in ("api", "worker", "dask-worker"):
        assert services[name]["environment"]["PGPASSWORD"] == "p@ss/word"
        assert services[name]["volumes"][0]["source"] == "files"
