"""The Compose file as `docker-compose` reads it. No image is built."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def compose_config(folder, **variables):
    shutil.copy(Path(__file__).parents[2] / "docker-compose.yml", folder)
    command = ["docker-compose", "--profile", "dask", "config"]
    return subprocess.run(
        [*command, "--format", "json"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def test_there_is_no_default_password(tmp_path):
    refused = compose_config(tmp_path)
    assert refused.returncode != 0 and "POSTGRES_PASSWORD" in refused.stderr


def test_only_the_api_is_published_and_only_on_loopback(tmp_path):
    services = json.loads(compose_config(tmp_path, POSTGRES_PASSWORD="p@ss/word").stdout)[
        "services"
    ]
    published = [
        (name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())
    ]
    assert published == [("api", "127.0.0.1")]
    for name in ("api", "worker", "dask-worker"):
        assert services[name]["environment"]["PGPASSWORD"] == "p@ss/word"
        assert services[name]["volumes"][0]["source"] == "files"


def test_settings_in_the_env_file_reach_every_treefold_process(tmp_path):
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=p\nTREEFOLD_MAX_TREES=7\nTREEFOLD_PORT=9\n")
    services = json.loads(compose_config(tmp_path).stdout)["services"]
    for name in ("api", "worker", "dask-worker"):
        environment = services[name]["environment"]
        assert (environment["TREEFOLD_MAX_TREES"], environment["TREEFOLD_PORT"]) == ("7", "8000")
